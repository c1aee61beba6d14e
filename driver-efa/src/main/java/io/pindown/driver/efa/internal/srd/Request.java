package io.pindown.driver.efa.internal.srd;

import io.pindown.ffi.internal.efa.PacketMemory;
import io.pindown.ffi.internal.efa.SrdRequests;

/** What the adapter is asked to do: send a datagram, or read or write one buffer. */
@SuppressWarnings("NullAway.Init") // by whoever fills it in, each time that it is used
final class Request {
  Link link;
  SrdRequests.Kind kind;
  int localKey;
  long localAddress;
  int length;
  int remoteKey;
  long remoteAddress;

  /** What a send carries, and where that is while the adapter has it. */
  Datagram datagram;

  PacketMemory.Slot slot;

  /** The adapter's status, once it is done. */
  int status;

  /** Work may be several requests. The first holds the fields below for all. */
  Request first;

  long id;
  int unfinished;
  boolean hasImmediate;
  int immediate;

  boolean isSend() {
    return kind == SrdRequests.Kind.SEND;
  }
}
