package io.pindown.cli.internal.extents;

import io.pindown.cli.internal.command.Failures;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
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
  private static final String SPACE = "bus|dma|phys|physical|start|base";
  static final Pattern ADDRESS =
      Pattern.compile(OWNER + "(?:(?:p|" + SPACE + ")?addr(?:ess)?|pa|" + SPACE + ")" + NOTATION);
  private static final Pattern LENGTH =
      Pattern.compile(
          "(?:extent|segment|seg|sg)?(?:bus|dma)?(?:length|len|size|byte(?:s|count|length))"
              + NOTATION);
  private static final Pattern VIRTUAL =
      Pattern.compile(
          OWNER + "(?:[uh]?va|virt|virtual|(?:v|u|virt|virtual|user|cpu)addr(?:ess)?)" + NOTATION);
  private static final Pattern ROW_NUMBER = Pattern.compile("|i|n|no|nr|idx|index|page|entry|row");
  private static final Pattern DEVICE_VIEW = Pattern.compile(OWNER + "(?:bus|dma).*");

  /** Recognises a header with an address and a length. */
  static Optional<Columns> ofHeader(List<String> cells) {
    return cells.stream().anyMatch(cell -> is(LENGTH, cell)) ? ofTitles(cells) : Optional.empty();
  }

  /** Recognises the header of a list of pages, with no unknown title: that could be a length. */
  static Optional<Columns> ofPageHeader(List<String> cells) {
    Pattern known = Pattern.compile(ADDRESS + "|" + VIRTUAL + "|" + ROW_NUMBER);
    return cells.stream().allMatch(cell -> is(known, cell)) ? ofTitles(cells) : Optional.empty();
  }

  /** Recognises titles among which is an address. */
  static Optional<Columns> ofTitles(List<String> cells) {
    // A scatterlist has the CPU's view beside the device's, and an IOMMU makes them differ.
    return find(cells, ADDRESS, "address", true)
        .map(address -> {
          var length = find(cells, LENGTH, "length", is(DEVICE_VIEW, cells.get(address.index())));
          var virtual = find(cells, VIRTUAL, "virtual address", false);
          return new Columns(address, length, virtual, cells.size(), cells);
        });
  }

  /** Recognises the first row of a file without a header: an address, then a length if wanted. */
  static Optional<Columns> ofData(List<String> cells, boolean withLength) {
    int[] filled = IntStream.range(0, cells.size()).filter(i -> !cells.get(i).isEmpty()).toArray();
    if (filled.length != (withLength ? 2 : 1)
        || !cells.get(filled[0]).matches("['=\"]*(\\d.*|\\p{XDigit}+000)")) {
      return Optional.empty();
    }
    int last = filled[filled.length - 1];
    Column address = new Column(filled[0], "address", "");
    Optional<Column> length = Optional.of(new Column(last, "length", "")).filter(_ -> withLength);
    return Optional.of(new Columns(address, length, Optional.empty(), last + 1, List.of()));
  }

  /** Returns the titles of the columns that are not read, apart from row numbers. */
  List<String> unused() {
    List<String> titles = new ArrayList<>(header);
    if (!header.isEmpty()) {
      Stream.of(Optional.of(address), length, virtual)
          .flatMap(Optional::stream)
          .forEach(used -> titles.set(used.index(), ""));
    }
    return titles.stream().filter(title -> !is(ROW_NUMBER, title)).toList();
  }

  static boolean is(Pattern titles, String cell) {
    return titles.matcher(title(cell)).matches();
  }

  /** Delimiters are kept, so that a row that was split at the wrong one matches no title. */
  private static String title(String cell) {
    return cell.toLowerCase(Locale.ROOT).replaceAll("[^\\p{L}\\d,;|\t]", "");
  }

  /** Finds the one column with such a title. Of several, it takes that of the view asked for. */
  private static Optional<Column> find(
      List<String> cells, Pattern titles, String name, boolean deviceView) {
    List<String> all = cells.stream().filter(cell -> is(titles, cell)).toList();
    List<String> inView = all.stream().filter(cell -> is(DEVICE_VIEW, cell) == deviceView).toList();
    List<String> found = inView.isEmpty() ? all : inView;
    if (found.size() > 1) {
      throw Failures.mistake(
          "Both '%s' and '%s' could be the %s. Rename or remove one.",
          found.get(0), found.get(1), name);
    }
    Optional<String> title = found.stream().findFirst();
    String notation = title.map(Columns::title).orElse("").replaceFirst("^" + titles + "$", "$1");
    return title.map(cell -> new Column(cells.indexOf(cell), name, notation));
  }
}
