package io.pindown.benchmarks;

import io.pindown.benchmarks.Report.Row;
import java.util.List;
import java.util.Locale;

/** Draws each ratio as a bar, with the peer at 1 and a tick at the limit. */
final class Chart {
  private static final int LEFT = 470;
  private static final int TOP = 48;
  private static final int LINE = 22;
  private static final int UNIT = 220;
  private static final double LONGEST = 1.6;

  private Chart() {}

  static String svg(List<Row> rows) {
    int bottom = TOP + rows.size() * LINE;
    StringBuilder svg = new StringBuilder();
    svg.append(
        String.format(
            Locale.ROOT,
            """
            <svg xmlns="http://www.w3.org/2000/svg" width="880" height="%d" font-family="sans-serif" font-size="12">
            <rect width="100%%" height="100%%" fill="white"/>
            <text x="12" y="20" font-size="14" font-weight="bold">Pindown's time over its peer's: shorter is faster; the tick is the limit</text>
            <text x="%d" y="%d" text-anchor="middle" fill="#555">peer = 1</text>
            <path d="M%2$d %d V%d" stroke="#999" stroke-dasharray="3 3"/>
            """,
            bottom + 12,
            LEFT + UNIT,
            TOP - 8,
            TOP - 4,
            bottom));
    int y = TOP;
    for (Row row : rows) {
      double bar = Math.min(row.ratio(), LONGEST) * UNIT;
      double tick = Math.min(row.limit(), LONGEST) * UNIT;
      svg.append(
          String.format(
              Locale.ROOT,
              """
              <text x="%d" y="%d" text-anchor="end">%s</text>
              <rect x="%d" y="%d" width="%.1f" height="14" fill="%s"/>
              <path d="M%.1f %d v18" stroke="black"/>
              <text x="%.1f" y="%2$d">%.3f</text>
              """,
              LEFT - 8,
              y + 13,
              escape(row.suite() + ": " + row.work() + " / " + row.peer()),
              LEFT,
              y + 2,
              Math.max(bar, 1),
              row.ratio() <= row.limit() ? "#2b6cb0" : "#c53030",
              LEFT + tick,
              y,
              LEFT + Math.max(bar, tick) + 6,
              row.ratio()));
      y += LINE;
    }
    return svg.append("</svg>\n").toString();
  }

  private static String escape(String text) {
    return text.replace("&", "&amp;").replace("<", "&lt;");
  }
}
