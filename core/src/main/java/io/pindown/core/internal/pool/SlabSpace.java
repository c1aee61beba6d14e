package io.pindown.core.internal.pool;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentSkipListMap;
import org.jspecify.annotations.Nullable;

/**
 * Cuts blocks of any size out of the gaps in the slabs, by best fit, and merges them back. All
 * sizes share the slabs, so that even one slab of a few pages serves every class. The allocator's
 * monitor guards it.
 *
 * <p>The slabs and blocks each change in one step. The gaps and totals follow from them, so after
 * an Error has cut a change short they are worked out again.
 */
final class SlabSpace {
  /** All the free bytes between two blocks, or between a block and its slab's end. */
  record Gap(Slab slab, long address, long size) {
    static Gap all(Slab slab) {
      return new Gap(slab, slab.address(), slab.size());
    }

    boolean isWholeSlab() {
      return size == slab.size();
    }

    long end() {
      return address + size;
    }

    long startOf(long blockSize) {
      return SizeClasses.roundUp(address, SizeClasses.alignmentOf(blockSize));
    }

    boolean fits(long blockSize) {
      return startOf(blockSize) + blockSize <= end();
    }
  }

  /** The blocks, held or listed, by address. */
  final ConcurrentSkipListMap<Long, Block> blocks = new ConcurrentSkipListMap<>();

  final TreeSet<Gap> gaps =
      new TreeSet<>(Comparator.comparingLong(Gap::size).thenComparingLong(Gap::address));

  long slabBytes;
  long blockBytes;
  long blockCount;

  /** Works out the gaps and totals anew, and merges the blocks that were on their way here. */
  void rebuild(List<Slab> slabs) {
    gaps.clear();
    slabBytes = 0;
    blockBytes = 0;
    blockCount = 0;
    for (Slab slab : slabs) {
      if (slab.state == Slab.State.IN_USE) {
        long start = slab.address();
        for (Block block : blocks.subMap(start, slab.end()).values()) {
          if (block.state != Block.LOOSE) {
            addGap(slab, start, block.address);
            start = block.end();
            count(block, 1);
          } else if (blocks.remove(block.address, block)) {
            block.freeList.blockMerged();
          }
        }
        addGap(slab, start, slab.end());
        slabBytes += slab.size();
      }
    }
  }

  void add(Slab slab) {
    slab.state = Slab.State.IN_USE;
    gaps.add(Gap.all(slab));
    slabBytes += slab.size();
  }

  boolean isEmpty(Slab slab) {
    return gaps.contains(Gap.all(slab));
  }

  void retire(Slab slab) {
    gaps.remove(Gap.all(slab));
    slabBytes -= slab.size();
    slab.state = Slab.State.RETIRED;
  }

  /** Returns the gap to cut a block from, or null if none has room. */
  @Nullable Gap bestFit(long size) {
    Gap smallest = smallestGap(size);
    if (smallest == null || smallest.fits(size)) {
      return smallest;
    }
    // There may be thousands of misaligned gaps, so search them only if no gap is sure to fit.
    Gap roomy = smallestGap(size + SizeClasses.alignmentOf(size) - SizeClasses.LINE);
    return roomy != null
        ? roomy
        : gaps.tailSet(smallest).stream().filter(gap -> gap.fits(size)).findFirst().orElse(null);
  }

  /** Cuts a block, which is still loose, from a gap that has room for it. */
  Block cut(Gap gap, long size, FreeList freeList) {
    Block block = new Block(gap.slab, gap.startOf(size), size, freeList);
    gaps.remove(gap);
    addGap(gap.slab, gap.address, block.address);
    addGap(gap.slab, block.end(), gap.end());
    freeList.addBlock();
    blocks.put(block.address, block);
    count(block, 1);
    return block;
  }

  /** Joins a loose block with the gaps beside it. Returns whether that has emptied its slab. */
  boolean merge(Block block) {
    if (!blocks.remove(block.address, block)) {
      return false;
    }
    block.freeList.blockMerged();
    count(block, -1);
    Slab slab = block.slab;
    Map.Entry<Long, Block> before = blocks.lowerEntry(block.address);
    Long after = blocks.higherKey(block.address);
    long start = Math.max(slab.address(), before == null ? 0 : before.getValue().end());
    long end = Math.min(slab.end(), after == null ? Long.MAX_VALUE : after);
    gaps.remove(new Gap(slab, start, block.address - start));
    gaps.remove(new Gap(slab, block.end(), end - block.end()));
    addGap(slab, start, end);
    return end - start == slab.size();
  }

  /** Returns the block that has the whole range, if one does. This needs no lock. */
  @Nullable Block find(long address, long length) {
    Map.Entry<Long, Block> floor = blocks.floorEntry(address);
    return floor != null && length <= floor.getValue().end() - address ? floor.getValue() : null;
  }

  private void count(Block block, int change) {
    blockBytes += change * block.size;
    blockCount += change;
  }

  private @Nullable Gap smallestGap(long size) {
    return gaps.isEmpty() ? null : gaps.ceiling(new Gap(gaps.first().slab, Long.MIN_VALUE, size));
  }

  private void addGap(Slab slab, long start, long end) {
    if (start < end) {
      gaps.add(new Gap(slab, start, end - start));
    }
  }
}
