package io.pindown.messaging;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.Region;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** A message that is ready to send: a copy of a small one, or the key of a large one. */
final class Body {
  private final byte[] payload;
  private final @Nullable Region lent;
  private final long lentBytes;
  private final boolean inPlace;

  private Body(byte[] payload, @Nullable Region lent, boolean inPlace) {
    this.payload = payload;
    this.lent = lent;
    this.lentBytes = lent == null ? 0 : lent.length();
    this.inPlace = inPlace;
  }

  static Body inline(MemorySegment bytes) {
    return new Body(bytes.toArray(JAVA_BYTE), null, false);
  }

  /**
   * Takes over a region for the peer to read; {@code inPlace} if it is the application's memory.
   */
  static Body lent(Region region, boolean inPlace) {
    try {
      return new Body(region.remote().toBytes(), region, inPlace);
    } catch (RuntimeException e) {
      region.close();
      throw e;
    }
  }

  Frame frame(Frame.Type type, long id) {
    return new Frame(type, lent != null, id, payload);
  }

  /** Returns how many bytes the peer has to read; 0 if they are in the frame. */
  long lentBytes() {
    return lentBytes;
  }

  boolean isInPlace() {
    return inPlace;
  }

  /** Revokes the key, if there is one. */
  void close() {
    if (lent != null) {
      lent.close();
    }
  }
}
