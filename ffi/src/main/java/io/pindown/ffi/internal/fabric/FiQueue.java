package io.pindown.ffi.internal.fabric;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;

/** What a completion queue and an event queue have in common. */
public abstract class FiQueue extends Fid {
  /** Where libfabric puts what is read. */
  final MemorySegment entries;

  private final MemorySegment memory;

  FiQueue(long address, long entryBytes) {
    super(address);
    memory = Heap.allocate(Long.BYTES + entryBytes);
    memory.set(JAVA_LONG, 0, address);
    entries = memory.asSlice(Long.BYTES);
  }

  /** Returns the descriptor to wait for, after {@link FiFabric#tryWait}. */
  public final int descriptor() {
    return waitDescriptor();
  }

  /** Returns the address of an array whose one element points at this queue. */
  final long listOfSelf() {
    return memory.address();
  }

  @Override
  public final void close() {
    Heap.free(memory);
    super.close();
  }
}
