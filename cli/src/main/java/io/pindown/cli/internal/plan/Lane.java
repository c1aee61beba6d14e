package io.pindown.cli.internal.plan;

import io.pindown.PageMap;
import io.pindown.TablePlan;
import io.pindown.cli.internal.output.Words;
import io.pindown.spi.Sizes;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.LongToDoubleFunction;
import java.util.function.LongUnaryOperator;

/**
 * One row of the picture: a driver's pages, the extents or the region. All lie along one axis, the
 * extents laid end to end in virtual order, from 0 to 1. A large page may stick out at either end.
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
    LongUnaryOperator address) {
  enum Kind {
    PAGES,
    EXTENTS,
    REGION
  }

  /** What is drawn as one box: a single cell, or several that are too narrow to draw apart. */
  record Box(double from, double to, long first, long count, String address) {}

  static List<Lane> of(PageMap layout, Map<String, TablePlan> plans) {
    int extents = layout.extentCount();
    double[] edges = new double[extents + 1];
    for (int index = 0; index < extents; index++) {
      edges[index + 1] = edges[index] + (double) layout.extentByteCount(index);
    }
    double span = edges[extents];
    List<Lane> lanes = new ArrayList<>();
    plans.forEach((driver, plan) -> {
      double start = (double) (plan.busAddress(0) - layout.extentBusAddress(0));
      LongToDoubleFunction edge = page -> (start + (double) page * (double) plan.pageSize()) / span;
      String summary = Words.number(plan.entryCount()) + " x " + Sizes.format(plan.pageSize());
      lanes.add(new Lane(Kind.PAGES, driver, summary, plan.entryCount(), edge, plan::busAddress));
    });
    LongToDoubleFunction edge = index -> edges[(int) index] / span;
    LongUnaryOperator bus = index -> layout.extentBusAddress((int) index);
    lanes.add(
        new Lane(Kind.EXTENTS, "extents", Words.count(extents, "extent"), extents, edge, bus));
    double skip = (double) (layout.address() & (layout.hostPageSize() - 1));
    LongToDoubleFunction ends = end -> (skip + (double) (end * layout.length())) / span;
    lanes.add(
        new Lane(
            Kind.REGION, "region", Sizes.format(layout.length()), 1, ends, _ -> layout.iova()));
    return lanes;
  }

  /** Returns the boxes to draw. Neighbouring cells narrower than the resolution share one. */
  List<Box> boxes(double resolution) {
    List<Box> boxes = new ArrayList<>();
    for (long first = 0, end = 1; first < count; first = end++) {
      while (end < count && width(end - 1) < resolution && width(end) < resolution) {
        end++;
      }
      String label = Words.hex(address.applyAsLong(first));
      boxes.add(
          new Box(edge.applyAsDouble(first), edge.applyAsDouble(end), first, end - first, label));
    }
    return boxes;
  }

  private double width(long cell) {
    return edge.applyAsDouble(cell + 1) - edge.applyAsDouble(cell);
  }
}
