package io.pindown.driver.tcp.internal.setup;

/**
 * A connection that waits for its socket. At most one method is called, once, from any thread and
 * while the connection's queue is in use. Neither may wait or take the queue's lock.
 */
public interface StreamOwner {
  /** Takes over the socket. */
  void established(MpaStream stream);

  /** Takes the reason why there will be none, as a clause with no last full stop. */
  void failed(String why);
}
