package io.pindown.driver.libfabric.internal;

import io.pindown.ffi.internal.fabric.FiMemoryRegion;
import io.pindown.ffi.internal.fabric.Heap;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Memory of the driver's own, with its registration where the provider needs one. */
record MessageBuffer(MemorySegment memory, @Nullable FiMemoryRegion registration)
    implements AutoCloseable {
  long descriptor() {
    return registration == null ? 0 : registration.descriptor();
  }

  @Override
  public void close() {
    if (registration != null) {
      registration.close();
    }
    Heap.free(memory);
  }
}
