package io.pindown.driver.tcp.internal.mpa;

import io.pindown.PindownException.Reason;
import io.pindown.driver.tcp.internal.mpa.StagingBuffers.Staging;
import io.pindown.driver.tcp.internal.rdmap.Buffers;
import io.pindown.driver.tcp.internal.rdmap.Key;
import io.pindown.driver.tcp.internal.rdmap.RdmapStream;
import io.pindown.ffi.internal.socket.ByteStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Gathers a batch of frames, and writes it with one system call. It takes no more until the socket
 * has taken the whole batch.
 */
public final class FrameWriter {
  /** Up to this length a copy costs less than another element of a gathering write. */
  private static final int MAX_COPIED = 2048;

  /** Enough for 1 MiB in the longest frames. */
  private static final int MAX_PARTS = 44;

  private final ByteStream bytes;
  private final RdmapStream stream;
  private final StagingBuffers lender;
  private final boolean crc;
  private final boolean direct;
  private final boolean oneFrameEach;

  // The batch: ranges of the staging buffer and of users' memory, with the keys of the latter.
  private final ByteBuffer[] parts = new ByteBuffer[MAX_PARTS];
  private final @Nullable Key[] guards = new Key[MAX_PARTS];
  private int first;
  private int count;
  private @Nullable Staging staging;

  /** Where the staged bytes begin that are not yet a part. */
  private int mark;

  private boolean writing;
  private long written;

  /**
   * Writes for one stream.
   *
   * @param oneFrameEach whether to start a TCP segment with each frame, as far as a socket can
   */
  public FrameWriter(
      ByteStream bytes,
      boolean crc,
      boolean oneFrameEach,
      RdmapStream stream,
      StagingBuffers lender) {
    this.stream = stream;
    this.bytes = bytes;
    this.lender = lender;
    this.oneFrameEach = oneFrameEach;
    this.crc = crc;
    direct = !crc && !bytes.isEncrypted();
  }

  /** Returns whether the batch can take any frame. */
  public boolean hasRoom() {
    return staging == null
        || (!writing
            && !oneFrameEach
            && staging.buffer().remaining() >= Frames.length(Frames.MAX_SEGMENT)
            && count + Buffers.MAX + 2 <= MAX_PARTS);
  }

  /** Adds a frame around one segment. If copying the payload throws, the batch is unchanged. */
  public void add(ByteBuffer header, Buffers payload, int length) {
    Staging held = staging == null ? lender.take() : staging;
    ByteBuffer buffer = held.buffer();
    int start = buffer.position();
    int segment = header.remaining() + length;
    boolean copied = !direct || length <= MAX_COPIED;
    if (copied && length > 0) {
      payload.copyTo(held.segment(), start + Frames.PREFIX + header.remaining(), length);
    }
    staging = held;
    buffer.putChar((char) segment).put(header);
    if (copied) {
      buffer.position(buffer.position() + length);
    } else {
      endStagedPart(buffer);
      for (int left = length; left > 0; ) {
        ByteBuffer view = payload.view(left);
        guards[count] = payload.guard();
        parts[count++] = view;
        payload.skip(view.remaining());
        left -= view.remaining();
      }
    }
    int padding = -(Frames.PREFIX + segment) & 3;
    buffer.putInt(buffer.position(), 0).position(buffer.position() + padding);
    buffer.putInt(crc ? Frames.crc(buffer, start, buffer.position()) : 0);
  }

  private void endStagedPart(ByteBuffer buffer) {
    parts[count++] = buffer.slice(mark, buffer.position() - mark);
    mark = buffer.position();
  }

  /** Returns how many bytes the socket has taken, ever. */
  public long written() {
    return written;
  }

  /** Writes what the socket takes, and returns whether that was all. */
  public boolean flush() throws IOException {
    if (staging == null) {
      return true;
    }
    ByteBuffer buffer = staging.buffer();
    if (!writing) {
      if (count > 0) {
        endStagedPart(buffer);
      }
      buffer.flip();
      writing = true;
    }
    boolean drained = count == 0 ? writeStaged(buffer) : writeParts();
    if (drained) {
      close();
      stream.drained();
    }
    return drained;
  }

  private boolean writeStaged(ByteBuffer buffer) throws IOException {
    int start = buffer.position();
    boolean drained = bytes.write(buffer);
    written += buffer.position() - start;
    return drained;
  }

  private boolean writeParts() throws IOException {
    while (!parts[first].hasRemaining()) {
      first++;
    }
    int acquired = first;
    try {
      for (; acquired < count; acquired++) {
        Key guard = guards[acquired];
        if (guard != null && !guard.acquire()) {
          // The frame cannot be finished, so not even a terminate message can follow.
          stream.end(
              Reason.CONNECTION_LOST,
              "a region was closed while the peer was in the middle of reading it");
          return false;
        }
      }
      written += bytes.channel.write(parts, first, count - first);
      return !parts[count - 1].hasRemaining();
    } finally {
      for (int i = first; i < acquired; i++) {
        Key guard = guards[i];
        if (guard != null) {
          guard.release();
        }
      }
    }
  }

  /** Drops the batch. */
  public void close() {
    Arrays.fill(parts, 0, count, null);
    Arrays.fill(guards, 0, count, null);
    first = 0;
    count = 0;
    mark = 0;
    writing = false;
    Staging held = staging;
    if (held != null) {
      staging = null;
      lender.giveBack(held);
    }
  }
}
