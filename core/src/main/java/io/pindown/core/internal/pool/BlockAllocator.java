package io.pindown.core.internal.pool;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.PoolStats;
import io.pindown.core.internal.pool.SlabSpace.Gap;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Hands out the blocks of the slabs that a pool has: from {@link FreeList}s, and behind those from
 * the {@link SlabSpace}. It never registers memory and never waits.
 */
final class BlockAllocator {
  /** A power of two, and so many that two busy threads seldom share a free list. */
  private static final int STRIPES =
      Math.clamp(8L * Integer.highestOneBit(Runtime.getRuntime().availableProcessors()), 32, 256);

  private final AtomicReferenceArray<@Nullable FreeList> freeLists =
      new AtomicReferenceArray<>(STRIPES * SizeClasses.COUNT);
  private final List<FreeList> freeListsInUse = new ArrayList<>();
  private final FreeList forOtherSizes = new FreeList(this, 0);
  private final SlabSpace space = new SlabSpace();
  private final List<Slab> slabs;
  private final SameSizeRun run;
  private final Waiters waiters;

  private volatile boolean closed;

  /** Whether an Error has left the space to be rebuilt. It is set during each change. */
  private boolean stale;

  /** Why the allocator closed, if that was not the pool's close. */
  private volatile @Nullable PindownException failure;

  BlockAllocator(List<Slab> slabs, SlabSizes sizes, Waiters waiters) {
    this.slabs = slabs;
    this.run = new SameSizeRun(sizes);
    this.waiters = waiters;
  }

  /** Returns a block from the calling thread's free list for a length of 1 to the largest class. */
  @Nullable Block takeListed(long length) {
    FreeList list = freeLists.get(slotOf(length));
    return list == null ? null : list.take(Block.IN_USE);
  }

  /**
   * Returns a block of this size or a little more from the calling thread's free lists. Without the
   * larger ones, mixed lengths would fill so many lists that the pool kept merging them to find
   * room.
   */
  @Nullable Block takeListedOfAtLeast(long size) {
    Block block = takeListed(size);
    for (long larger = size; block == null && larger < SizeClasses.largestSubstitute(size); ) {
      larger = SizeClasses.sizeOf(larger + 1);
      if (SizeClasses.alignmentOf(larger) >= SizeClasses.alignmentOf(size)) {
        block = takeListed(larger);
      }
    }
    return block;
  }

  /**
   * Cuts a block, if need be after merging every free list. Returns null if there is no room, or if
   * the room is in a slab that {@linkplain #shouldReplace should be replaced}.
   */
  synchronized @Nullable Block cut(long size) {
    if (closed) {
      return null;
    }
    beginChange();
    Gap gap = space.bestFit(size);
    if (gap == null) {
      mergeFreeLists();
      gap = space.bestFit(size);
    }
    if (gap == null || (gap.isWholeSlab() && run.wouldWaste(gap.slab(), size))) {
      stale = false;
      return null;
    }
    return finishWithCut(gap, size);
  }

  /** Returns whether blocks of this size would waste too much of an empty slab. */
  synchronized boolean shouldReplace(Slab slab, long size) {
    return run.wouldWaste(slab, size);
  }

  /** Adds a slab that has room for a block, and cuts that block before another thread can. */
  synchronized @Nullable Block addAndCut(Slab slab, long size) {
    beginChange();
    space.add(slab);
    waiters.wakeFirst();
    return closed ? null : finishWithCut(Gap.all(slab), size);
  }

  /** Takes a loose block. It never throws, as the data path calls it. */
  void takeBack(Block block) {
    boolean heldMapping;
    synchronized (this) {
      heldMapping = block.holdsMapping;
      block.holdsMapping = false;
      try {
        waiters.wakeFirst();
        beginChange();
        merge(block);
        stale = false;
      } catch (Error _) {
        stale = true;
      }
    }
    if (heldMapping) {
      block.slab.releaseMapping();
    }
  }

  /** Merges the free lists, then retires the slabs that are empty and pass the test. */
  synchronized void retireEmpty(Predicate<Slab> test) {
    beginChange();
    mergeFreeLists();
    for (Slab slab : slabs) {
      if (space.isEmpty(slab) && test.test(slab)) {
        space.retire(slab);
      }
    }
    stale = false;
  }

