package io.pindown.ffi.internal.fabric;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.os.RawMemory;
import java.lang.foreign.MemorySegment;

/**
 * The C heap, for memory that libfabric frees, and for buffers that many threads use in turn: to
 * close a shared arena for each would stop every thread of the JVM.
 */
public final class Heap {
  /** The whole address space, where an offset is an address. */
  public static final MemorySegment ALL = RawMemory.view(0, Long.MAX_VALUE);

  private static final long CALLOC = Native.libc("calloc");
  private static final long FREE = Native.libc("free");

  private Heap() {}

  /** Returns zeroed memory, which must not be used after {@link #free}. */
  public static MemorySegment allocate(long length) {
    long address = Native.call(CALLOC, 1, length, 0);
    if (address == 0) {
      throw new PindownException(
          Reason.OUT_OF_MEMORY, "Cannot allocate %d bytes for libfabric.".formatted(length));
    }
    return ALL.asSlice(address, length);
  }

  /** Frees what {@link #allocate} returned. */
  public static void free(MemorySegment memory) {
    var _ = Native.call(FREE, memory.address());
  }

  /** Returns a copy of the text as a C string. */
  static MemorySegment string(String text) {
    MemorySegment copy = allocate(3L * text.length() + 1);
    copy.setString(0, text);
    return copy;
  }

  /** Returns the pointer at an address. */
  static long pointer(long address) {
    return ALL.get(JAVA_LONG, address);
  }
}
