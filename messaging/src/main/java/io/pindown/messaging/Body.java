package io.pindown.messaging;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.Access;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A message that is ready to send: a copy of a small one, or the key of a large one.
 *
 * @param inPlace whether the peer reads the application's own memory
 */
@SuppressWarnings("ArrayRecordComponent") // bodies are never compared
record Body(byte[] payload, @Nullable Region lent, boolean inPlace) {
  /** No segment is confined to this thread, so it tells whether a segment is confined to any. */
  private static final Thread NO_OWNER = Thread.ofVirtual().unstarted(() -> {});

  /** Makes bytes ready to send, on any thread. They are copied unless they can be read in place. */
  static Body of(MemorySegment bytes, DomainQueue queue) {
    if (!bytes.scope().isAlive()) {
      throw new PindownException(Reason.ARENA_CLOSED, "The arena of the message is closed.");
    }
    if (bytes.byteSize() <= Frame.MAX_INLINE) {
      return new Body(bytes.toArray(JAVA_BYTE), null, false);
    }
    if (bytes.isNative() && bytes.isAccessibleBy(NO_OWNER)) {
      try (Region own = queue.cache.acquire(bytes, Access.REMOTE_READ)) {
        return new Body(own.remote().toBytes(), own.retain(), true);
      } catch (PindownException e) {
        if (e.reason() != Reason.UNPINNABLE) {
          throw e;
        }
      }
    }
    try (Region copy = queue.outbound.allocate(bytes.byteSize())) {
      copy.segment().copyFrom(bytes);
      return new Body(copy.remote().toBytes(), copy.retain(), false);
    }
  }

  Frame frame(Frame.Type type, long id) {
    return new Frame(type, lent != null, id, payload);
  }

  void close() {
    if (lent != null) {
      lent.close();
    }
  }
}
