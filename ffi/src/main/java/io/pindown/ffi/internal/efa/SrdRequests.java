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
 * SrdPair#post} a request is three calls: the operation, its bytes and its destination. libefa
 * never blocks in them, so they are critical calls.
 */
public final class SrdRequests {
  private static final MethodHandle PLAIN = link(FunctionDescriptor.ofVoid(JAVA_LONG));
  private static final MethodHandle COMPLETE = link(FunctionDescriptor.of(JAVA_INT, JAVA_LONG));
  private static final MethodHandle REMOTE =
      link(FunctionDescriptor.ofVoid(JAVA_LONG, JAVA_INT, JAVA_LONG));
  private static final MethodHandle BUFFER =
      link(FunctionDescriptor.ofVoid(JAVA_LONG, JAVA_INT, JAVA_LONG, JAVA_INT));
  private static final MethodHandle DESTINATION =
      link(FunctionDescriptor.ofVoid(JAVA_LONG, JAVA_LONG, JAVA_INT, JAVA_INT));
  private static final long ID = ibv_qp_ex.wr_id$offset();

  private final long qp;
  private final long fields;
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
    long shift = shift(System.getProperty("os.arch"));
    MemorySegment extended = MemorySegment.ofAddress(qp + shift).reinterpret(ibv_qp_ex.sizeof());
    fields = extended.address();
    start = ibv_qp_ex.wr_start(extended);
    send = ibv_qp_ex.wr_send(extended);
    read = ibv_qp_ex.wr_rdma_read(extended);
    write = ibv_qp_ex.wr_rdma_write(extended);
    buffer = ibv_qp_ex.wr_set_sge(extended);
    destination = ibv_qp_ex.wr_set_ud_addr(extended);
    complete = ibv_qp_ex.wr_complete(extended);
    abort = ibv_qp_ex.wr_abort(extended);
    ibv_qp_ex.wr_flags(extended, verbs_h.IBV_SEND_SIGNALED());
  }

  /**
   * Returns how much later than generated the fields of an {@code ibv_qp_ex} are. They follow a
   * mutex, which is larger on aarch64.
   */
  public static long shift(String arch) {
    return arch.equals("aarch64") ? 8 : 0;
  }

  /**
   * Posts the requests that an action adds. Returns 0, or an error if none of them was posted. If
   * the action throws, none is posted either.
   */
  int post(Consumer<SrdRequests> action) {
    call(start);
    try {
      action.accept(this);
    } catch (RuntimeException | Error e) {
      call(abort);
      throw e;
    }
    try {
      return (int) COMPLETE.invokeExact(complete, qp);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** Adds a send. */
  public void send(long id) {
    NativeMemory.putLong(fields, ID, id);
    call(send);
  }

  /** Adds a read or a write, which the adapter must have. */
  public void transfer(long id, boolean writes, int remoteKey, long remoteAddress) {
    NativeMemory.putLong(fields, ID, id);
    MemorySegment function = writes ? write : read;
    try {
      REMOTE.invokeExact(function, qp, remoteKey, remoteAddress);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** Gives the request its one buffer. */
  public void buffer(int key, long address, int length) {
    try {
      BUFFER.invokeExact(buffer, qp, key, address, length);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** Gives the request its destination. */
  public void to(long addressHandle, int pair, int queueKey) {
    try {
      DESTINATION.invokeExact(destination, qp, addressHandle, pair, queueKey);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  private void call(MemorySegment function) {
    try {
      PLAIN.invokeExact(function, qp);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  private static MethodHandle link(FunctionDescriptor descriptor) {
    return Linker.nativeLinker().downcallHandle(descriptor, Linker.Option.critical(false));
  }
}
