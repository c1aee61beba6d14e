package io.pindown.core.internal.queue;

import io.pindown.EndpointStats;
import io.pindown.spi.Work.Opcode;

/** What one connection has done. An operation counts when it is handed out. */
final class Counters {
  /** The operations that used up a receive of the peer's. */
  long messagesOut;

  private long reads;
  private long writes;
  private long sends;
  private long receives;
  private long atomics;
  private long bytesIn;
  private long bytesOut;
  private long failures;

  void count(Operation operation) {
    if (operation.failed) {
      failures++;
    } else if (operation.is(Opcode.READ)) {
      reads++;
      bytesIn += operation.bytes();
    } else if (operation.is(Opcode.RECEIVE)) {
      receives++;
      bytesIn += operation.bytes();
    } else if (operation.is(Opcode.SEND)) {
      sends++;
      messagesOut++;
      bytesOut += operation.bytes();
    } else if (operation.is(Opcode.WRITE)) {
      writes++;
      messagesOut += operation.isMessage() ? 1 : 0;
      bytesOut += operation.bytes();
    } else {
      atomics++;
    }
  }

  EndpointStats snapshot(long inFlight) {
    return new Stats(
        reads, writes, sends, receives, atomics, bytesIn, bytesOut, failures, inFlight);
  }

  private record Stats(
      long reads,
      long writes,
      long sends,
      long receives,
      long atomics,
      long bytesIn,
      long bytesOut,
      long failures,
      long inFlight)
      implements EndpointStats {}
}
