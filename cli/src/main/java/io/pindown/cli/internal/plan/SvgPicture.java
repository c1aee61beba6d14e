package io.pindown.cli.internal.plan;

import io.pindown.cli.internal.output.Words;
import io.pindown.cli.internal.output.Xml;
import io.pindown.cli.internal.plan.Lane.Box;
import io.pindown.cli.internal.plan.Lane.Kind;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** Draws the lanes as SVG. Its size does not grow with the table: narrow cells become a hatch. */
final class SvgPicture {
  private static final int BARS = 832;
  private static final int TOP = 72;
  private static final int BAR = 28;
  private static final int PITCH = 38;
  private static final int MARGIN = 20;
  private static final int TIP = 12;
  private static final int NARROWEST = 5;

  /** No less than the advance of a 12-pixel monospaced character. */
  private static final double CHARACTER = 7.4;

  private static final Map<Kind, String> COLOURS =
      Map.of(Kind.PAGES, "#cfe3f7", Kind.EXTENTS, "#fbdfb1", Kind.REGION, "#d3ecd0");

  private static final String HEAD =
      """
      <svg xmlns='http://www.w3.org/2000/svg' width='%1$d' height='%2$d' viewBox='0 0 %1$d %2$d'
       font-family='monospace' font-size='12' fill='#1f2933'>
      <title>Device pages over the extents of %3$s</title>
      <pattern id='many' width='3' height='3' patternUnits='userSpaceOnUse'>
      <rect width='1' height='3' opacity='0.35'/></pattern>
      <rect width='%1$d' height='%2$d' fill='white'/>
      <text x='%4$d' y='30' font-size='16' font-weight='bold'>Device pages over the extents</text>
      <text x='%4$d' y='50'>%3$s, in virtual order</text>\
      """;
  private static final String LEGEND =
      "Pages and extents show their bus address or their number, from 1. Hatched: too many to draw. Pointed: reaches beyond the extents.";

  private final Xml xml = new Xml();
  private final int left;

  SvgPicture(String title, List<Lane> lanes) {
    left = 2 * MARGIN + widest(lanes.stream().map(Lane::name));
    int width = left + BARS + 2 * MARGIN + widest(lanes.stream().map(Lane::summary));
    int bottom = TOP + lanes.size() * PITCH;
    xml.add(HEAD, width, bottom + 2 * MARGIN, title, MARGIN);
    for (int index = 0; index < lanes.size(); index++) {
      draw(lanes.get(index), TOP + index * PITCH);
    }
    text(LEGEND, MARGIN, bottom + MARGIN);
    xml.add("</svg>");
  }

  private void draw(Lane lane, int y) {
    text(lane.name(), MARGIN, y + 18);
    text(lane.summary(), left + BARS + MARGIN, y + 18);
    for (Box box : lane.boxes((double) NARROWEST / BARS)) {
      double from = left + Math.clamp(box.from(), 0, 1) * BARS;
      double to = left + Math.clamp(box.to(), 0, 1) * BARS;
      String outline =
          side(to, box.to() > 1 ? TIP : 0, y, y + BAR)
              + " "
              + side(from, box.from() < 0 ? -TIP : 0, y + BAR, y);
      String count = box.count() == 1 ? "" : Words.number(box.count()) + " from ";
      xml.add("<g><title>%s</title>", count + box.address());
      String polygon = "<polygon points='%s' fill='%s' stroke='#1f2933' stroke-width='0.7'/>";
      xml.add(polygon, outline, COLOURS.getOrDefault(lane.kind(), "none"));
      // The longest number decides, so that cells of equal width are all numbered or none is.
      boolean numberFits = Long.toString(lane.count()).length() * CHARACTER + 3 <= to - from;
      if (box.count() > 1) {
        xml.add("<polygon points='%s' fill='url(#many)'/>", outline);
      } else if (box.address().length() * CHARACTER + 8 <= to - from) {
        text(box.address(), (int) from + 5, y + 18);
      } else if (numberFits && lane.kind() != Kind.REGION) {
        String number = Long.toString(box.first() + 1);
        text(number, (int) Math.round((from + to - number.length() * CHARACTER) / 2), y + 18);
      }
      xml.add("</g>");
    }
  }

  /** Returns the three points of a box's side, whose middle may stick out. */
  private static String side(double x, int tip, int fromY, int toY) {
    return String.format(
        Locale.ROOT, "%.1f,%d %.1f,%d %.1f,%d", x, fromY, x + tip, (fromY + toY) / 2, x, toY);
  }

  private static int widest(Stream<String> texts) {
    return (int) (texts.mapToInt(String::length).max().orElse(0) * CHARACTER);
  }

  private void text(String text, int x, int y) {
    xml.add("<text x='%d' y='%d'>%s</text>", x, y, text);
  }

  @Override
  public String toString() {
    return xml.toString();
  }
}
