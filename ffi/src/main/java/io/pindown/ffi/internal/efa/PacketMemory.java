package io.pindown.ffi.internal.efa;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.Access;
import io.pindown.ffi.internal.generated.verbs.ibv_mr;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.ffi.internal.verbs.call.NativeMemory;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.spi.ErrnoException;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Registered memory for a number of datagrams, which no peer has a right to. */
public final class PacketMemory implements AutoCloseable {
  /** The room for one datagram, which must not be used after {@link #close}. */
  public record Slot(MemorySegment bytes, int key) {}

  public final List<Slot> slots;
  private final EfaAdapter adapter;
  private final MemorySegment bytes;
  private final long mr;

  /** Maps and registers it in a domain. */
  public PacketMemory(EfaAdapter adapter, MemorySegment pd, int datagrams) {
    this.adapter = adapter;
    long length = (long) datagrams * adapter.maxDatagram();
    long address = 0;
    try {
      address = Libc.mapAnonymous(length, 0);
      var _ = Libc.madvise(address, length, Libc.MADV_DONTFORK);
      bytes = RawMemory.view(address, length);
      mr = Verbs.regMr(pd, address, length, address, Access.LOCAL_WRITE.bits());
    } catch (ErrnoException e) {
      if (address != 0) {
        Libc.munmap(address, length);
      }
      throw adapter.device().queueFailure("the buffers of a queue pair", e);
    }
    int key = NativeMemory.getInt(mr, ibv_mr.lkey$offset());
    MemoryLayout room = MemoryLayout.sequenceLayout(adapter.maxDatagram(), JAVA_BYTE);
    slots = bytes.elements(room).map(each -> new Slot(each, key)).toList();
  }

  @Override
  public void close() {
    adapter.device().checkDestroyed("free packet buffers", "ibv_dereg_mr", Verbs.deregMr(mr), "");
    Libc.munmap(bytes.address(), bytes.byteSize());
  }
}
