package io.pindown.driver.sim.internal;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.driver.sim.Faults;
import io.pindown.spi.DeviceOptions;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** What goes wrong on one device: a test's hook, and the faults that options ask for. */
public final class FaultPlan implements Faults {
  private static final long MAX_DELAY_MICROS = 60_000_000;

  private final @Nullable Faults hook;
  private final Countdown register;
  private final Countdown deregister;
  private final Countdown transfer;
  private final Countdown corrupt;
  private final Duration delay;

  /** Reads the fault options. */
  public FaultPlan(DeviceOptions options, Optional<Faults> hook) {
    this.hook = hook.orElse(null);
    register = new Countdown(options, "failRegister");
    deregister = new Countdown(options, "failDeregister");
    transfer = new Countdown(options, "failTransfer");
    corrupt = new Countdown(options, "corruptTransfer");
    delay = Duration.of(options.number("delayMicros", 0, 0, MAX_DELAY_MICROS), ChronoUnit.MICROS);
  }

  @Override
  public void at(Step step) {
    if (hook != null) {
      hook.at(step);
    }
    switch (step) {
      case MAP -> register.failIfDue();
      case DEREGISTER -> deregister.failIfDue();
      case TRANSFER -> transfer.failIfDue();
      case PIN, PUBLISH -> {}
    }
  }

  /** Returns whether the transfer that starts now gets a wrong bit. */
  boolean corrupts() {
    return corrupt.isDue();
  }

  /** Returns whether transfers need a thread of their own, because they may wait or call a test. */
  boolean mayBlockTransfers() {
    return hook != null || !delay.isZero();
  }

  /** Returns how long each transfer waits. */
  Duration delay() {
    return delay;
  }

  /** Comes due once, at the call that an option names. */
  private static final class Countdown {
    private final String option;
    private final long due;
    private final AtomicLong calls = new AtomicLong();

    Countdown(DeviceOptions options, String option) {
      this.option = option;
      due = options.number(option, 0, 0, Long.MAX_VALUE);
    }

    boolean isDue() {
      return due != 0 && calls.incrementAndGet() == due;
    }

    void failIfDue() {
      if (isDue()) {
        throw new PindownException(
            Reason.DEVICE_ERROR,
            "The simulator injected a fault, as the option %s=%d asks.".formatted(option, due));
      }
    }
  }
}
