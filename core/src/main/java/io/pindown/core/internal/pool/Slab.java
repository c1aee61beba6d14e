package io.pindown.core.internal.pool;

import io.pindown.core.internal.call.Cleanup;
import io.pindown.core.internal.region.Registration;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicInteger;

/** Pages under one registration. The allocator's monitor guards the plain fields. */
final class Slab {
  /** A slab goes down this list. */
  enum State {
    /** Registered, but not yet given to the allocator. */
    NEW,
    /** The allocator cuts blocks from it. */
    IN_USE,
    /** It is to be deregistered and unmapped. It stays so while the driver or a channel has it. */
    RETIRED,
    /** Its keys and segments are dead. It is unmapped, or is once its open buffers are closed. */
    RELEASED
  }

  final SlabMemory memory;
  final Registration registration;
  volatile State state = State.NEW;

  /** When its last block was merged, by {@link System#nanoTime()}. */
  long emptySince = System.nanoTime();

  /** The number of the {@link SameSizeRun} that cut its first block. */
  long run;

  private final AtomicInteger mappingHolds = new AtomicInteger();

  Slab(SlabMemory memory, Registration registration) {
    this.memory = memory;
    this.registration = registration;
  }

  long address() {
    return memory.segment().address();
  }

  long size() {
    return memory.segment().byteSize();
  }

  long end() {
    return address() + size();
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

  /** Unmaps a slab that is RELEASED, if no buffer keeps it so. It never throws. */
  void unmapUnlessHeld() {
    if (state == State.RELEASED && mappingHolds.get() == 0) {
      Cleanup.run("unmap a pool's slab", memory, SlabMemory::free);
    }
  }
}
