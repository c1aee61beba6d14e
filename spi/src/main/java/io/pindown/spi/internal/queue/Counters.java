package io.pindown.spi.internal.queue;

import io.pindown.EndpointStats;

/** What one connection has done. An operation counts when its owner takes it. */
final class Counters {
  private long reads;
  private long writes;
  private long sends;
  private long receives;
  private long atomics;
  private long bytesIn;
  private long bytesOut;
  private long failures;

  /** The operations that used up a receive of the peer's. */
  long messagesOut;

  void count(Operation operation) {
    if (operation.failed) {
      failures++;
      return;
    }
    switch (operation.opcode()) {
      case READ -> {
        reads++;
        bytesIn += operation.bytes();
      }
      case RECEIVE -> {
        receives++;
        bytesIn += operation.bytes();
      }
      case WRITE -> {
        writes++;
        bytesOut += operation.bytes();
        messagesOut += operation.isMessage() ? 1 : 0;
      }
      case SEND -> {
        sends++;
        bytesOut += operation.bytes();
        messagesOut++;
      }
      default -> atomics++;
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
