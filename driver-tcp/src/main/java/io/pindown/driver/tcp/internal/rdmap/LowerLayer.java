package io.pindown.driver.tcp.internal.rdmap;

import java.nio.ByteBuffer;

/** What carries the DDP segments of one stream, reliably and in order: MPA, or EFA's datagrams. */
public interface LowerLayer {
  /** Returns whether {@link #send} can take a segment of the greatest length now. */
  boolean hasRoom();

  /**
   * Takes one segment: the remaining bytes of a heap buffer, which is reused afterwards, and then
   * the next {@code length} bytes of the payload. If reading the payload throws, send nothing of
   * the segment and let the exception pass.
   */
  void send(ByteBuffer header, Buffers payload, int length);

  /** Asks for a call of {@link RdmapStream#transmit} soon, since a shared receive has come free. */
  void schedule();
}
