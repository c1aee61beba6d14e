package io.pindown.driver.sim;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.driver.sim.Faults.Step;
import io.pindown.spi.DeviceOptions;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;

/** What goes wrong on one device: a test's hook, and the faults that options ask for. */
final class FaultPlan {
  private static final long MAX_DELAY_MICROS = 60_000_000;

  /** How long each transfer waits. */
  final long delayNanos;

  /** Due for the transfer that gets a wrong bit. */
  final Countdown corrupt;

  private final Optional<Faults> hook;
  private final Map<Step, Countdown> failures = new EnumMap<>(Step.class);

  FaultPlan(DeviceOptions options, Optional<Faults> hook) {
    this.hook = hook;
    failures.put(Step.MAP, new Countdown(options, "failRegister"));
    failures.put(Step.DEREGISTER, new Countdown(options, "failDeregister"));
    failures.put(Step.TRANSFER, new Countdown(options, "failTransfer"));
    corrupt = new Countdown(options, "corruptTransfer");
    delayNanos = 1000 * options.number("delayMicros", 0, 0, MAX_DELAY_MICROS);
  }

  void at(Step step) {
    if (hook.isPresent()) {
      hook.get().at(step);
    }
    Countdown failure = failures.get(step);
    if (failure != null && failure.isDue()) {
      throw new PindownException(
          Reason.DEVICE_ERROR,
          "The simulator injected a fault, as the option %s=%d asks."
              .formatted(failure.option, failure.due));
    }
  }

  /** Returns whether transfers need a thread of their own, because they may wait or call a test. */
  boolean mayBlockTransfers() {
    return hook.isPresent() || delayNanos > 0;
  }

  /** Comes due once, at the call that an option names. */
  record Countdown(String option, long due, AtomicLong calls) {
    Countdown(DeviceOptions options, String option) {
      this(option, options.number(option, 0, 0, Long.MAX_VALUE), new AtomicLong());
    }

    boolean isDue() {
      return due != 0 && calls.incrementAndGet() == due;
    }
  }
}
