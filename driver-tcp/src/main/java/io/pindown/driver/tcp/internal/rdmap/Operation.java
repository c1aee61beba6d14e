package io.pindown.driver.tcp.internal.rdmap;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.Work;
import io.pindown.spi.Work.Opcode;

/** A copy of our posted work, or the answer that we owe to a request of the peer. It is reused. */
final class Operation extends Buffers {
  Opcode opcode = Opcode.PROBE;
  long id;
  int stag;
  long remoteAddress;
  long operand;
  long expected;
  boolean hasImmediate;
  int immediate;

  /** Whether a receive's message has ended the key {@link #stag}. */
  boolean invalidated;

  /** The message number of a request. */
  int number;

  /** The work is done once the peer has placed this many messages. */
  long doneAt;

  void copy(Work work, Keys keys) {
    for (int i = 0; i < work.buffers(); i++) {
      Key key = keys.findLocal(work.key(i));
      if (key == null || !key.contains(work.address(i) - key.localAddress, work.length(i))) {
        throw new PindownException(
            Reason.ACCESS_DENIED, "A local buffer is not registered in this domain.");
      }
      add(key, work.address(i) - key.localAddress, work.length(i));
    }

    id = work.id();
    // No key is 0, so the peer refuses one that is too long for the wire.
    stag = work.remoteKey() >>> Integer.SIZE == 0 ? (int) work.remoteKey() : 0;
    remoteAddress = work.remoteAddress();
    operand = work.operand();
    expected = work.expected();
    hasImmediate = work.hasImmediate();
    immediate = work.immediate();
    if (opcode == Opcode.PROBE || (opcode == Opcode.WRITE && length == 0 && !hasImmediate)) {
      opcode = Opcode.READ;
      // An empty read's key is not checked, but some adapters refuse 0.
      stag = 1;
      remoteAddress = 0;
    }
  }

  boolean isAtomic() {
    return opcode == Opcode.FETCH_AND_ADD || opcode == Opcode.COMPARE_AND_SWAP;
  }

  boolean getsAnswer() {
    return opcode == Opcode.READ || isAtomic();
  }

  boolean takesReceive() {
    return opcode == Opcode.SEND || (opcode == Opcode.WRITE && hasImmediate);
  }

  boolean isShortSend() {
    return opcode == Opcode.SEND && length <= Wire.SHORT_MESSAGE;
  }
}
