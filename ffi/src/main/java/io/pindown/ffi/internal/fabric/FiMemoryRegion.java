package io.pindown.ffi.internal.fabric;

import io.pindown.ffi.internal.generated.fabric.fid_mr;

/** A {@code struct fid_mr}. */
public final class FiMemoryRegion extends Fid {
  FiMemoryRegion(long address) {
    super(address);
  }

  /** Returns what to pass with each buffer that lies in it. */
  public long descriptor() {
    return Heap.pointer(address + fid_mr.mem_desc$offset());
  }
}
