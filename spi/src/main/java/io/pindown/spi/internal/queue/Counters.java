package io.pindown.spi.internal.queue;

import io.pindown.EndpointStats;
import io.pindown.spi.Work.Opcode;

/** What one connection has done. An operation counts when its owner takes it. */
@SuppressWarnings("EnumOrdinal")
final class Counters {
  /** For each opcode in turn, the operations that succeeded and their bytes. */
  private final long[] succeeded = new long[2 * Opcode.values().length];

  private long writesWithImmediate;
  private long failures;

  void count(Operation operation) {
    if (operation.failed) {
      failures++;
      return;
    }
    int at = 2 * operation.opcodeIndex();
    succeeded[at + 1] += operation.bytes();
    succeeded[at]++;
    if (operation.is(Opcode.WRITE) && operation.isMessage()) {
      writesWithImmediate++;
    }
  }

  private long operations(Opcode opcode) {
    return succeeded[2 * opcode.ordinal()];
  }

  private long bytes(Opcode opcode) {
    return succeeded[2 * opcode.ordinal() + 1];
  }

  /** Returns the operations that used up a receive of the peer's. */
  long messagesOut() {
    return operations(Opcode.SEND) + writesWithImmediate;
  }

  EndpointStats snapshot(long inFlight) {
    return new Stats(
        operations(Opcode.READ),
        operations(Opcode.WRITE),
        operations(Opcode.SEND),
        operations(Opcode.RECEIVE),
        operations(Opcode.FETCH_AND_ADD) + operations(Opcode.COMPARE_AND_SWAP),
        bytes(Opcode.READ) + bytes(Opcode.RECEIVE),
        bytes(Opcode.WRITE) + bytes(Opcode.SEND),
        failures,
        inFlight);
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
