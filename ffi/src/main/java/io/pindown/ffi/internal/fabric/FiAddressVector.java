package io.pindown.ffi.internal.fabric;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.ffi.internal.generated.fabric.fi_ops_av;
import io.pindown.ffi.internal.generated.fabric.fid_av;
import io.pindown.spi.ErrnoException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A {@code struct fid_av}: the peers of a datagram endpoint. */
public final class FiAddressVector extends Fid {
  FiAddressVector(long address) {
    super(address);
  }

  /** Adds a peer's {@link FiEndpoint#name()}, and returns the number to send to. */
  public long insert(byte[] name) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment copy = newStruct(arena);
      MemorySegment.copy(name, 0, copy, JAVA_BYTE, 0, name.length);
      long out = arena.allocate(JAVA_LONG).address();
      long insert = function(fid_av.ops$offset(), fi_ops_av.insert$offset());
      int inserted = (int) Native.call(insert, address, copy.address(), 1, out, 0, 0);
      FabricLibrary.check("fi_av_insert", inserted == 0 ? -ErrnoException.EINVAL : inserted);
      return Heap.pointer(out);
    }
  }
}
