package io.pindown.ffi.internal.fabric;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Overrides variables of the C library's environment until it is closed. It points {@code environ}
 * at a longer copy that is never freed, since {@code setenv} may free an array that another
 * thread's {@code getenv} is reading.
 */
final class Environment implements AutoCloseable {
  private static final long ENVIRON = Native.libc("environ");

  private final long original = Heap.pointer(ENVIRON);
  private final MemorySegment copy;

  /** Takes entries of the form {@code NAME=value}. */
  Environment(List<String> entries) {
    long count = 0;
    while (original != 0 && Heap.pointer(original + count * Long.BYTES) != 0) {
      count++;
    }
    copy = Heap.allocate((entries.size() + count + 1) * Long.BYTES);
    // getenv returns the first match, so ours go first.
    for (int i = 0; i < entries.size(); i++) {
      copy.setAtIndex(JAVA_LONG, i, Heap.string(entries.get(i)).address());
    }
    MemorySegment.copy(
        Heap.ALL, original, copy, (long) entries.size() * Long.BYTES, count * Long.BYTES);
    JAVA_LONG.varHandle().setVolatile(Heap.ALL, ENVIRON, copy.address());
  }

  /** Puts the original back, unless a {@code setenv} has replaced the copy meanwhile. */
  @Override
  public void close() {
    var _ =
        (boolean) JAVA_LONG.varHandle().compareAndSet(Heap.ALL, ENVIRON, copy.address(), original);
  }
}
