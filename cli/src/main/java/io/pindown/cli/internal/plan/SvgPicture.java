package io.pindown.cli.internal.plan;

import io.pindown.cli.internal.output.Words;
import io.pindown.cli.internal.output.Xml;
import io.pindown.cli.internal.plan.Picture.Box;
import io.pindown.cli.internal.plan.Picture.Kind;
import io.pindown.cli.internal.plan.Picture.Lane;
import java.util.Locale;

/** Draws a picture as SVG. Its size does not grow with the table: narrow cells become a hatch. */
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

  private static final String INK = "#1f2933";

  private static final String HEAD =
      """
      <svg xmlns='http://www.w3.org/2000/svg' width='%1$d' height='%2$d' viewBox='0 0 %1$d %2$d'
       font-family='monospace' font-size='12' fill='%3$s'>
      <title>Device pages over the extents of %4$s</title>
      <pattern id='many' width='3' height='3' patternUnits='userSpaceOnUse'>
      <rect width='1' height='3' opacity='0.35'/></pattern>
      <rect width='%1$d' height='%2$d' fill='white'/>
      <text x='%5$d' y='30' font-size='16' font-weight='bold'>Device pages over the extents</text>\
      """;

  private final Xml xml = new Xml();
  private final int left;

  private SvgPicture(int left) {
    this.left = left;
  }

  static String draw(Picture picture) {
    int names = picture.lanes().stream().mapToInt(lane -> lane.name().length()).max().orElse(0);
    return new SvgPicture(2 * MARGIN + (int) (names * CHARACTER)).document(picture);
  }

  private String document(Picture picture) {
    int summaries =
        picture.lanes().stream().mapToInt(lane -> lane.summary().length()).max().orElse(0);
    int width = left + BARS + 2 * MARGIN + (int) (summaries * CHARACTER);
    int bottom = TOP + picture.lanes().size() * PITCH;
    int height = bottom + 2 * MARGIN;
    xml.add(HEAD, width, height, INK, picture.title(), MARGIN);
    text(picture.title() + ", in virtual order", MARGIN, 50);
    int y = TOP;
    for (Lane lane : picture.lanes()) {
      lane(lane, y);
      y += PITCH;
    }
    text(
        "Pages and extents show their bus address or their number, from 1. Hatched: too many to draw. Pointed: reaches beyond the extents.",
        MARGIN,
        bottom + MARGIN);
    xml.add("</svg>");
    return xml.toString();
  }

  private void lane(Lane lane, int y) {
    text(lane.name(), MARGIN, y + 18);
    text(lane.summary(), left + BARS + MARGIN, y + 18);
    String colour =
        switch (lane.kind()) {
          case PAGES -> "#cfe3f7";
          case EXTENTS -> "#fbdfb1";
          case REGION -> "#d3ecd0";
        };
    for (Box box : lane.boxes((double) NARROWEST / BARS)) {
      String address = lane.address().apply(box.first());
      String outline = outline(box, y);
      String count = box.count() == 1 ? "" : Words.number(box.count()) + " from ";
      xml.add("<g><title>%s</title>", count + address);
      xml.add(
          "<polygon points='%s' fill='%s' stroke='%s' stroke-width='0.7'/>", outline, colour, INK);
      if (box.count() > 1) {
        xml.add("<polygon points='%s' fill='url(#many)'/>", outline);
      } else {
        label(lane, box, address, y);
      }
      xml.add("</g>");
    }
  }

  /** Writes a cell's address. If that does not fit, writes the cell's number, counted from 1. */
  private void label(Lane lane, Box box, String address, int y) {
    double from = x(box.from());
    double width = x(box.to()) - from;
    // The longest number decides, so that cells of equal width are all numbered or none is.
    int digits = Long.toString(lane.count()).length();
    if (address.length() * CHARACTER + 8 <= width) {
      text(address, (int) from + 5, y + 18);
    } else if (lane.kind() != Kind.REGION && digits * CHARACTER + 3 <= width) {
      String number = Long.toString(box.first() + 1);
      text(number, (int) Math.round(from + (width - number.length() * CHARACTER) / 2), y + 18);
    }
  }

  private String outline(Box box, int y) {
    double from = x(box.from());
    double to = x(box.to());
    return String.join(
        " ",
        point(from, y),
        point(to, y),
        point(box.to() > 1 ? to + TIP : to, y + BAR / 2),
        point(to, y + BAR),
        point(from, y + BAR),
        point(box.from() < 0 ? from - TIP : from, y + BAR / 2));
  }

  private double x(double position) {
    return left + Math.clamp(position, 0, 1) * BARS;
  }

  private void text(String text, int x, int y) {
    xml.add("<text x='%d' y='%d'>%s</text>", x, y, text);
  }

  private static String point(double x, int y) {
    return String.format(Locale.ROOT, "%.1f,%d", x, y);
  }
}
