package io.pindown.cli.internal.extents;

import io.pindown.Extent;
import io.pindown.PindownException;
import io.pindown.cli.internal.command.Failures;
import io.pindown.cli.internal.output.Words;
import io.pindown.spi.Sizes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalLong;
import java.util.regex.Pattern;

/**
 * Rows whose columns are known, and their conversion to extents.
 *
 * @param otherLines how many lines of a log held no extent
 */
record ExtentTable(Columns columns, List<Row> rows, int otherLines) {
  private static final Pattern TOTAL = Pattern.compile("(?i)(grand |sub)?(totals?|sum):?");

  /** A page address in hexadecimal without 0x, recognised by a letter or leading zeros. */
  private static final Pattern BARE_HEX = Pattern.compile("(?=0\\d{7}|.*[a-fA-F])\\p{XDigit}+000");

  private record Entry(Row row, Extent extent, long virtual) {}

  Extents read(long pageSize) {
    List<Row> data = rows.stream().filter(this::isData).toList();
    if (data.isEmpty()) {
      throw Failures.mistake("There is a header, but no extent under it.");
    }
    List<String> notes = new ArrayList<>();
    Column address = hexIf(hasBareHex(columns.address(), data), columns.address(), notes);
    boolean bare = !address.equals(columns.address());
    var length = columns.length().map(it -> hexIf(bare && arePagesOnlyInHex(it, data), it, notes));
    var virtual = columns.virtual().map(it -> hexIf(hasBareHex(it, data), it, notes));
    List<Entry> entries = new ArrayList<>();
    for (Row row : data) {
      checkWidth(row);
      try {
        Extent extent =
            new Extent(address.read(row), length.map(it -> it.read(row)).orElse(pageSize));
        entries.add(new Entry(row, extent, virtual.map(it -> it.read(row)).orElse(0L)));
      } catch (PindownException e) {
        throw row.mistake(Failures.message(e));
      }
    }
    OptionalLong start =
        virtual.isEmpty() ? OptionalLong.empty() : sortByVirtual(entries, pageSize);
    if (length.isEmpty()) {
      String page = "one page of " + Sizes.format(pageSize) + ". --host-page-size changes that.";
      notes.add("There are no lengths, so each address is taken as " + page);
    }
    if (!columns.unused().isEmpty()) {
      notes.add("Not used: '" + String.join("', '", columns.unused()) + "'.");
    }
    if (otherLines > 0) {
      notes.add("Not used: " + Words.count(otherLines, "line") + " without an address.");
    }
    return new Extents(entries.stream().map(Entry::extent).toList(), start, notes);
  }

  /**
   * Passes over totals, repeated headers, and units under the header unless one is above a byte.
   */
  private boolean isData(Row row) {
    String address = row.cell(columns.address().index());
    List<String> labels = address.isEmpty() ? row.cells() : List.of(address);
    boolean units =
        !columns.header().isEmpty()
            && row.equals(rows.getFirst())
            && row.cells().stream()
                .allMatch(cell -> cell.matches("(?i)[(\\[]?(|-|b|bytes?)[)\\]]?"));
    return !units
        && labels.stream().noneMatch(TOTAL.asMatchPredicate())
        && !row.cells().equals(columns.header());
  }

  /** An unquoted 12,288 is two cells, and must not be read as 12. */
  private void checkWidth(Row row) {
    for (int index = columns.width(); index < row.cells().size(); index++) {
      if (!row.cell(index).isEmpty()) {
        String remedy =
            "Give every row the same columns, and quote numbers that have commas in them.";
        throw row.mistake("'" + row.cell(index) + "' is beyond the last column. " + remedy);
      }
    }
  }

  /** Returns the first byte's address. Only that may lie inside its page. */
  private static OptionalLong sortByVirtual(List<Entry> entries, long pageSize) {
    entries.sort(Comparator.comparing(Entry::virtual, Long::compareUnsigned));
    long next = entries.getFirst().virtual & -pageSize;
    for (Entry entry : entries) {
      if (!entry.equals(entries.getFirst()) && entry.virtual != next) {
        throw entry.row.mistake(
            "The virtual address is 0x%x, but the extent before it ends at 0x%x. A region has no gaps or overlaps: list one buffer."
                .formatted(entry.virtual, next));
      }
      next += entry.extent.byteCount();
    }
    return OptionalLong.of(entries.getFirst().virtual);
  }

  private static boolean hasBareHex(Column column, List<Row> rows) {
    return rows.stream().map(column::text).anyMatch(BARE_HEX.asMatchPredicate());
  }

  /** Beside addresses without 0x, a length of 3000 is hexadecimal and one of 12288 is decimal. */
  private static boolean arePagesOnlyInHex(Column column, List<Row> rows) {
    List<String> cells = rows.stream().map(column::text).toList();
    return cells.stream().allMatch(cell -> cell.matches("\\p{XDigit}+000"))
        && !cells.stream()
            .allMatch(cell -> cell.matches("\\d{1,18}") && Long.parseLong(cell) % 4096 == 0);
  }

  private static Column hexIf(boolean hex, Column column, List<String> notes) {
    if (!hex || !column.notation().isEmpty()) {
      return column;
    }
    notes.add("Each " + column.name() + " is read as hexadecimal.");
    return new Column(column.index(), column.name(), "hex");
  }
}
