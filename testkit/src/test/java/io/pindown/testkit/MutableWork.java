package io.pindown.testkit;

import io.pindown.spi.Work;
import java.util.ArrayList;
import java.util.List;

/** A copy of some work, which a broken driver may alter. */
final class MutableWork implements Work {
  /** Local bytes, as their key knows them. */
  record Buffer(long address, long length, long key) {}

  final long id;
  final List<Buffer> local = new ArrayList<>();
  Opcode opcode;
  long remoteAddress;
  long remoteKey;
  long operand;
  long expected;
  boolean hasImmediate;
  int immediate;

  /** Creates work with no buffer. */
  MutableWork(long id, Opcode opcode) {
    this.id = id;
    this.opcode = opcode;
  }

  /** Copies work, except that the copy is neither inline nor fenced. */
  static MutableWork copyOf(Work work) {
    MutableWork copy = new MutableWork(work.id(), work.opcode());
    for (int i = 0; i < work.buffers(); i++) {
      copy.local.add(new Buffer(work.address(i), work.length(i), work.key(i)));
    }
    copy.remoteAddress = work.remoteAddress();
    copy.remoteKey = work.remoteKey();
    copy.operand = work.operand();
    copy.expected = work.expected();
    copy.hasImmediate = work.hasImmediate();
    copy.immediate = work.immediate();
    return copy;
  }

  @Override
  public long id() {
    return id;
  }

  @Override
  public Opcode opcode() {
    return opcode;
  }

  @Override
  public int buffers() {
    return local.size();
  }

  @Override
  public long address(int buffer) {
    return local.get(buffer).address;
  }

  @Override
  public long key(int buffer) {
    return local.get(buffer).key;
  }

  @Override
  public long length(int buffer) {
    return local.get(buffer).length;
  }

  @Override
  public long length() {
    return local.stream().mapToLong(Buffer::length).sum();
  }

  @Override
  public boolean mayInline() {
    return false;
  }

  @Override
  public long remoteAddress() {
    return remoteAddress;
  }

  @Override
  public long remoteKey() {
    return remoteKey;
  }

  @Override
  public long operand() {
    return operand;
  }

  @Override
  public long expected() {
    return expected;
  }

  @Override
  public boolean hasImmediate() {
    return hasImmediate;
  }

  @Override
  public int immediate() {
    return immediate;
  }

  @Override
  public boolean fenced() {
    return false;
  }
}
