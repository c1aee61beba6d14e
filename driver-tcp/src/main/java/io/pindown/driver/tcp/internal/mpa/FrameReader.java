package io.pindown.driver.tcp.internal.mpa;

import io.pindown.driver.tcp.internal.mpa.StagingBuffers.Staging;
import io.pindown.driver.tcp.internal.rdmap.Fault;
import io.pindown.driver.tcp.internal.rdmap.RdmapStream;
import io.pindown.ffi.internal.socket.ByteStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Finds the frames in the bytes of a socket, however TCP has cut them, and passes them on. */
public final class FrameReader {
  /** How much of a long message may take the detour through the staging buffer. */
  private static final int FIRST_READ = 16 << 10;

  /** So many reads, and it is the turn of other connections. */
  private static final int MAX_READS = 32;

  private static final int TAGGED_START = Frames.PREFIX + 14;
  private static final int UNTAGGED_START = Frames.PREFIX + 18;

  private final ByteStream bytes;
  private final RdmapStream stream;
  private final StagingBuffers lender;
  private final boolean crc;
  private final boolean direct;

  /** The bytes that have arrived and are not yet passed on, up to its position. */
  private @Nullable Staging staging;

  // Of a frame that was passed on before its end: the bytes after its payload, and before it.
  private int trailer;
  private int lead;

  public FrameReader(ByteStream bytes, boolean crc, RdmapStream stream, StagingBuffers lender) {
    this.bytes = bytes;
    this.stream = stream;
    this.lender = lender;
    this.crc = crc;
    direct = !crc && !bytes.isEncrypted();
  }

  /**
   * Passes on what has arrived, or drops it if the stream takes no more.
   *
   * @return whether anything had arrived
   * @throws EOFException at the end of the peer's bytes
   */
  public boolean read() throws IOException {
    Staging held = staging == null ? lender.take() : staging;
    staging = held;
    boolean found = false;
    try {
      for (int reads = 0; reads < MAX_READS; reads++) {
        long count = readOnce(held.buffer());
        boolean full = !held.buffer().hasRemaining();
        if (count < 0) {
          throw new EOFException();
        }
        if (count > 0) {
          found = true;
          parse(held);
        }
        // After a fault, the terminate message must leave before we come to the peer's end.
        if (!stream.isOpen() || count == 0 || (!full && !bytes.hasBufferedInput())) {
          break;
        }
      }
      return found;
    } finally {
      if (held.buffer().position() == 0) {
        close();
      }
    }
  }

  private long readOnce(ByteBuffer buffer) throws IOException {
    if (direct && stream.missing() > 0) {
      // The next frame is probably of the same kind, so this stops right before its payload.
      return stream.place(bytes.channel, buffer.limit(trailer + lead));
    }
    return bytes.read(buffer.limit(direct ? buffer.position() + FIRST_READ : buffer.capacity()));
  }

  private void parse(Staging held) {
    ByteBuffer buffer = held.buffer();
    int end = buffer.position();
    int at = 0;
    while (at < end && stream.isOpen()) {
      int taken = take(held, at, end - at);
      if (taken == 0) {
        buffer.limit(end).position(at).compact();
        return;
      }
      at += taken;
    }
    buffer.clear();
  }

  /** Passes on what it can of the bytes at this place, and returns how many. */
  private int take(Staging held, int at, int available) {
    if (stream.missing() > 0) {
      int count = Math.min(available, stream.missing());
      stream.place(held.segment(), at, count);
      return count;
    }
    if (trailer > 0) {
      int count = Math.min(available, trailer);
      trailer -= count;
      return count;
    }
    if (available < Frames.PREFIX) {
      return 0;
    }
    ByteBuffer buffer = held.buffer();
    int length = buffer.getChar(at);
    int frame = Frames.length(length);
    if (available >= frame) {
      int crcAt = at + frame - Frames.CRC;
      if (crc && Frames.crc(buffer, at, crcAt) != buffer.getInt(crcAt)) {
        stream.refuse(Fault.BAD_CRC);
      } else {
        stream.receive(held.segment(), at + Frames.PREFIX, length, length);
      }
      return frame;
    }
    if (crc || length <= RdmapStream.SHORT_SEGMENT || available == Frames.PREFIX) {
      return 0;
    }
    lead = buffer.get(at + Frames.PREFIX) < 0 ? TAGGED_START : UNTAGGED_START;
    if (available < lead) {
      return 0;
    }
    int present = Math.min(length, available - Frames.PREFIX);
    trailer = frame - Frames.PREFIX - length;
    stream.receive(held.segment(), at + Frames.PREFIX, length, present);
    return Frames.PREFIX + present;
  }

  public boolean isMidFrame() {
    return staging != null || trailer > 0;
  }

  public void close() {
    Staging held = staging;
    if (held != null) {
      staging = null;
      lender.giveBack(held);
    }
  }
}
