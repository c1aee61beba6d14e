package io.pindown.ffi.internal.verbs.queue;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.Access;
import io.pindown.ffi.internal.generated.verbs.ibv_mr;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.verbs.call.NativeMemory;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.ffi.internal.verbs.queue.Probe.Range;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** One registered byte that the peer may write, where a request must carry one. */
final class SpareByte {
  /** A page of its own, since libibverbs may keep a registered page from a forked child. */
  private final MemorySegment page = Arena.ofAuto().allocate(Libc.pageSize(), Libc.pageSize());

  private final long mr;

  SpareByte(MemorySegment pd) {
    // The second byte is what we write to the peer's first.
    page.set(JAVA_BYTE, 1, (byte) 1);
    mr = Verbs.regMr(pd, page.address(), 2, page.address(), Access.REMOTE_WRITE.bits());
  }

  Range local() {
    return new Range(page.address() + 1, 1, NativeMemory.getInt(mr, ibv_mr.lkey$offset()));
  }

  Range remote() {
    return new Range(page.address(), 1, NativeMemory.getInt(mr, ibv_mr.rkey$offset()));
  }

  boolean wasWritten() {
    return (byte) JAVA_BYTE.varHandle().getVolatile(page, 0L) != 0;
  }

  /** Deregisters it, and returns 0 or the error. */
  int destroy() {
    return Verbs.deregMr(mr);
  }
}
