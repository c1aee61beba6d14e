package io.pindown.driver.efa.internal.srd;

import io.pindown.spi.Work;

/** The end of a write with immediate data, for the protocol, once the adapter has done the rest. */
record Immediate(long id, int immediate) implements Work {
  @Override
  public Opcode opcode() {
    return Opcode.WRITE;
  }

  @Override
  public boolean hasImmediate() {
    return true;
  }

  @Override
  public int buffers() {
    return 0;
  }

  @Override
  public long address(int buffer) {
    return 0;
  }

  @Override
  public long length(int buffer) {
    return 0;
  }

  @Override
  public long length() {
    return 0;
  }

  @Override
  public long key(int buffer) {
    return 0;
  }

  @Override
  public boolean mayInline() {
    return false;
  }

  @Override
  public long remoteAddress() {
    return 0;
  }

  @Override
  public long remoteKey() {
    return 0;
  }

  @Override
  public long operand() {
    return 0;
  }

  @Override
  public long expected() {
    return 0;
  }

  @Override
  public boolean fenced() {
    return false;
  }
}
