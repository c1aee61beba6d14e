package io.pindown.driver.sim;

import io.pindown.spi.Work;
import io.pindown.spi.Work.Opcode;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;

/**
 * A copy of a {@link Work}, which is itself valid only while it is being posted.
 *
 * @param remote the peer's bytes that a read, a write or an atomic operation names
 */
record PostedWork(
    long id,
    Opcode opcode,
    List<Buffer> buffers,
    Buffer remote,
    long operand,
    long expected,
    OptionalInt immediate) {

  /** Bytes as a key knows them. */
  record Buffer(long key, long iova, long length) {
    Buffer after(long bytes) {
      return new Buffer(key, iova + bytes, length - bytes);
    }

    @Override
    public String toString() {
      return "%d bytes at 0x%x".formatted(length, iova);
    }
  }

  static PostedWork copyOf(Work work) {
    List<Buffer> buffers = new ArrayList<>(work.buffers());
    for (int i = 0; i < work.buffers(); i++) {
      buffers.add(new Buffer(work.key(i), work.address(i), work.length(i)));
    }
    Buffer remote = new Buffer(work.remoteKey(), work.remoteAddress(), work.length());
    OptionalInt data = work.hasImmediate() ? OptionalInt.of(work.immediate()) : OptionalInt.empty();
    return new PostedWork(
        work.id(), work.opcode(), buffers, remote, work.operand(), work.expected(), data);
  }

  long length() {
    return remote.length;
  }

  /** Returns whether this ends one of the peer's receives, and so must wait until there is one. */
  boolean needsReceive() {
    return opcode == Opcode.SEND || (opcode == Opcode.WRITE && immediate.isPresent());
  }
}
