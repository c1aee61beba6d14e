package io.pindown.driver.tcp.internal.setup;

import io.pindown.driver.tcp.internal.rdmap.Terms;
import io.pindown.ffi.internal.socket.ByteStream;

/**
 * A socket at the start of a frame in both directions, and what the two sides agreed. No message
 * number has been used. With TLS, the first frames may be buffered already.
 *
 * @param crc whether frames carry a CRC
 */
public record MpaStream(ByteStream bytes, boolean crc, Terms terms) {
  /**
   * A connection that waits for its socket. At most one method is called, once, from any thread and
   * while the connection's queue is in use. Neither may wait or take the queue's lock.
   */
  public interface Owner {
    /** Takes over the socket. */
    void established(MpaStream stream);

    /** Takes the reason why there will be none, as a clause with no last full stop. */
    void failed(String why);
  }
}
