package io.pindown.driver.efa.internal.srd;

import org.jspecify.annotations.Nullable;

/** What the adapter is asked to do: send a datagram, or read or write one buffer. */
final class Request {
  Link link;

  /** What to send, or null for a read or a write. */
  @Nullable Datagram datagram;

  /** Where the datagram is while the adapter has it. */
  Transmitter.@Nullable Slot slot;

  boolean writes;
  int localKey;
  long localAddress;
  int length;
  int remoteKey;
  long remoteAddress;

  /** The adapter's status, once it is done. */
  int status;

  /** Work with several buffers is several requests. The first holds the fields below for all. */
  Request first = this;

  long id;
  int unfinished;
  boolean hasImmediate;
  int immediate;

  Request(Link link) {
    this.link = link;
  }
}
