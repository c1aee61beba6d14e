package io.pindown.cli.internal.extents;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Splits the lines of a log into rows: at spaces, or by labels such as {@code addr=0x1000}. */
final class LogRows {
  private static final Pattern TIMESTAMP = Pattern.compile("^\\h*\\[\\h*\\d+\\.\\d+]");
  private static final Pattern INDEX = Pattern.compile("^(?:.*\\[\\h*\\d+]\\h*[:=]?|\\h*\\d+:\\h)");
  private static final String UNIT = "(?:[kmgt]i?b?|b|bytes)\\b";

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

  private LogRows() {}

  /** Splits at spaces. A row number before the cells is dropped if asked. */
  static Stream<Row> spaced(String text, boolean dropIndex) {
    return lines(text)
        .map(row -> {
          String line = dropIndex ? INDEX.matcher(row.cell(0)).replaceFirst("") : row.cell(0);
          return new Row(row.line(), List.of(GAP.split(line.strip())));
        })
        .filter(row -> !row.cell(0).startsWith("#") || Columns.ofHeader(row.cells()).isPresent());
  }

  /** Reads lines that label their values. The lines without an address are other log messages. */
  static Optional<ExtentTable> labelled(String text) {
    List<Row> rows = new ArrayList<>();
    List<Row> others = new ArrayList<>();
    List<String> header = List.of();
    for (Row line : lines(text).filter(row -> !row.cell(0).startsWith("#")).toList()) {
      List<String> labels = new ArrayList<>();
      List<String> values = new ArrayList<>();
      for (Matcher field = LABELLED.matcher(line.cell(0)); field.find(); ) {
        labels.add(field.group(1));
        values.add(field.group(2));
      }
      if (labels.stream().map(Columns::title).noneMatch(Columns.ADDRESS.asMatchPredicate())) {
        others.add(line);
      } else if (rows.isEmpty() || labels.equals(header)) {
        header = labels;
        rows.add(new Row(line.line(), values));
      } else {
        throw line.mistake(
            "It has the values %s, but line %d has %s. Keep only the lines of the extents."
                .formatted(labels, rows.getFirst().line(), header));
      }
    }
    Optional<Columns> columns = Columns.ofTitles(header);
    // Lines of bare numbers mean that what looked like an extent was a title.
    if (others.stream().anyMatch(line -> line.cell(0).matches("(?i)0x.*|[\\p{XDigit}\\h,;|]+"))) {
      return Optional.empty();
    }
    return columns.map(found -> new ExtentTable(found, rows, others.size()));
  }

  /** Returns each line that has text as one cell, without the kernel's timestamp. */
  private static Stream<Row> lines(String text) {
    List<String> lines = text.lines().toList();
    return IntStream.range(0, lines.size())
        .mapToObj(index ->
            new Row(
                index + 1, List.of(TIMESTAMP.matcher(lines.get(index)).replaceFirst("").strip())))
        .filter(row -> !CsvRows.BLANK_OR_RULE.matcher(row.cell(0)).matches());
  }
}
