package io.pindown.driver.sim.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.driver.sim.internal.PostedWork.Buffer;
import io.pindown.ffi.internal.os.KernelPins;
import io.pindown.spi.Work.Opcode;
import io.pindown.spi.model.EmulatedAdapter.Use;
import java.lang.foreign.MemorySegment;
import java.util.List;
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

  /**
   * Runs the work, or throws why it failed.
   *
   * @param receive the peer's receive, if the work needs one
   * @param corrupt whether to flip a bit of the first byte
   */
  static void run(
      PostedWork work,
      SimConnection from,
      SimConnection to,
      @Nullable PostedWork receive,
      boolean corrupt) {
    List<Buffer> remote = List.of(work.remote());
    Cursor source;
    Cursor target;
    switch (work.opcode()) {
      case READ -> {
        source = new Cursor(to, remote, Use.REMOTE_READ);
        target = new Cursor(from, work.buffers(), Use.LOCAL_WRITE);
      }
      case WRITE -> {
        source = new Cursor(from, work.buffers(), Use.LOCAL_READ);
        target = new Cursor(to, remote, Use.REMOTE_WRITE);
      }
      case SEND -> {
        source = new Cursor(from, work.buffers(), Use.LOCAL_READ);
        target = new Cursor(to, buffersFor(work, receive), Use.LOCAL_WRITE);
      }
      case FETCH_AND_ADD, COMPARE_AND_SWAP -> {
        MemorySegment previous = applyAtomic(work, to);
        flipIf(corrupt, previous);
        new Cursor(from, work.buffers(), Use.LOCAL_WRITE).write(previous);
        return;
      }
      default -> throw new IllegalArgumentException(work.opcode() + " moves no bytes");
    }
    copy(source, target, work.length(), corrupt);
  }

  private static List<Buffer> buffersFor(PostedWork message, @Nullable PostedWork receive) {
    if (receive == null || message.length() > receive.length()) {
      throw new PindownException(
          Reason.TOO_LARGE,
          "A message of %d bytes does not fit its receive of %d bytes. Post larger receives."
              .formatted(message.length(), receive == null ? 0 : receive.length()));
    }
    return receive.buffers();
  }

  private static void copy(Cursor source, Cursor target, long length, boolean corrupt) {
    MemorySegment spare = SPARE_BUFFERS.poll();
    MemorySegment buffer = spare != null ? spare : MemorySegment.ofArray(new byte[BURST]);
    for (long done = 0; done < length; ) {
      long count = Math.min(BURST, Math.min(source.restOfBuffer(), target.restOfBuffer()));
      MemorySegment burst = buffer.asSlice(0, count);
      source.read(burst);
      flipIf(corrupt && done == 0, burst);
      target.write(burst);
      done += count;
    }
    var _ = SPARE_BUFFERS.offer(buffer);
  }

  /** Returns the word's old value. */
  private static MemorySegment applyAtomic(PostedWork work, SimConnection to) {
    if (work.remoteAddress() % Long.BYTES != 0) {
      throw new PindownException(
          Reason.ACCESS_DENIED,
          "The word at 0x%x is not aligned to 8 bytes.".formatted(work.remoteAddress()));
    }
    List<Buffer> word = List.of(work.remote());
    MemorySegment previous = MemorySegment.ofArray(new byte[Long.BYTES]);
    MemorySegment next = MemorySegment.ofArray(new byte[Long.BYTES]);
    synchronized (ATOMICS) {
      // The bus is held throughout, so that no other transfer falls between the load and the store.
      synchronized (to.device().bus()) {
        new Cursor(to, word, Use.REMOTE_ATOMIC).read(previous);
        long old = previous.get(JAVA_LONG_UNALIGNED, 0);
        boolean add = work.opcode() == Opcode.FETCH_AND_ADD;
        if (add || old == work.expected()) {
          next.set(JAVA_LONG_UNALIGNED, 0, add ? old + work.operand() : work.operand());
          new Cursor(to, word, Use.REMOTE_ATOMIC).write(next);
        }
      }
    }
    return previous;
  }

  private static void flipIf(boolean corrupt, MemorySegment bytes) {
    if (corrupt) {
      bytes.set(JAVA_BYTE, 0, (byte) (bytes.get(JAVA_BYTE, 0) ^ 1));
    }
  }

  /** A position in the buffers of one side of a transfer. */
  private static final class Cursor {
    private final SimConnection end;
    private final List<Buffer> buffers;
    private final Use use;
    private int index;
    private long offset;

    Cursor(SimConnection end, List<Buffer> buffers, Use use) {
      this.end = end;
      this.buffers = buffers;
      this.use = use;
    }

    long restOfBuffer() {
      return buffers.get(index).length() - offset;
    }

    void read(MemorySegment burst) {
      move(Bus.Direction.FROM_MEMORY, burst);
    }

    void write(MemorySegment burst) {
      move(Bus.Direction.TO_MEMORY, burst);
    }

    private void move(Bus.Direction direction, MemorySegment burst) {
      Buffer buffer = buffers.get(index);
      Buffer rest = new Buffer(buffer.key(), buffer.iova() + offset, restOfBuffer());
      Bus bus = end.device().bus();
      synchronized (bus) {
        end.requireUnbroken();
        bus.move(end.domain(), rest, use, direction, burst);
      }
      offset += burst.byteSize();
      if (offset == buffer.length()) {
        index++;
        offset = 0;
      }
    }
  }
}
