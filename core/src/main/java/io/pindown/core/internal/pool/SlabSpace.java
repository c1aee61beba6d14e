package io.pindown.core.internal.pool;

import java.util.Collection;
import java.util.Comparator;
import java.util.Map;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentSkipListMap;
import org.jspecify.annotations.Nullable;

/**
 * Cuts blocks of any size out of the gaps in the slabs, by best fit, and merges them back. All
 * sizes share the slabs, so that even one slab of a few pages serves every class. The allocator's
 * monitor guards it.
 */
final class SlabSpace {
  private final TreeSet<Span> gaps =
      new TreeSet<>(
          Comparator.<Span>comparingLong(gap -> gap.size).thenComparingLong(gap -> gap.address));

  private final ConcurrentSkipListMap<Long, Block> blocksByAddress = new ConcurrentSkipListMap<>();
  private long registeredBytes;
  private long blockBytes;
  private long blockCount;

  /** Returns the size of all slabs. */
  long registeredBytes() {
    return registeredBytes;
  }

  /** Returns the size of all blocks, held or listed. */
  long blockBytes() {
    return blockBytes;
  }

  /** Returns the number of blocks, held or listed. */
  long blockCount() {
    return blockCount;
  }

  long longestGap() {
    return gaps.isEmpty() ? 0 : gaps.last().size;
  }

  /** Adds an empty slab, and returns its one gap. */
  Span add(Slab slab) {
    Span whole = new Span(slab, slab.address(), slab.size());
    gaps.add(whole);
    registeredBytes += slab.size();
    return whole;
  }

  /** Removes an empty slab. */
  void remove(Slab slab) {
    gaps.remove(new Span(slab, slab.address(), slab.size()));
    registeredBytes -= slab.size();
  }

  /** Returns the gap to cut a block from, or null if none has room. */
  @Nullable Span bestFit(long size) {
    Span smallest = smallestGap(size);
    if (smallest == null || fits(smallest, size)) {
      return smallest;
    }
    // There may be thousands of misaligned gaps, so search them only if no gap is sure to fit.
    Span roomy = smallestGap(size + SizeClasses.alignmentOf(size) - SizeClasses.LINE);
    return roomy != null
        ? roomy
        : gaps.tailSet(smallest).stream().filter(gap -> fits(gap, size)).findFirst().orElse(null);
  }

  /** Cuts a block from a gap that has room for it. */
  Block cut(Span gap, long size, FreeList freeList) {
    Block block = new Block(gap.slab, startIn(gap, size), size, freeList);
    Span before = addGap(gap.slab, gap.address, block.address);
    Span after = addGap(gap.slab, block.end(), gap.end());
    gaps.remove(gap);
    link(append(gap.previous, before), block);
    link(append(block, after), gap.next);
    blockBytes += size;
    blockCount++;
    gap.slab.blocks++;
    blocksByAddress.put(block.address, block);
    return block;
  }

  /** Turns a free block into a gap, together with the gaps beside it. */
  void merge(Block block) {
    blocksByAddress.remove(block.address);
    Span first = block.previous != null && block.previous.isGap() ? block.previous : block;
    Span last = block.next != null && block.next.isGap() ? block.next : block;
    Span merged = addGap(block.slab, first.address, last.end());
    removeGap(first);
    removeGap(last);
    link(append(first.previous, merged), last.next);
    // A closed handle may keep its block reachable, which must not keep a chain of old spans.
    block.previous = null;
    block.next = null;
    blockBytes -= block.size;
    blockCount--;
    if (--block.slab.blocks == 0) {
      block.slab.emptySince = System.nanoTime();
    }
  }

  /** Returns the block that has the whole range, if one does. This needs no lock. */
  @Nullable Block find(long address, long length) {
    Map.Entry<Long, Block> floor = blocksByAddress.floorEntry(address);
    if (floor == null) {
      return null;
    }
    Block block = floor.getValue();
    return length <= block.end() - address ? block : null;
  }

  Collection<Block> blocks() {
    return blocksByAddress.values();
  }

  /** Forgets every slab, with whatever blocks it has. */
  void clear() {
    blocksByAddress.clear();
    gaps.clear();
    registeredBytes = 0;
    blockBytes = 0;
    blockCount = 0;
  }

  private @Nullable Span smallestGap(long size) {
    return gaps.isEmpty() ? null : gaps.ceiling(new Span(gaps.first().slab, Long.MIN_VALUE, size));
  }

  private static long startIn(Span gap, long size) {
    return SizeClasses.roundUp(gap.address, SizeClasses.alignmentOf(size));
  }

  private static boolean fits(Span gap, long size) {
    return startIn(gap, size) + size <= gap.end();
  }

  private @Nullable Span addGap(Slab slab, long start, long end) {
    if (start == end) {
      return null;
    }
    Span gap = new Span(slab, start, end - start);
    gaps.add(gap);
    return gap;
  }

  private void removeGap(Span span) {
    if (span.isGap()) {
      gaps.remove(span);
    }
  }

  /** Links a span, if there is one, after another. Returns the later of the two. */
  private static @Nullable Span append(@Nullable Span tail, @Nullable Span span) {
    if (span == null) {
      return tail;
    }
    link(tail, span);
    return span;
  }

  private static void link(@Nullable Span first, @Nullable Span second) {
    if (first != null) {
      first.next = second;
    }
    if (second != null) {
      second.previous = first;
    }
  }
}
