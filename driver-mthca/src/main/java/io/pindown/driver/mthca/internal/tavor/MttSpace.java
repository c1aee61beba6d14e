package io.pindown.driver.mthca.internal.tavor;

import io.pindown.PageMap;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.Sizes;
import io.pindown.spi.model.PageSize;
import java.util.List;
import java.util.TreeSet;
import java.util.stream.Stream;

/** The driver's buddy allocator of MTT segments. It picks the blocks that Linux would. */
final class MttSpace {
  /** 2<sup>order</sup> segments, starting at {@code first}. */
  record Block(int first, int order) {}

  private final Geometry geometry;

  /** For each order, the first segments of its free blocks. */
  private final List<TreeSet<Integer>> free;

  private long surplus;

  MttSpace(Geometry geometry, long surplus) {
    this.geometry = geometry;
    this.surplus = surplus;
    int top = Integer.numberOfTrailingZeros(geometry.segments());
    free = Stream.generate(TreeSet<Integer>::new).limit(top + 1L).toList();
    free.get(top).add(0);
    take(Integer.numberOfTrailingZeros(geometry.reservedSegments()));
  }

  Block allocate(PageMap pages, PageSize size) {
    long entries = size.count(pages.iova(), pages.length());
    int order = geometry.order(entries);
    long largest = 0;
    for (int each = 0; each < free.size(); each++) {
      largest = free.get(each).isEmpty() ? largest : 1L << each;
    }
    long room = Math.min(largest, Long.highestOneBit(surplus + 1));
    if (1L << order > room) {
      throw new PindownException(
          Reason.TABLE_LIMIT,
          ("The translation table has no room for %s: its %d entries take a block of %d segments,"
                  + " and the largest to be had has %d of the table's %d. Close regions, or register"
                  + " smaller ones.")
              .formatted(
                  Sizes.format(pages.length()), entries, 1L << order, room, geometry.segments()));
    }
    surplus -= (1L << order) - 1;
    return take(order);
  }

  /** Takes the lowest block of the least order that has one, and halves it as needed. */
  private Block take(int order) {
    if (!free.get(order).isEmpty()) {
      return new Block(free.get(order).removeFirst(), order);
    }
    int first = take(order + 1).first;
    free.get(order).add(first + (1 << order));
    return new Block(first, order);
  }

  void free(Block block) {
    int first = block.first;
    int order = block.order;
    while (free.get(order).remove(first ^ (1 << order))) {
      first &= ~(1 << order++);
    }
    free.get(order).add(first);
    surplus += (1L << block.order()) - 1;
  }
}
