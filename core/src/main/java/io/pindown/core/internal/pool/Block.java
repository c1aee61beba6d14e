package io.pindown.core.internal.pool;

import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.core.internal.region.References;
import org.jspecify.annotations.Nullable;

/** The bytes of one buffer at a time. Its free list's lock guards the state and the references. */
@SuppressWarnings("unused")
final class Block {
  /** Free, and on no list: the allocator is cutting it, or is to merge it. */
  static final long LOOSE = 0;

  /** Free, and on its list. */
  static final long LISTED = 1;

  static final long IN_USE = 2;

  /** In use, by a buffer that asked to stay mapped past the pool's close. */
  static final long KEPT_MAPPED = 3;

  final Slab slab;
  final long address;
  final long size;
  final FreeList freeList;

  // The collector packs the blocks of different threads side by side. HotSpot keeps longs in this
  // order, so the padding gives the state a cache line of its own.
  private long before1, before2, before3, before4, before5, before6;
  long state = LOOSE;
  private long after1, after2, after3, after4, after5, after6;

  /** Null while the block is free, or its buffer's first handle is all that refers to it. */
  @Nullable References references;

  /** Whether the block keeps the slab of a closed pool mapped; under the allocator's monitor. */
  boolean holdsMapping;

  Block(Slab slab, long address, long size, FreeList freeList) {
    this.slab = slab;
    this.address = address;
    this.size = size;
    this.freeList = freeList;
  }

  long end() {
    return address + size;
  }

  /**
   * Returns the references of the buffer that has the block, or null if it is closed.
   *
   * @param handle the buffer that is meant, or null for whichever has the block now
   */
  @Nullable References references(@Nullable AbstractRegion handle) {
    freeList.lock();
    try {
      if (!isOpen(handle)) {
        return null;
      }
      if (references == null) {
        references = new BufferReferences();
      }
      return references;
    } finally {
      freeList.unlock();
    }
  }

  /** The pool's close revokes the slab before it looks for this mark, so it cannot miss one. */
  void keepMapped(@Nullable AbstractRegion handle) {
    freeList.lock();
    try {
      if (!isOpen(handle)) {
        throw AbstractRegion.closed();
      }
      if (!slab.registration.isLive()) {
        throw slab.registration.death();
      }
      state = KEPT_MAPPED;
    } finally {
      freeList.unlock();
    }
  }

  /** The caller has the free list's lock. */
  boolean isOpen(@Nullable AbstractRegion handle) {
    return state >= IN_USE
        && (handle != null ? handle.isOpen() : references == null || references.isOpen());
  }

  void free() {
    boolean toMerge;
    freeList.lock();
    try {
      references = null;
      toMerge = freeList.release(this);
    } finally {
      freeList.unlock();
    }
    if (toMerge) {
      freeList.allocator.takeBack(this);
    }
  }

  private final class BufferReferences extends References {
    BufferReferences() {
      super(slab.registration);
    }

    @Override
    protected void free() {
      Block.this.free();
    }
  }
}
