package io.pindown.driver.mthca.internal.tavor;

import io.pindown.PageMap;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.Sizes;
import io.pindown.spi.model.PageSize;

/** The driver's allocator of MTT segments. */
final class MttSpace {
  /** 2<sup>order</sup> segments, starting at {@code first}. */
  record Block(int first, int order) {}

  private final Geometry geometry;
  private final Buddy buddy;
  private long surplus;

  MttSpace(Geometry geometry, long surplus) {
    this.geometry = geometry;
    this.surplus = surplus;
    buddy = new Buddy(geometry.segments());
    buddy.allocate(Integer.numberOfTrailingZeros(geometry.reservedSegments())).orElseThrow();
  }

  Block allocate(PageMap pages, PageSize size) {
    long entries = size.count(pages.iova(), pages.length());
    int order = geometry.order(entries);
    long room = Math.min(buddy.largestFree(), Long.highestOneBit(surplus + 1));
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
    return new Block(buddy.allocate(order).orElseThrow(), order);
  }

  void free(Block block) {
    buddy.free(block.first(), block.order());
    surplus += (1L << block.order()) - 1;
  }
}
