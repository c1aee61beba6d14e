package io.pindown.driver.tcp.internal.rdmap;

import org.jspecify.annotations.Nullable;

/** Carries a fault up to the stream, which ends with a terminate message. */
final class Violation extends RuntimeException {
  private static final long serialVersionUID = 1;

  final Fault fault;

  /** Our own work that fails by it, if any does. */
  final transient @Nullable Operation work;

  Violation(Fault fault) {
    this(fault, null);
  }

  Violation(Fault fault, @Nullable Operation work) {
    super(fault.text, null, false, false);
    this.fault = fault;
    this.work = work;
  }

  static void require(boolean holds, Fault otherwise) {
    if (!holds) {
      throw new Violation(otherwise);
    }
  }
}
