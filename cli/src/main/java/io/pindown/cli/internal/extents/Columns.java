package io.pindown.cli.internal.extents;

import io.pindown.cli.internal.command.Failures;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Which cells of a row hold an extent.
 *
 * @param length absent if each row is one page
 * @param virtual the column of virtual addresses, if there is one
 * @param width the number of cells that a row may fill
 * @param header the header's cells, or none
 */
record Columns(
    Column address,
    Optional<Column> length,
    Optional<Column> virtual,
    int width,
    List<String> header) {
  private static final String NOTATION = "(?:in)?(hex|dec(?:imal)?|b|bytes|[kmgt]i?b?)?";
  private static final String OWNER = "(?:extent|segment|seg|sg|page)?";

  static final Pattern ADDRESS =
      Pattern.compile(
          OWNER
              + "(?:(?:bus|dma|p|phys|physical|start|base)?addr(?:ess)?|start|base|bus|dma|pa|phys|physical)"
              + NOTATION);
  private static final Pattern LENGTH =
      Pattern.compile(
          "(?:extent|segment|seg|sg)?(?:bus|dma)?(?:length|len|size|bytes|bytecount|bytelength)"
              + NOTATION);
  private static final Pattern VIRTUAL =
      Pattern.compile(
          OWNER + "(?:[uh]?va|virt|virtual|(?:v|u|virt|virtual|user|cpu)addr(?:ess)?)" + NOTATION);

  private static final Pattern ROW_NUMBER = Pattern.compile("|i|n|no|nr|idx|index|page|entry|row");
  private static final Pattern AS_DEVICE_SEES_IT = Pattern.compile(OWNER + "(?:bus|dma).*");
  private static final Pattern NOT_IN_TITLE = Pattern.compile("[^\\p{L}\\d,;|\t]");

  /** Recognises a header with an address and a length. */
  static Optional<Columns> ofHeader(List<String> cells) {
    return find(cells, LENGTH, "length").isEmpty() ? Optional.empty() : ofTitles(cells);
  }

  /**
   * Recognises the header of a list of pages. It may have no unknown title, since that could be a
   * length under another name.
   */
  static Optional<Columns> ofPageHeader(List<String> cells) {
    boolean known =
        cells.stream()
            .map(Columns::title)
            .allMatch(title ->
                Stream.of(ADDRESS, VIRTUAL, ROW_NUMBER)
                    .anyMatch(kind -> kind.matcher(title).matches()));
    return known ? ofTitles(cells) : Optional.empty();
  }

  /** Recognises the first row of a file without a header: an address, then a length if wanted. */
  static Optional<Columns> ofData(List<String> cells, boolean withLength) {
    int[] filled = IntStream.range(0, cells.size()).filter(i -> !cells.get(i).isEmpty()).toArray();
    if (filled.length != (withLength ? 2 : 1)
        || !cells.get(filled[0]).matches("['=\"]*(\\d.*|\\p{XDigit}+000)")) {
      return Optional.empty();
    }
    int last = filled[filled.length - 1];
    return Optional.of(
        new Columns(
            new Column(filled[0], "address", ""),
            withLength ? Optional.of(new Column(last, "length", "")) : Optional.empty(),
            Optional.empty(),
            last + 1,
            List.of()));
  }

  /** Returns the titles of the columns that are not read, apart from row numbers. */
  List<String> unused() {
    List<Integer> used =
        Stream.concat(Stream.of(address), Stream.concat(length.stream(), virtual.stream()))
            .map(Column::index)
            .toList();
    return IntStream.range(0, header.size())
        .filter(index -> !used.contains(index))
        .mapToObj(header::get)
        .filter(cell -> !ROW_NUMBER.matcher(title(cell)).matches())
        .toList();
  }

  /** Delimiters are kept, so that a row that was split at the wrong one matches no title. */
  static String title(String cell) {
    return NOT_IN_TITLE.matcher(cell.toLowerCase(Locale.ROOT)).replaceAll("");
  }

  /** Recognises titles among which is an address. */
  static Optional<Columns> ofTitles(List<String> cells) {
    List<Column> addresses = find(cells, ADDRESS, "address");
    List<Column> lengths = find(cells, LENGTH, "length");
    if (addresses.isEmpty()) {
      return Optional.empty();
    }
    // A scatterlist has the CPU's view beside the device's, and an IOMMU makes them differ.
    Column address = only(prefer(addresses, cells, true), cells).orElseThrow();
    return Optional.of(
        new Columns(
            address,
            only(prefer(lengths, cells, isDeviceView(address, cells)), cells),
            only(find(cells, VIRTUAL, "virtual address"), cells),
            cells.size(),
            cells));
  }

  private static List<Column> prefer(List<Column> found, List<String> cells, boolean deviceView) {
    List<Column> preferred =
        found.stream().filter(column -> isDeviceView(column, cells) == deviceView).toList();
    return preferred.isEmpty() ? found : preferred;
  }

  private static boolean isDeviceView(Column column, List<String> cells) {
    return AS_DEVICE_SEES_IT.matcher(title(cells.get(column.index()))).matches();
  }

  private static Optional<Column> only(List<Column> found, List<String> cells) {
    if (found.size() > 1) {
      throw Failures.mistake(
          "Both '%s' and '%s' could be the %s. Rename or remove one."
              .formatted(
                  cells.get(found.get(0).index()),
                  cells.get(found.get(1).index()),
                  found.get(0).name()));
    }
    return found.stream().findFirst();
  }

  private static List<Column> find(List<String> cells, Pattern titles, String name) {
    List<Column> found = new ArrayList<>();
    for (int index = 0; index < cells.size(); index++) {
      Matcher matcher = titles.matcher(title(cells.get(index)));
      if (matcher.matches()) {
        found.add(new Column(index, name, matcher.start(1) < 0 ? "" : matcher.group(1)));
      }
    }
    return found;
  }
}
