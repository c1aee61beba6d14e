package io.pindown.core.internal.pool;

import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The fast path: a stack of free blocks of one size, for one stripe of threads. A block always
 * returns to the list that it was cut for, so a thread that only allocates gets back the buffers
 * that other threads close.
 *
 * <p>Unlike a thread-local cache it costs nothing per virtual thread, and any thread can empty it.
 * Its lock is a spin lock, which takes one atomic instruction where a monitor takes two. Nothing
 * that blocks is done under it.
 */
@SuppressWarnings("unused")
final class FreeList {
  private static final VarHandle LOCKED =
      ConstantBootstraps.fieldVarHandle(
          MethodHandles.lookup(), "locked", VarHandle.class, FreeList.class, long.class);
  private static final int SPINS = 200;
  private static final Block[] NO_BLOCKS = {};

  final BlockAllocator allocator;

  /** The size of its blocks. 0 marks the list that stays empty, and only serves as a lock. */
  final long blockSize;

  private Block[] blocks = NO_BLOCKS;

  /** The blocks that were cut for this list and are not merged; under the allocator's monitor. */
  private int owned;

  // Padded as in Block. The count is a long so that it stays between the pads.
  private long before1, before2, before3, before4, before5, before6;
  private volatile long locked;
  private long count;
  private long after1, after2, after3, after4, after5, after6;

  FreeList(BlockAllocator allocator, long blockSize) {
    this.allocator = allocator;
    this.blockSize = blockSize;
  }

  /** Returns the block that came back last, now in this state. */
  @Nullable Block take(long state) {
    lock();
    try {
      if (count == 0) {
        return null;
      }
      Block block = blocks[(int) --count];
      block.state = state;
      return block;
    } finally {
      unlock();
    }
  }

  /**
   * Frees a block; the caller has the lock. Returns true if the block was not put on the list. The
   * caller must then unlock, and pass it to {@link BlockAllocator#takeBack}.
   */
  boolean release(Block block) {
    if (blockSize == 0 || allocator.bypassesFreeLists()) {
      block.state = Block.LOOSE;
      return true;
    }
    block.state = Block.LISTED;
    int top = (int) count++;
    // The slot usually has this block still, and storing a reference costs a collector's barrier.
    if (blocks[top] != block) {
      blocks[top] = block;
    }
    return false;
  }

  /** Makes room for one more block before it is cut, so that listing it never allocates. */
  void addBlock() {
    if (blockSize != 0 && owned == blocks.length) {
      lock();
      try {
        blocks = Arrays.copyOf(blocks, Math.max(4, 2 * owned));
      } finally {
        unlock();
      }
    }
    owned++;
  }

  void blockMerged() {
    if (--owned == 0) {
      // Otherwise stale slots would keep slabs reachable, and a burst would leave a long array.
      lock();
      blocks = NO_BLOCKS;
      unlock();
    }
  }

  /** Returns the number of listed blocks. The caller has the allocator's monitor. */
  long size() {
    lock();
    long listed = count;
    unlock();
    return listed;
  }

  /** Makes a listed block loose, and returns it. The caller has the allocator's monitor. */
  @Nullable Block poll() {
    return owned == 0 ? null : take(Block.LOOSE);
  }

  void lock() {
    if (!LOCKED.compareAndSet(this, 0L, 1L)) {
      lockContended();
    }
  }

  void unlock() {
    LOCKED.setRelease(this, 0L);
  }

  private void lockContended() {
    for (int spins = SPINS; locked != 0 || !LOCKED.compareAndSet(this, 0L, 1L); ) {
      if (spins > 0) {
        spins--;
        Thread.onSpinWait();
      } else {
        // The holder was preempted, and may need this core.
        LockSupport.parkNanos(1);
      }
    }
  }
}
