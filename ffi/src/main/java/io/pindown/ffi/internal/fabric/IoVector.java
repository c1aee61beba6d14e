package io.pindown.ffi.internal.fabric;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.ffi.internal.generated.fabric.iovec;
import java.lang.foreign.MemorySegment;

/** A reusable list of buffers: an array of {@code struct iovec}, and one of their descriptors. */
public final class IoVector implements AutoCloseable {
  /** The most buffers, which is what the tcp and efa providers take. */
  public static final int CAPACITY = 4;

  private static final long VECTOR_BYTES = iovec.sizeof();
  private static final long DESCRIPTORS = CAPACITY * VECTOR_BYTES;

  private final MemorySegment memory = Heap.allocate(DESCRIPTORS + CAPACITY * Long.BYTES);
  private int count;

  /** Creates an empty list. */
  public IoVector() {}

  /** Empties the list, and returns it. */
  public IoVector clear() {
    count = 0;
    return this;
  }

  /** Appends a buffer. The descriptor is 0 where the provider needs no registration. */
  public void add(long address, long length, long descriptor) {
    memory.set(JAVA_LONG, DESCRIPTORS + (long) count * Long.BYTES, descriptor);
    memory.set(JAVA_LONG, count * VECTOR_BYTES + iovec.iov_base$offset(), address);
    memory.set(JAVA_LONG, count * VECTOR_BYTES + iovec.iov_len$offset(), length);
    count++;
  }

  long vectors() {
    return memory.address();
  }

  long descriptors() {
    return memory.address() + DESCRIPTORS;
  }

  int count() {
    return count;
  }

  @Override
  public void close() {
    Heap.free(memory);
  }
}