  /** Returns the block, held or not, that has a whole range. */
  @Nullable Block find(long address, long length) {
    return space.find(address, length);
  }

  /**
   * Returns whether freed blocks must be merged at once. This turns true before the free lists are
   * emptied, and is read under their locks, so no block is left on one while a thread waits.
   */
  boolean bypassesFreeLists() {
    return closed || waiters.any();
  }

  boolean isClosed() {
    return closed;
  }

  synchronized long registeredBytes() {
    return soundSpace().slabBytes;
  }

  synchronized long longestGap() {
    return soundSpace().gaps.isEmpty() ? 0 : space.gaps.last().size();
  }

  synchronized PoolStats stats() {
    long bytes = soundSpace().blockBytes;
    long buffers = space.blockCount;
    for (FreeList list : freeListsInUse) {
      long listed = list.size();
      bytes -= listed * list.blockSize;
      buffers -= listed;
    }
    return new Stats(space.slabBytes, bytes, buffers);
  }

  /** Cuts nothing more and wakes the waiters. Open buffers stay valid, and may still come back. */
  synchronized void close(@Nullable PindownException cause) {
    if (!closed) {
      failure = cause;
      closed = true;
    }
    waiters.wakeFirst();
    stale = true;
    // With no iterator, since this must work on a full heap.
    for (int i = 0; i < freeListsInUse.size(); i++) {
      while (freeListsInUse.get(i).poll() != null) {
        // The block is loose now, and the next rebuild merges it.
      }
    }
  }

  /** Explains why the allocator is closed; {@code operation} completes "Cannot ... a pool". */
  PindownException closedFailure(String operation) {
    PindownException revoked = failure;
    return revoked != null
        ? Slabs.again(revoked)
        : new PindownException(
            Reason.CLOSED,
            "Cannot %s a closed pool. Keep the pool and its domain open while they are in use."
                .formatted(operation));
  }

  /**
   * Forgets the blocks of a closed pool, whose slabs are retired. Each that asked to stay mapped
   * gets a hold on its slab's mapping. Returns how many still had an open handle.
   */
  synchronized long clear() {
    stale = true;
    long open = 0;
    for (Block block : space.blocks.values()) {
      block.freeList.lock();
      open += block.isOpen(null) ? 1 : 0;
      boolean keptMapped = block.state == Block.KEPT_MAPPED;
      block.freeList.unlock();
      if (keptMapped && !block.holdsMapping) {
        block.holdsMapping = true;
        block.slab.holdMapping();
      }
    }
    space.blocks.clear();
    return open;
  }

  private SlabSpace soundSpace() {
    if (stale) {
      space.rebuild(slabs);
      stale = false;
    }
    return space;
  }

  private void beginChange() {
    var _ = soundSpace();
    stale = true;
  }

  private Block finishWithCut(Gap gap, long size) {
    Block block = space.cut(gap, size, freeListFor(size));
    run.blockCut(block, gap.isWholeSlab());
    block.state = Block.IN_USE;
    stale = false;
    return block;
  }

  private FreeList freeListFor(long size) {
    if (!SizeClasses.isClass(size)) {
      return forOtherSizes;
    }
    int slot = slotOf(size);
    FreeList list = freeLists.get(slot);
    if (list == null) {
      list = new FreeList(this, size);
      freeListsInUse.add(list);
      freeLists.set(slot, list);
    }
    return list;
  }

  private static int slotOf(long length) {
    return SizeClasses.indexOf(length) * STRIPES
        + ((int) Thread.currentThread().threadId() & (STRIPES - 1));
  }

  private void mergeFreeLists() {
    for (FreeList list : freeListsInUse) {
      for (Block block = list.poll(); block != null; block = list.poll()) {
        merge(block);
      }
    }
  }

  private void merge(Block block) {
    if (space.merge(block)) {
      block.slab.emptySince = System.nanoTime();
      run.emptied(block.slab);
    }
  }

  private record Stats(long registeredBytes, long usedBytes, long buffers) implements PoolStats {}
}
