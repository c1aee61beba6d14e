package io.pindown.ffi.internal.efa;

import static io.pindown.ffi.internal.os.Downcalls.unchecked;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.ffi.internal.generated.efa.ibv_qp_ex;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.verbs.call.NativeMemory;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.function.Consumer;

/**
 * Posts through an {@code ibv_qp_ex}, the only way to read and write on EFA. Within {@link
 * SrdPair#post} a request is three calls: {@link #add}, {@link #buffer} and {@link #to}.
 */
public final class SrdRequests {
  /** What a request does. The adapter may lack the last two. */
  public enum Kind {
    SEND,
    READ,
    WRITE
  }

  /**
   * Calls any of the functions, as {@code Downcalls} does: each takes at most four words, and
   * ignores the others. libefa never blocks in them, so the call is a critical one.
   */
  private static final MethodHandle CALL =
      Linker.nativeLinker()
          .downcallHandle(
              FunctionDescriptor.of(JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG),
              Linker.Option.critical(false));

  private static final long SHIFT = shift(System.getProperty("os.arch"));
  private static final long ID = SHIFT + ibv_qp_ex.wr_id$offset();

  private final long qp;
  private final MemorySegment start;
  private final MemorySegment send;
  private final MemorySegment read;
  private final MemorySegment write;
  private final MemorySegment buffer;
  private final MemorySegment destination;
  private final MemorySegment complete;
  private final MemorySegment abort;

  SrdRequests(MemorySegment pointer) {
    qp = pointer.address();
    MemorySegment ex = pointer.asSlice(SHIFT, ibv_qp_ex.sizeof());
    start = ibv_qp_ex.wr_start(ex);
    send = ibv_qp_ex.wr_send(ex);
    read = ibv_qp_ex.wr_rdma_read(ex);
    write = ibv_qp_ex.wr_rdma_write(ex);
    buffer = ibv_qp_ex.wr_set_sge(ex);
    destination = ibv_qp_ex.wr_set_ud_addr(ex);
    complete = ibv_qp_ex.wr_complete(ex);
    abort = ibv_qp_ex.wr_abort(ex);
    ibv_qp_ex.wr_flags(ex, verbs_h.IBV_SEND_SIGNALED());
  }

  /**
   * Returns how much later than generated the fields of an {@code ibv_qp_ex} are. They follow a
   * mutex, which is larger on aarch64.
   */
  public static long shift(String arch) {
    return arch.equals("aarch64") ? 8 : 0;
  }

  /** Does what {@link SrdPair#post} says, and returns 0 or the error. */
  int post(Consumer<SrdRequests> action) {
    call(start, 0, 0, 0);
    try {
      action.accept(this);
    } catch (RuntimeException | Error e) {
      call(abort, 0, 0, 0);
      throw e;
    }
    return call(complete, 0, 0, 0);
  }

  /** Adds a request. A send ignores the remote key and address. */
  public void add(long id, Kind kind, int remoteKey, long remoteAddress) {
    NativeMemory.putLong(qp, ID, id);
    MemorySegment function = kind == Kind.READ ? read : kind == Kind.WRITE ? write : send;
    call(function, Integer.toUnsignedLong(remoteKey), remoteAddress, 0);
  }

  /** Gives the request its one buffer. */
  public void buffer(int key, long address, int length) {
    call(buffer, Integer.toUnsignedLong(key), address, length);
  }

  /** Gives the request its destination. */
  public void to(long addressHandle, SrdPair.Address pair) {
    call(destination, addressHandle, pair.number(), pair.queueKey());
  }

  private int call(MemorySegment function, long a, long b, long c) {
    try {
      return (int) CALL.invokeExact(function, qp, a, b, c);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }
}
