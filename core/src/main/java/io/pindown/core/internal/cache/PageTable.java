package io.pindown.core.internal.cache;

import io.pindown.Access;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Maps a page and its rights to the slot that most likely serves it, so that a hit costs the same
 * two loads whatever the number and the sizes of the entries.
 *
 * <p>There is a leaf for each 2 MiB of addresses and each set of rights. It divides those addresses
 * into 1 to 512 equal cells, as few as the edges of its entries allow. The root is a hash table of
 * leaves, which grows when two of them want the same place.
 *
 * <p>An answer is only a hint, which the caller checks against the slot. So any thread may write a
 * cell with no lock, nothing is erased when an entry leaves, a page with several entries names just
 * one of them, and in a root that may not grow, distant addresses share a leaf. The monitor is
 * taken only to add or replace a leaf.
 */
final class PageTable {
  static final long PAGE = 4096;

  /** The bytes that one leaf maps. */
  static final long LEAF_SPAN = 2L << 20;

  private static final int PAGE_SHIFT = 12;
  private static final int LEAF_SHIFT = 21;
  private static final int PAGES_PER_LEAF = 512;

  /**
   * Moves the leaves of each set of rights away from those of the others, in a root of any size.
   */
  private static final int RIGHTS_OFFSET = 0x9e37_79b9;

  // The root may grow to the larger of these, which keeps it in proportion to the leaves.
  private static final int SMALL_ROOT = 4096;
  private static final int ROOT_PER_LEAF = 32;

  private static final int FIRST_ROOT = 64;

  /** About 32 MiB of heap. Entries that would need more are found in the tree instead. */
  private static final int MAX_CELLS = 1 << 23;

  /** The root of every empty table. It is never written. */
  private static final Root EMPTY = new Root(1);

  private volatile Root root = EMPTY;

  // Written under the monitor.
  private int leafCount;
  private int cellCount;

  /** Returns the present root, for {@link #get}. An older one only gives more wrong answers. */
  @Nullable Slot[] @Nullable [] leaves() {
    return root.leaves;
  }

  static Slot get(@Nullable Slot[] @Nullable [] leaves, long address, Access access) {
    var leaf = leaves[keyOf(address, access) & (leaves.length - 1)];
    // Scaling by the leaf's length serves every size of cell, with no branch to mispredict.
    Slot slot =
        leaf == null
            ? null
            : leaf[(((int) address & ((1 << LEAF_SHIFT) - 1)) * leaf.length) >>> LEAF_SHIFT];
    return slot == null ? Slot.NOWHERE : slot;
  }

  /** Points the pages of a range that lies within one leaf at a slot. */
  void put(long start, long end, Slot slot) {
    int firstPage = (int) (start >>> PAGE_SHIFT) & (PAGES_PER_LEAF - 1);
    int endPage = ((int) ((end - 1) >>> PAGE_SHIFT) & (PAGES_PER_LEAF - 1)) + 1;
    int cells = PAGES_PER_LEAF / Integer.lowestOneBit(firstPage | endPage);
    int key = keyOf(start, slot.access);
    Root known = root;
    var leaf = known.leaves[known.placeOf(key)];
    if (leaf == null || leaf.length < cells || mustGrowFor(known, key)) {
      leaf = cellCount < MAX_CELLS ? makeLeaf(key, cells) : null;
    }
    if (leaf != null) {
      int pagesPerCell = PAGES_PER_LEAF / leaf.length;
      Arrays.fill(leaf, firstPage / pagesPerCell, endPage / pagesPerCell, slot);
    }
  }

  /** Returns the leaf of a key, after making it or dividing it into at least this many cells. */
  private synchronized @Nullable Slot[] makeLeaf(int key, int cells) {
    if (leafCount == 0) {
      root = new Root(FIRST_ROOT);
    }
    while (mustGrowFor(root, key)) {
      root = root.doubled();
    }
    int place = root.placeOf(key);
    var coarse = root.leaves[place];
    if (coarse != null && coarse.length >= cells) {
      return coarse;
    }
    @Nullable Slot[] leaf = new Slot[cells];
    if (coarse == null) {
      root.keys[place] = key;
      leafCount++;
    } else {
      for (int cell = 0; cell < cells; cell++) {
        leaf[cell] = coarse[cell * coarse.length / cells];
      }
      cellCount -= coarse.length;
    }
    cellCount += cells;
    root.leaves[place] = leaf;
    return leaf;
  }

  private boolean mustGrowFor(Root known, int key) {
    int place = known.placeOf(key);
    return known.leaves[place] != null
        && known.keys[place] != key
        && known.keys.length < Math.max(SMALL_ROOT, (long) ROOT_PER_LEAF * leafCount);
  }

  /** Forgets every slot, also for those who still have the root. It allocates nothing. */
  synchronized void clear() {
    if (leafCount > 0) {
      Arrays.fill(root.leaves, null);
    }
    root = EMPTY;
    leafCount = 0;
    cellCount = 0;
  }

  private static int keyOf(long address, Access access) {
    return (int) (address >>> LEAF_SHIFT) + access.bits() * RIGHTS_OFFSET;
  }

  /** The leaves, each at its key modulo the length, and the key that each was made for. */
  private static final class Root {
    final @Nullable Slot[] @Nullable [] leaves;
    final int[] keys;

    Root(int length) {
      leaves = new Slot[length][];
      keys = new int[length];
    }

    int placeOf(int key) {
      return key & (keys.length - 1);
    }

    Root doubled() {
      Root larger = new Root(2 * keys.length);
      for (int place = 0; place < keys.length; place++) {
        if (leaves[place] != null) {
          larger.leaves[larger.placeOf(keys[place])] = leaves[place];
          larger.keys[larger.placeOf(keys[place])] = keys[place];
        }
      }
      return larger;
    }
  }
}
