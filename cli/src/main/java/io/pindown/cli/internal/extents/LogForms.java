package io.pindown.cli.internal.extents;

import com.google.common.collect.Streams;
import io.pindown.cli.internal.output.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the table in the lines of a log: by spaces, or by labels such as {@code addr=0x1000}. */
record LogForms(String text) {
  private static final Pattern TIMESTAMP = Pattern.compile("^\\h*\\[\\h*\\d+\\.\\d+]");
  private static final String UNIT = "(?:[kmgt]i?b?|b|bytes)\\b";

  /** All up to a row number, unless the line has two, as in "sg[0] 0x1000 sg[1] 0x5000". */
  private static final Pattern INDEX =
      Pattern.compile("^(?!.*\\b(\\w++)\\[.*\\b\\1\\[)(?:.*\\[\\h*\\d+]\\h*[:=]?|\\h*\\d+:\\h)");

  /** Spaces, but not those within "Bus address", "Size (KiB)" or "12 KiB". */
  private static final Pattern GAP =
      Pattern.compile(
          "(?i)\\h{2,}|\\h(?!\\()(?!(?<=\\d\\h)%s)(?!(?<=\\b(?:bus|dma|phys|physical|start|base|virt|virtual)\\h)addr)(?!(?<=\\b(?:bus|dma)\\h)len)"
              .formatted(UNIT));

  private static final Pattern LABELLED =
      Pattern.compile(
          "(?i)(?<!\\w)((?:(?:bus|dma|virt|virtual) )?[a-z_]++)(?:\\[\\d+])?(?:\\h*+[=:]\\h*+|\\h++)"
              + "((?:\\d|\\p{XDigit}+000\\b)\\w*+(?:[.,]\\d++)*+\\w*+(?: "
              + UNIT
              + "(?!\\h*[=:]))?)");

  Optional<ExtentTable> under(Function<List<String>, Optional<Columns>> header) {
    List<Row> all = spaced(false);
    for (Row row : all.subList(0, Math.min(all.size(), Row.HEADER_WITHIN))) {
      List<Row> rows = row.above(all);
      int width = row.cells().size();
      // A # before a header is a comment mark, unless the rows have a number under it.
      boolean mark =
          row.cell(0).equals("#") && rows.stream().allMatch(r -> r.cells().size() < width);
      // With a number in it, "addr 0x1000 len 4096" is a labelled extent and no header.
      Optional<Columns> found =
          Optional.of(row.cells().subList(mark ? 1 : 0, width))
              .filter(
                  cells -> cells.stream().noneMatch(c -> c.matches("\\d.*|\\p{XDigit}+000|.*=.*")))
              .flatMap(header);
      if (found.isPresent()) {
        rows.forEach(each -> checkFull(each, found.get().width()));
        return Optional.of(new ExtentTable(found.get(), rows, 0));
      }
    }
    return Optional.empty();
  }

  /** Leaves a line with a delimiter to CSV, unless the delimiter is a thousands separator. */
  Optional<ExtentTable> withoutHeader() {
    List<Row> rows = spaced(true);
    return rows.stream()
        .findFirst()
        .filter(_ -> !text.strip().lines().findFirst().orElseThrow().contains("\t"))
        .filter(row -> row.cell(0).matches("\\w{4,}|0") && row.cell(1).matches("|\\w[^;|]*"))
        .flatMap(row -> Columns.ofData(row.cells(), row.cells().size() > 1))
        .map(columns -> new ExtentTable(columns, rows, 0));
  }

  /** Reads lines that label their values. The lines without an address are other log messages. */
  Optional<ExtentTable> labelled() {
    List<Row> rows = new ArrayList<>();
    List<String> others = new ArrayList<>();
    List<String> header = List.of();
    for (Row line : lines().filter(row -> !row.cell(0).startsWith("#")).toList()) {
      List<MatchResult> fields = LABELLED.matcher(line.cell(0)).results().toList();
      List<String> labels = fields.stream().map(field -> field.group(1)).toList();
      if (labels.stream().noneMatch(label -> Columns.is(Columns.ADDRESS, label))) {
        others.add(line.cell(0));
      } else if (rows.isEmpty() || labels.equals(header)) {
        header = labels;
        rows.add(new Row(line.line(), fields.stream().map(field -> field.group(2)).toList()));
      } else {
        throw line.mistake(
            "It has the values %s, but line %d has %s. Keep only the lines of the extents."
                .formatted(labels, rows.getFirst().line(), header));
      }
    }
    // Lines of bare numbers mean that what looked like an extent was a title.
    return Columns.ofTitles(header)
        .filter(
            _ -> others.stream().noneMatch(line -> line.matches("(?i)0x.*|[\\p{XDigit}\\h,;|]+")))
        .map(columns -> new ExtentTable(columns, rows, others.size()));
  }

  /** Returns the lines that are no comments, without their timestamps and row numbers. */
  Stream<String> values() {
    Stream<String> lines = lines().map(row -> row.cell(0)).filter(line -> !line.startsWith("#"));
    return lines.map(line -> INDEX.matcher(line).replaceFirst(""));
  }

  /** Spaces cannot show which cell is empty, so the others could be taken for the wrong column. */
  private static void checkFull(Row row, int width) {
    if (row.cells().size() < width) {
      String columns = Words.count(row.cells().size(), "column");
      throw row.mistake("It has " + columns + ", and the header has " + width + ".");
    }
  }

  /** Splits at spaces. A row number before the cells is dropped if asked. */
  private List<Row> spaced(boolean dropIndex) {
    return lines()
        .map(row -> {
          String line = dropIndex ? INDEX.matcher(row.cell(0)).replaceFirst("") : row.cell(0);
          return new Row(row.line(), List.of(GAP.split(line.strip())));
        })
        .filter(row -> !row.cell(0).startsWith("#") || Columns.ofHeader(row.cells()).isPresent())
        .toList();
  }

  /** Returns each line that has text as one cell, without the kernel's timestamp. */
  private Stream<Row> lines() {
    Stream<String> lines =
        text.lines().map(line -> TIMESTAMP.matcher(line).replaceFirst("").strip());
    return Streams.mapWithIndex(lines, (line, index) -> new Row(index + 1, List.of(line)))
        .filter(row -> !row.isBlank());
  }
}
