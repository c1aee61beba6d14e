package io.pindown.ffi.internal.os;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.ffi.internal.generated.uring.io_cqring_offsets;
import io.pindown.ffi.internal.generated.uring.io_sqring_offsets;
import io.pindown.ffi.internal.generated.uring.io_uring_cqe;
import io.pindown.ffi.internal.generated.uring.io_uring_params;
import io.pindown.ffi.internal.generated.uring.io_uring_rsrc_register;
import io.pindown.ffi.internal.generated.uring.io_uring_rsrc_update2;
import io.pindown.ffi.internal.generated.uring.io_uring_sqe;
import io.pindown.ffi.internal.generated.uring.iovec;
import io.pindown.ffi.internal.generated.uring.uring_h;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/** One io_uring with a sparse table of fixed buffers and one request at a time. Not thread-safe. */
final class IoUring implements AutoCloseable {
  /** The most fixed buffers that the kernel allows a ring. */
  static final int SLOTS = 16_384;

  private static final int EINTR = 4;
  private static final VarHandle INT = JAVA_INT.varHandle();

  private final Arena arena = Arena.ofAuto();
  private final MemorySegment params = io_uring_params.allocate(arena);
  private final MemorySegment submission = io_uring_params.sq_off(params);
  private final MemorySegment completion = io_uring_params.cq_off(params);
  private final MemorySegment update = io_uring_rsrc_update2.allocate(arena);
  private final MemorySegment buffer = iovec.allocate(arena);
  private final MemorySegment state = Downcalls.newState(arena);
  private final int fd;
  private MemorySegment queues = MemorySegment.NULL;
  private MemorySegment request = MemorySegment.NULL;

  IoUring() {
    long created = Libc.syscall(uring_h.SYS_io_uring_setup(), 1, params.address(), 0, 0, 0, 0);
    fd = check("io_uring_setup", created);
    try {
      MemorySegment table = io_uring_rsrc_register.allocate(arena);
      io_uring_rsrc_register.nr(table, SLOTS);
      io_uring_rsrc_register.flags(table, uring_h.IORING_RSRC_REGISTER_SPARSE());
      check("io_uring_register", register(uring_h.IORING_REGISTER_BUFFERS2(), table));
      // Every kernel that has sparse tables also keeps both queues in one mapping.
      long submissionEnd = io_sqring_offsets.array(submission) + JAVA_INT.byteSize();
      long completionEnd =
          io_cqring_offsets.cqes(completion)
              + io_uring_params.cq_entries(params) * io_uring_cqe.sizeof();
      queues = map(Math.max(submissionEnd, completionEnd), uring_h.IORING_OFF_SQ_RING());
      request = map(io_uring_sqe.sizeof(), uring_h.IORING_OFF_SQES());
    } catch (Throwable e) {
      close();
      throw e;
    }
    io_uring_rsrc_update2.data(update, buffer.address());
    io_uring_rsrc_update2.nr(update, 1);
  }

  /** Pins a range for writing in a slot. Address and length 0 empty the slot, which unpins. */
  void setBuffer(int slot, long address, long length) {
    // As a number, so that unpinning needs no heap.
    buffer.set(JAVA_LONG, iovec.iov_base$offset(), address);
    iovec.iov_len(buffer, length);
    io_uring_rsrc_update2.offset(update, slot);
    check("io_uring_register", register(uring_h.IORING_REGISTER_BUFFERS_UPDATE(), update));
  }

  /**
   * Copies between a file and the pages that a slot pins, whatever is mapped at their address now.
   * Returns the count, which may be short.
   */
  int copy(boolean toFile, int slot, long address, int length, int file, long offset) {
    request.fill((byte) 0);
    int opcode = toFile ? uring_h.IORING_OP_WRITE_FIXED() : uring_h.IORING_OP_READ_FIXED();
    io_uring_sqe.opcode(request, (byte) opcode);
    io_uring_sqe.fd(request, file);
    io_uring_sqe.off(request, offset);
    io_uring_sqe.addr(request, address);
    io_uring_sqe.len(request, length);
    io_uring_sqe.buf_index(request, (short) slot);
    int tail = load(io_sqring_offsets.tail(submission));
    store(io_sqring_offsets.tail(submission), tail + 1);
    int head = load(io_cqring_offsets.head(completion));
    while (load(io_cqring_offsets.tail(completion)) == head) {
      int unsubmitted = tail + 1 - load(io_sqring_offsets.head(submission));
      int flags = uring_h.IORING_ENTER_GETEVENTS();
      long result = Libc.syscall(uring_h.SYS_io_uring_enter(), fd, unsubmitted, 1, flags, 0, 0);
      if (result < 0 && result != -EINTR && load(io_sqring_offsets.head(submission)) == tail) {
        // The kernel did not take the request; left queued, it would run with the next one.
        store(io_sqring_offsets.tail(submission), tail);
        throw new IoUringException("io_uring_enter", (int) -result);
      }
    }
    int index = head & load(io_cqring_offsets.ring_mask(completion));
    int result =
        io_uring_cqe.res(
            io_uring_cqe.asSlice(queues.asSlice(io_cqring_offsets.cqes(completion)), index));
    store(io_cqring_offsets.head(completion), head + 1);
    return check(toFile ? "IORING_OP_WRITE_FIXED" : "IORING_OP_READ_FIXED", result);
  }

  @Override
  public void close() {
    // The kernel takes a closed ring down later, and would count its pins until then.
    var _ = register(uring_h.IORING_UNREGISTER_BUFFERS(), MemorySegment.NULL);
    for (MemorySegment mapping : new MemorySegment[] {queues, request}) {
      if (mapping.byteSize() > 0) {
        Libc.munmap(mapping.address(), mapping.byteSize());
      }
    }
    Libc.close(fd);
  }

  /** Returns the result, or the negated error number. */
  private long register(int opcode, MemorySegment argument) {
    long call = uring_h.SYS_io_uring_register();
    long result;
    do {
      result = Libc.syscall(state, call, fd, opcode, argument.address(), argument.byteSize(), 0, 0);
    } while (result == -EINTR);
    return result;
  }

  private MemorySegment map(long length, long offset) {
    int protection = Libc.PROT_READ | Libc.PROT_WRITE;
    return RawMemory.view(Libc.mmap(0, length, protection, Libc.MAP_SHARED, fd, offset), length);
  }

  private int load(long offset) {
    return (int) INT.getAcquire(queues, offset);
  }

  private void store(long offset, int value) {
    INT.setRelease(queues, offset, value);
  }

  private static int check(String call, long result) {
    if (result < 0) {
      throw new IoUringException(call, (int) -result);
    }
    return (int) result;
  }
}
