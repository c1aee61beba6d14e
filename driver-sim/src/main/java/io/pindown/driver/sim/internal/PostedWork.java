package io.pindown.driver.sim.internal;

import io.pindown.spi.Work;
import io.pindown.spi.Work.Opcode;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;

/** A copy of a {@link Work}, which is itself valid only while it is being posted. */
record PostedWork(
    long id,
    Opcode opcode,
    List<Buffer> buffers,
    long length,
    long remoteAddress,
    long remoteKey,
    long operand,
    long expected,
    OptionalInt immediate) {

  /** Bytes as a key knows them. */
  record Buffer(long key, long iova, long length) {}

  static PostedWork copyOf(Work work) {
    List<Buffer> buffers = new ArrayList<>(work.buffers());
    for (int i = 0; i < work.buffers(); i++) {
      buffers.add(new Buffer(work.key(i), work.address(i), work.length(i)));
    }
    return new PostedWork(
        work.id(),
        work.opcode(),
        buffers,
        work.length(),
        work.remoteAddress(),
        work.remoteKey(),
        work.operand(),
        work.expected(),
        work.hasImmediate() ? OptionalInt.of(work.immediate()) : OptionalInt.empty());
  }

  /** Returns whether this ends one of the peer's receives, and so must wait until there is one. */
  boolean needsReceive() {
    return opcode == Opcode.SEND || (opcode == Opcode.WRITE && immediate.isPresent());
  }

  /** Returns the peer's bytes that a read, a write or an atomic operation names. */
  Buffer remote() {
    return new Buffer(remoteKey, remoteAddress, length);
  }
}
