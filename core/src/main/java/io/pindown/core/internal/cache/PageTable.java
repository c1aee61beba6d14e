package io.pindown.core.internal.cache;

import io.pindown.Access;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Maps a page and its rights to the slot of the entry that most likely contains it, so that a hit
 * costs the same three loads whatever the number and the sizes of the entries.
 *
 * <p>An answer is only a hint, which the caller checks against the slot. That keeps this class
 * simple: any thread may write with no lock, nothing is erased when an entry leaves, distant
 * addresses may share a place, and a page with several entries names just one of them.
 */
final class PageTable {
  static final long PAGE = 4096;

  /** The bytes that one leaf maps. */
  static final long LEAF_SPAN = 2L << 20;

  private static final int PAGE_SHIFT = 12;
  private static final int LEAF_SHIFT = 21;
  private static final int DIRECTORY_SHIFT = 30;
  private static final int FAN_OUT = 512;
  private static final int ROOT_LENGTH = 2048;

  /** The distance in the root between the same address with different rights. */
  private static final int RIGHTS_STRIDE = ROOT_LENGTH / EntryIndex.RIGHTS;

  /**
   * A directory for each GiB, and in it a leaf for each 2 MiB. A leaf has a slot number for each
   * page, or a single one if an entry covers it whole.
   */
  private final int[] @Nullable [] @Nullable [] root = new int[ROOT_LENGTH][][];

  /** The directories and leaves that have been made. A count that a race loses does no harm. */
  private int tables;

  private int maxTables;

  /** Returns a slot's number, or {@link SlotTable#NO_SLOT}. */
  int get(long address, Access access) {
    int[] @Nullable [] directory = root[rootIndex(address, access)];
    int[] leaf = directory == null ? null : directory[directoryIndex(address)];
    return leaf == null
        ? SlotTable.NO_SLOT
        : leaf[(int) (address >>> PAGE_SHIFT) & (leaf.length - 1)];
  }

  /** Names a slot on the pages of a range within one leaf, unless that needs a table too many. */
  void put(long start, long end, Access access, int slotNumber) {
    int[] @Nullable [] directory = root[rootIndex(start, access)];
    int[] leaf = directory == null ? null : directory[directoryIndex(start)];
    if (leaf == null && isFull()) {
      return;
    }
    if (directory == null) {
      directory = new int[FAN_OUT][];
      root[rootIndex(start, access)] = directory;
      tables++;
    }
    tables += leaf == null ? 1 : 0;
    int first = (int) (start >>> PAGE_SHIFT) & (FAN_OUT - 1);
    int last = (int) ((end - 1) >>> PAGE_SHIFT) & (FAN_OUT - 1);
    if (leaf == null && last - first + 1 == FAN_OUT) {
      directory[directoryIndex(start)] = new int[] {slotNumber};
      return;
    }
    if (leaf != null && leaf.length == 1 && last - first + 1 == FAN_OUT) {
      leaf[0] = slotNumber;
      return;
    }
    if (leaf == null || leaf.length == 1) {
      int[] pages = new int[FAN_OUT];
      Arrays.fill(pages, leaf == null ? SlotTable.NO_SLOT : leaf[0]);
      directory[directoryIndex(start)] = pages;
      leaf = pages;
    }
    Arrays.fill(leaf, first, last + 1, slotNumber);
  }

  /**
   * Bounds the table by what the cache holds. An entry needs at most a directory and two leaves,
   * and one more leaf for each 2 MiB; twice that is allowed, up to 32 MiB of heap for the entries'
   * part.
   */
  void boundFor(int entries, long bytes) {
    maxTables =
        Math.clamp(Math.min(16 + 6L * entries, 16_384) + bytes / (LEAF_SPAN / 2), 0, 1 << 20);
  }

  boolean isFull() {
    return tables >= maxTables;
  }

  void clear() {
    for (int index = 0; index < ROOT_LENGTH; index++) {
      root[index] = null;
    }
    tables = 0;
  }

  private static int rootIndex(long address, Access access) {
    return ((int) (address >>> DIRECTORY_SHIFT) + access.bits() * RIGHTS_STRIDE)
        & (ROOT_LENGTH - 1);
  }

  private static int directoryIndex(long address) {
    return (int) (address >>> LEAF_SHIFT) & (FAN_OUT - 1);
  }
}
