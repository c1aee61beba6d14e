package io.pindown.cli.internal.extents;

import io.pindown.Extent;
import io.pindown.PindownException;
import io.pindown.cli.internal.command.Failures;
import io.pindown.cli.internal.output.Words;
import io.pindown.spi.Sizes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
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
    List<Row> data =
        rows.stream()
            .filter(row -> !isTotal(row) && !row.cells().equals(columns.header()) && !isUnits(row))
            .toList();
    if (data.isEmpty()) {
      throw Failures.mistake("There is a header, but no extent under it.");
    }
    List<String> notes = new ArrayList<>();
    Column address = hexIf(hasBareHex(columns.address(), data), columns.address(), notes);
    boolean bareHex = !address.equals(columns.address());
    Optional<Column> length =
        columns
            .length()
            .map(column -> hexIf(bareHex && arePagesOnlyInHex(column, data), column, notes));
    Optional<Column> virtual =
        columns.virtual().map(column -> hexIf(hasBareHex(column, data), column, notes));
    List<Entry> entries = new ArrayList<>();
    for (Row row : data) {
      checkWidth(row);
      Extent extent =
          extent(row, address.read(row), length.map(column -> column.read(row)).orElse(pageSize));
      entries.add(new Entry(row, extent, virtual.map(column -> column.read(row)).orElse(0L)));
    }
    if (virtual.isPresent()) {
      entries.sort(Comparator.comparing(Entry::virtual, Long::compareUnsigned));
      checkContiguous(entries, pageSize);
    }
    addAssumptions(pageSize, notes);
    return new Extents(
        entries.stream().map(Entry::extent).toList(),
        virtual.isPresent() ? OptionalLong.of(entries.getFirst().virtual()) : OptionalLong.empty(),
        notes);
  }

  private void addAssumptions(long pageSize, List<String> notes) {
    if (columns.length().isEmpty()) {
      notes.add(
          "There are no lengths, so each address is taken as one page of %s. --host-page-size changes that."
              .formatted(Sizes.format(pageSize)));
    }
    if (!columns.unused().isEmpty()) {
      notes.add("Not used: '" + String.join("', '", columns.unused()) + "'.");
    }
    if (otherLines > 0) {
      notes.add("Not used: " + Words.count(otherLines, "line") + " without an address.");
    }
  }

  private static Extent extent(Row row, long address, long length) {
    try {
      return new Extent(address, length);
    } catch (PindownException e) {
      throw row.mistake(Failures.message(e));
    }
  }

  /** A row of units under the header. One with a unit above a byte is refused, not passed over. */
  private boolean isUnits(Row row) {
    return !columns.header().isEmpty()
        && row.equals(rows.getFirst())
        && row.cells().stream().allMatch(cell -> cell.matches("(?i)[(\\[]?(|-|b|bytes?)[)\\]]?"));
  }

  private boolean isTotal(Row row) {
    String address = row.cell(columns.address().index());
    return address.isEmpty()
        ? row.cells().stream().anyMatch(TOTAL.asMatchPredicate())
        : TOTAL.matcher(address).matches();
  }

  /** An unquoted 12,288 is two cells, and must not be read as 12. */
  private void checkWidth(Row row) {
    for (int index = columns.width(); index < row.cells().size(); index++) {
      if (!row.cell(index).isEmpty()) {
        throw row.mistake(
            "'%s' is beyond the last column. Give every row the same columns, and quote numbers that have commas in them."
                .formatted(row.cell(index)));
      }
    }
  }

  /**
   * Only the first byte may lie inside its page. Every other extent starts where the last ended.
   */
  private static void checkContiguous(List<Entry> entries, long pageSize) {
    long next = entries.getFirst().virtual() & -pageSize;
    for (Entry entry : entries) {
      if (!entry.equals(entries.getFirst()) && entry.virtual() != next) {
        throw entry
            .row()
            .mistake(
                "The virtual address is %s, but the extent before it ends at %s. A region has no gaps or overlaps: list one buffer."
                    .formatted(Words.hex(entry.virtual()), Words.hex(next)));
      }
      next += entry.extent().byteCount();
    }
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
    return column.asHex();
  }
}
