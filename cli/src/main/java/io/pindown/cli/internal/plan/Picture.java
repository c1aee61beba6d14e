package io.pindown.cli.internal.plan;

import io.pindown.PageMap;
import io.pindown.TablePlan;
import io.pindown.cli.internal.output.Words;
import io.pindown.cli.internal.plan.PlanReport.Outcome;
import io.pindown.cli.internal.plan.PlanReport.Planned;
import io.pindown.spi.Sizes;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongFunction;
import java.util.function.LongToDoubleFunction;

/**
 * Each driver's device pages over the extents, as lanes along one axis: the extents laid end to end
 * in virtual order, from 0 to 1. A large device page may stick out at either end.
 */
record Picture(String title, List<Lane> lanes) {
  enum Kind {
    PAGES,
    EXTENTS,
    REGION
  }

  /** What is drawn as one box: a single cell, or several that are too narrow to draw apart. */
  record Box(double from, double to, long first, long count) {}

  /**
   * A row of adjoining cells.
   *
   * @param edge where a cell starts; that of {@code count} is where the last one ends
   * @param address a cell's address
   */
  record Lane(
      Kind kind,
      String name,
      String summary,
      long count,
      LongToDoubleFunction edge,
      LongFunction<String> address) {

    /** Returns the boxes to draw. Neighbouring cells narrower than the resolution share one. */
    List<Box> boxes(double resolution) {
      List<Box> boxes = new ArrayList<>();
      for (long first = 0; first < count; ) {
        long end = first + 1;
        while (end < count && width(end - 1) < resolution && width(end) < resolution) {
          end++;
        }
        boxes.add(new Box(edge.applyAsDouble(first), edge.applyAsDouble(end), first, end - first));
        first = end;
      }
      return boxes;
    }

    private double width(long cell) {
      return edge.applyAsDouble(cell + 1) - edge.applyAsDouble(cell);
    }
  }

  static Picture of(PageMap layout, List<Outcome> outcomes) {
    double[] edges = new double[layout.extentCount() + 1];
    for (int index = 0; index < layout.extentCount(); index++) {
      edges[index + 1] = edges[index] + (double) layout.extentByteCount(index);
    }
    double span = edges[layout.extentCount()];
    List<Lane> lanes = new ArrayList<>();
    for (Outcome outcome : outcomes) {
      if (outcome instanceof Planned(String driver, TablePlan plan)) {
        double start = (double) (plan.busAddress(0) - layout.extentBusAddress(0));
        lanes.add(
            new Lane(
                Kind.PAGES,
                driver,
                Words.number(plan.entryCount()) + " x " + Sizes.format(plan.pageSize()),
                plan.entryCount(),
                entry -> (start + (double) entry * (double) plan.pageSize()) / span,
                entry -> Words.hex(plan.busAddress(entry))));
      }
    }
    lanes.add(
        new Lane(
            Kind.EXTENTS,
            "extents",
            Words.count(layout.extentCount(), "extent"),
            layout.extentCount(),
            index -> edges[(int) index] / span,
            index -> Words.hex(layout.extentBusAddress((int) index))));
    double skip = (double) (layout.address() & (layout.hostPageSize() - 1));
    lanes.add(
        new Lane(
            Kind.REGION,
            "region",
            Sizes.format(layout.length()),
            1,
            end -> (skip + (double) (end * layout.length())) / span,
            _ -> Words.hex(layout.iova())));
    return new Picture(title(layout), lanes);
  }

  static String title(PageMap layout) {
    return Sizes.format(layout.length())
        + " at "
        + Words.hex(layout.address())
        + (layout.iova() == layout.address() ? "" : " (IOVA " + Words.hex(layout.iova()) + ")");
  }
}
