package io.pindown.driver.sim;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.driver.sim.PostedWork.Buffer;
import io.pindown.ffi.internal.os.KernelPins;
import io.pindown.spi.Work.Opcode;
import io.pindown.spi.model.EmulatedAdapter.Use;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;
import org.jspecify.annotations.Nullable;

/**
 * Moves the bytes of one piece of work between two connections. It moves them in bursts, and checks
 * the connection and the key again for each, so a close stops a long transfer half-way.
 */
final class DmaEngine {
  private static final int BURST = KernelPins.MAX_COPY;

  /** Shared by the process, so that an idle connection keeps no buffer. */
  private static final Queue<MemorySegment> SPARE_BUFFERS = new ArrayBlockingQueue<>(4);

  /** Held for each atomic operation, since two devices may have registered the same word. */
  private static final Object ATOMICS = new Object();

  private DmaEngine() {}

  /** Runs the work, or throws why it failed. A send comes with the peer's receive. */
  static void run(
      PostedWork work, SimConnection from, SimConnection to, @Nullable PostedWork receive) {
    boolean corrupt = from.device.faults.corrupt.isDue();
    boolean sends = work.opcode() == Opcode.WRITE || work.opcode() == Opcode.SEND;
    Cursor local = new Cursor(from, sends ? Use.LOCAL_READ : Use.LOCAL_WRITE, work.buffers());
    List<Buffer> remote = List.of(work.remote());
    switch (work.opcode()) {
      case READ -> copy(new Cursor(to, Use.REMOTE_READ, remote), local, work, corrupt);
      case WRITE -> copy(local, new Cursor(to, Use.REMOTE_WRITE, remote), work, corrupt);
      case SEND -> {
        List<Buffer> inbox = buffersFor(work, Objects.requireNonNull(receive));
        copy(local, new Cursor(to, Use.LOCAL_WRITE, inbox), work, corrupt);
      }
      default -> local.move(Direction.TO_MEMORY, flipIf(corrupt, applyAtomic(work, to)));
    }
  }

  private static List<Buffer> buffersFor(PostedWork message, PostedWork receive) {
    if (message.length() > receive.length()) {
      throw new PindownException(
          Reason.TOO_LARGE,
          "A message of %d bytes does not fit its receive of %d bytes. Post larger receives."
              .formatted(message.length(), receive.length()));
    }
    return receive.buffers();
  }

  private static void copy(Cursor source, Cursor target, PostedWork work, boolean corrupt) {
    MemorySegment spare = SPARE_BUFFERS.poll();
    MemorySegment buffer = spare != null ? spare : MemorySegment.ofArray(new byte[BURST]);
    for (long done = 0, count; done < work.length(); done += count) {
      count = Math.min(BURST, Math.min(source.restOfBuffer(), target.restOfBuffer()));
      MemorySegment burst = buffer.asSlice(0, count);
      source.move(Direction.FROM_MEMORY, burst);
      target.move(Direction.TO_MEMORY, flipIf(corrupt && done == 0, burst));
    }
    var _ = SPARE_BUFFERS.offer(buffer);
  }

  /** Returns the word's old value. */
  private static MemorySegment applyAtomic(PostedWork work, SimConnection to) {
    if (work.remote().iova() % Long.BYTES != 0) {
      throw new PindownException(
          Reason.ACCESS_DENIED,
          "The word at 0x%x is not aligned to 8 bytes.".formatted(work.remote().iova()));
    }
    MemorySegment previous = MemorySegment.ofArray(new byte[Long.BYTES]);
    MemorySegment next = MemorySegment.ofArray(new byte[Long.BYTES]);
    synchronized (ATOMICS) {
      // The bus is held throughout, so that no other transfer falls between the load and the store.
      synchronized (to.device.bus) {
        to.move(work.remote(), Use.REMOTE_ATOMIC, Direction.FROM_MEMORY, previous);
        long old = previous.get(JAVA_LONG_UNALIGNED, 0);
        boolean add = work.opcode() == Opcode.FETCH_AND_ADD;
        if (add || old == work.expected()) {
          next.set(JAVA_LONG_UNALIGNED, 0, add ? old + work.operand() : work.operand());
          to.move(work.remote(), Use.REMOTE_ATOMIC, Direction.TO_MEMORY, next);
        }
      }
    }
    return previous;
  }

  private static MemorySegment flipIf(boolean corrupt, MemorySegment bytes) {
    if (corrupt) {
      bytes.set(JAVA_BYTE, 0, (byte) (bytes.get(JAVA_BYTE, 0) ^ 1));
    }
    return bytes;
  }

  /** What is left of the buffers of one side of a transfer. */
  private record Cursor(SimConnection end, Use use, Deque<Buffer> rest) {
    Cursor(SimConnection end, Use use, List<Buffer> buffers) {
      this(end, use, new ArrayDeque<>(buffers));
    }

    long restOfBuffer() {
      return rest.getFirst().length();
    }

    void move(Direction direction, MemorySegment burst) {
      Buffer buffer = rest.removeFirst();
      end.move(buffer, use, direction, burst);
      if (burst.byteSize() < buffer.length()) {
        rest.addFirst(buffer.after(burst.byteSize()));
      }
    }
  }
}
