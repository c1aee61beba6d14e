package io.pindown.core.internal.pool;

import io.pindown.core.internal.call.Cleanup;
import io.pindown.core.internal.region.Registration;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** Pages under one registration. The allocator's monitor guards the plain fields. */
final class Slab {
  /** A slab goes down this list, except that STUCK and KEPT_MAPPED return to RETIRED. */
  enum State {
    /** Registered, but not yet given to the allocator. */
    NEW,
    /** The allocator cuts blocks from it. */
    IN_USE,
    /** It is to be deregistered and unmapped. It stays so while a channel is using its memory. */
    RETIRED,
    /** The driver failed to deregister it, so it stays mapped until a later try succeeds. */
    STUCK,
    /** Its keys and segments are dead, and open buffers keep its addresses mapped. */
    KEPT_MAPPED,
    /** Unmapped. */
    FREED
  }

  final SlabMemory memory;
  final Registration registration;
  volatile State state = State.NEW;

  /** The blocks that are cut from it, held or listed. */
  long blocks;

  /** When its last block was merged, by {@link System#nanoTime()}. */
  long emptySince;

  /** The number of the {@link SameSizeRun} that cut its first block. */
  long run;

  private final AtomicInteger mappingHolds = new AtomicInteger();
  private final Consumer<Slab> unmap;

  Slab(SlabMemory memory, Registration registration, Consumer<Slab> unmap) {
    this.memory = memory;
    this.registration = registration;
    this.unmap = unmap;
  }

  long address() {
    return memory.segment().address();
  }

  long size() {
    return memory.segment().byteSize();
  }

  MemorySegment slice(long address, long length) {
    return memory.segment().asSlice(address - address(), length);
  }

  void holdMapping() {
    mappingHolds.incrementAndGet();
  }

  void releaseMapping() {
    if (mappingHolds.decrementAndGet() == 0) {
      unmapUnlessHeld();
    }
  }

  /** Unmaps a slab in the state KEPT_MAPPED, if no buffer keeps it so. It never throws. */
  void unmapUnlessHeld() {
    if (state == State.KEPT_MAPPED && mappingHolds.get() == 0) {
      Cleanup.run("unmap a pool's slab, and will try again", this, unmap);
    }
  }
}
