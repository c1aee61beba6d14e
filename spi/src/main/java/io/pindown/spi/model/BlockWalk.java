package io.pindown.spi.model;

import io.pindown.PageMap;

/** Lists the device pages of a layout as encoded entries. The page size must be legal. */
final class BlockWalk {
  private BlockWalk() {}

  static long[] encode(PageMap pages, long pageSize, int count, EntryFormat format) {
    return pageSize == pages.hostPageSize() && count == pages.extentCount()
        ? onePerExtent(pages, count, format.flags(), format.swapped())
        : walk(pages, pageSize, count, format.flags(), format.swapped());
  }

  private static long[] onePerExtent(PageMap pages, int count, long flags, boolean swapped) {
    long[] entries = new long[count];
    for (int i = 0; i < count; i++) {
      entries[i] = inOrder(pages.extentBusAddress(i) | flags, swapped);
    }
    return entries;
  }

  private static long[] walk(PageMap pages, long pageSize, int count, long flags, boolean swapped) {
    long[] entries = new long[count];
    long offset = pages.address() & (pages.hostPageSize() - 1);
    entries[0] = inOrder(((pages.extentBusAddress(0) + offset) & -pageSize) | flags, swapped);
    int extent = 0;
    // The offset of the latest device page in that extent. It is negative if the first page starts
    // before the extent.
    long cursor = offset - (pages.iova() & (pageSize - 1));
    for (int i = 1; i < count; i++) {
      cursor += pageSize;
      while (Long.compareUnsigned(cursor, pages.extentByteCount(extent)) >= 0) {
        cursor -= pages.extentByteCount(extent++);
      }
      entries[i] = inOrder((pages.extentBusAddress(extent) + cursor) | flags, swapped);
    }
    return entries;
  }

  private static long inOrder(long entry, boolean swapped) {
    return swapped ? Long.reverseBytes(entry) : entry;
  }
}
