package io.pindown.core.internal.queue;

import io.pindown.PindownException.Reason;
import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.spi.Work.Opcode;
import java.time.temporal.ChronoUnit;

/**
 * The rule for transfers on a confined arena's memory. Such an arena frees its first allocation
 * before it runs any other close action, so no transfer can be stopped in time. As with the JDK's
 * channels, the memory therefore serves only a call that blocks its owner until the bytes have
 * moved. That rules out whatever waits for the peer's application.
 */
final class ConfinedMemory {
  private ConfinedMemory() {}

  /** Marks an operation's transfer to be awaited by its post, or throws. The queue is locked. */
  static void admit(Operation operation, AbstractRegion region, long length) {
    PostedTransfer transfer = operation.transfer;
    if (transfer == null || waitsForPeer(operation) || isBehindAMessage(transfer.endpoint.sends)) {
      throw Refusals.of(
          Reason.UNSUPPORTED,
          operation.opcode(),
          length,
          "the region is of a confined arena, which could free it under the transfer. Such memory serves only an endpoint's reads, writes and atomic operations, with no message unfinished before them. Use Arena.ofShared(), or a pool.");
    }
    if (!region.segment().isAccessibleBy(Thread.currentThread())) {
      throw Refusals.of(
          Reason.WRONG_THREAD,
          operation.opcode(),
          length,
          "the region's arena is confined to another thread. Call from that thread, or use Arena.ofShared().");
    }
    transfer.confined = true;
  }

  /** Returns or throws only when no more bytes can move. An interrupt closes the endpoint. */
  static void awaitEnd(PostedTransfer transfer) {
    try {
      transfer.awaitDone(
          ChronoUnit.FOREVER.getDuration(),
          "The transfer",
          "Its memory is a confined arena's, so the endpoint was closed.");
    } catch (Throwable e) {
      transfer.endpoint.close();
      throw e;
    }
  }

  private static boolean isBehindAMessage(OperationRing sends) {
    for (int position = sends.done; position != sends.submitted; position++) {
      if (waitsForPeer(sends.at(position))) {
        return true;
      }
    }
    return false;
  }

  private static boolean waitsForPeer(Operation operation) {
    return operation.is(Opcode.SEND)
        || operation.is(Opcode.RECEIVE)
        || operation.carriesImmediate();
  }
}
