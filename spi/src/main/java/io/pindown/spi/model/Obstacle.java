package io.pindown.spi.model;

import io.pindown.PageMap;
import io.pindown.spi.Sizes;

/**
 * The place in a layout that limits the page size most.
 *
 * @param extent the extent at whose start it lies; 0 stands for the region's first byte
 * @param iova the address there
 * @param misalignment a page size is legal only if none of these bits lies below it
 */
record Obstacle(int extent, long iova, long misalignment) {
  /** Finds the worst obstacle to pages of a size, or a harmless place if there is none. */
  static Obstacle worst(PageMap pages, long size) {
    long hostPage = pages.hostPageSize();
    long iova = pages.iova() & -hostPage;
    long end = pages.extentBusAddress(0);
    Obstacle worst = new Obstacle(0, pages.iova(), iova ^ end);
    // The offset bits that may still be misaligned. Extents are whole host pages, so lower bits
    // never are.
    long open = (size - 1) & (worst.alignment() - 1) & -hostPage;
    for (int i = 0, count = pages.extentCount(); i < count && open != 0; i++) {
      long start = pages.extentBusAddress(i);
      if (start != end && ((iova | start) & open) != 0) {
        worst = new Obstacle(i, iova, iova | start);
        open &= worst.alignment() - 1;
      }
      iova += pages.extentByteCount(i);
      end = start + pages.extentByteCount(i);
    }
    return worst;
  }

  /** Returns the largest page size that it permits, or 0 if it permits all. */
  long alignment() {
    return Long.lowestOneBit(misalignment);
  }

  boolean permits(long size) {
    return (misalignment & (size - 1)) == 0;
  }

  String explain(PageMap pages, long size) {
    String refusal = "Pages of " + Sizes.format(size) + " are not legal: ";
    long bus = pages.extentBusAddress(extent);
    if (extent == 0) {
      return refusal
          + "the first byte, at 0x%x and bus address 0x%x, would have two different offsets in one."
              .formatted(iova, bus + (iova & (pages.hostPageSize() - 1)));
    }
    return refusal
        + "at 0x%x the memory jumps to bus address 0x%x (extent %d), and both would have to start a page."
            .formatted(iova, bus, extent + 1);
  }
}
