package io.pindown.messaging;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.Region;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** What a {@link Handler} is given. Its bytes can be asked for until the handler returns. */
public final class Message {
  private final Session session;
  private final byte[] small;
  private final @Nullable Region large;

  Message(Session session, byte[] small, @Nullable Region large) {
    this.session = session;
    this.small = small;
    this.large = large;
  }

  /** Returns the session that it came on, which may be kept. */
  public Session session() {
    return session;
  }

  /** Returns a copy of the bytes, which may be kept. */
  public byte[] bytes() {
    return segment().toArray(JAVA_BYTE);
  }

  /**
   * Returns the bytes where they arrived, with no copy. The handler may return them as its reply,
   * but must not keep them: the memory then serves another message.
   */
  public MemorySegment segment() {
    return large == null ? MemorySegment.ofArray(small) : large.segment();
  }
}
