package io.pindown.core.internal.pool;

import io.pindown.PindownException;
import io.pindown.PoolStats;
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
  private final SameSizeRun run;
  private final Waiters waiters;

  private volatile boolean closed;

  /** Whether the blocks are no longer kept track of: after the pool's close, or an Error. */
  private boolean frozen;

  /** Why the allocator closed, if that was not the pool's close. */
  private volatile @Nullable Throwable failure;

  BlockAllocator(SlabSizes sizes, Waiters waiters) {
    this.run = new SameSizeRun(sizes);
    this.waiters = waiters;
  }

  /** Returns a block from the calling thread's free list for a length of 1 to the largest class. */
  @Nullable Block takeListed(long length) {
    FreeList list = freeLists.get(slotOf(length));
    return list == null ? null : list.take();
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
    try {
      Span gap = space.bestFit(size);
      if (gap == null) {
        mergeFreeLists();
        gap = space.bestFit(size);
      }
      return gap == null || shouldReplace(gap.slab, size) ? null : cutFrom(gap, size);
    } catch (Error e) {
      throw freeze(e);
    }
  }

  /** Returns whether a slab is empty, and blocks of this size would waste too much of it. */
  synchronized boolean shouldReplace(Slab slab, long size) {
    return run.wouldWaste(slab, size);
  }

  /** Adds a slab that has room for a block, and cuts that block before another thread can. */
  synchronized @Nullable Block addAndCut(Slab slab, long size) {
    try {
      Span whole = space.add(slab);
      slab.emptySince = System.nanoTime();
      slab.state = Slab.State.IN_USE;
      waiters.wakeFirst();
      return closed ? null : cutFrom(whole, size);
    } catch (Error e) {
      throw freeze(e);
    }
  }

  /** Takes a block that is free and on no free list. It never throws, as the data path calls it. */
  void takeBack(Block block) {
    boolean heldMapping;
    synchronized (this) {
      heldMapping = block.holdsMapping;
      block.holdsMapping = false;
      try {
        merge(block);
        waiters.wakeFirst();
      } catch (Error e) {
        var _ = freeze(e);
      }
    }
    if (heldMapping) {
      block.slab.releaseMapping();
    }
  }

  /** Merges the free lists, then retires those of the slabs that are empty and pass the test. */
  synchronized void retireEmpty(List<Slab> slabs, Predicate<Slab> test) {
    try {
      mergeFreeLists();
      for (Slab slab : slabs) {
        if (!frozen && slab.state == Slab.State.IN_USE && slab.blocks == 0 && test.test(slab)) {
          space.remove(slab);
          slab.state = Slab.State.RETIRED;
        }
      }
    } catch (Error e) {
      throw freeze(e);
    }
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
    return space.registeredBytes();
  }

  synchronized long longestGap() {
    return space.longestGap();
  }

  synchronized PoolStats stats() {
    if (frozen) {
      return new Stats(space.registeredBytes(), 0, 0);
    }
    long bytes = space.blockBytes();
    long buffers = space.blockCount();
    for (FreeList list : freeListsInUse) {
      long listed = list.size();
      bytes -= listed * list.blockSize;
      buffers -= listed;
    }
    return new Stats(space.registeredBytes(), bytes, buffers);
  }

  /** Cuts nothing more and wakes the waiters. Open buffers stay valid, and may still come back. */
  synchronized void close(@Nullable Throwable cause) {
    if (!closed) {
      failure = cause;
      closed = true;
    }
    waiters.wakeFirst();
    try {
      mergeFreeLists();
    } catch (Error e) {
      var _ = freeze(e);
    }
  }

  /** Closes after an Error, which may have left the blocks and gaps half changed. */
  private Error freeze(Error cause) {
    if (!frozen) {
      frozen = true;
      close(cause);
    }
    return cause;
  }

  /** Explains why the allocator is closed; {@code operation} completes "Cannot ... a pool". */
  PindownException closedFailure(String operation) {
    return PoolErrors.closed(operation, failure);
  }

  /**
   * Forgets the slabs of a closed pool, which are revoked. Each block that asked to stay mapped
   * gets a hold on its slab's mapping. Returns how many blocks still had an open handle.
   */
  synchronized long clear() {
    frozen = true;
    long open = 0;
    for (Block block : space.blocks()) {
      block.freeList.lock();
      open += block.isOpen(null) ? 1 : 0;
      boolean keptMapped = block.state == Block.KEPT_MAPPED;
      block.freeList.unlock();
      if (keptMapped && !block.holdsMapping) {
        block.holdsMapping = true;
        block.slab.holdMapping();
      }
    }
    space.clear();
    return open;
  }

  private Block cutFrom(Span gap, long size) {
    FreeList list = freeListFor(size);
    list.addBlock();
    Block block = space.cut(gap, size, list);
    run.blockCut(block);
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

  /** Once frozen it only empties the lists, and allocates nothing, not even an iterator. */
  private void mergeFreeLists() {
    for (int i = 0; i < freeListsInUse.size(); i++) {
      FreeList list = freeListsInUse.get(i);
      for (Block block = list.poll(); block != null; block = list.poll()) {
        merge(block);
      }
    }
  }

  private void merge(Block block) {
    if (!frozen) {
      space.merge(block);
      block.freeList.blockMerged();
      run.blockMerged(block);
    }
  }

  private record Stats(long registeredBytes, long usedBytes, long buffers) implements PoolStats {}
}
