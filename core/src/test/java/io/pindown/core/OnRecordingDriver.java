package io.pindown.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.function.Executable;

/** A domain on a {@link RecordingDriver}, which every test must leave with no key. */
abstract class OnRecordingDriver {
  static final int PAGE = 4096;

  final RecordingDriver driver = new RecordingDriver();
  final Device device = driver.open();
  final Domain domain = device.newDomain();
  final Arena arena = Arena.ofShared();

  @AfterEach
  void closingTheDeviceLeavesNoKey() {
    device.close();
    assertThat(driver.live).isEmpty();
    assertThat(driver.deregisteredTwice).isFalse();
    if (arena.scope().isAlive()) {
      arena.close();
    }
  }

  /** Returns the message of a call that must fail for this reason. */
  static String refused(Reason reason, Executable call) {
    PindownException failure = assertThrows(PindownException.class, call);
    assertThat(failure.reason()).as(failure.getMessage()).isEqualTo(reason);
    return failure.getMessage();
  }

  static void eventually(BooleanSupplier condition) {
    long deadline = System.nanoTime() + Duration.ofSeconds(30).toNanos();
    while (!condition.getAsBoolean()) {
      assertThat(deadline - System.nanoTime()).as("time left to wait").isPositive();
      LockSupport.parkNanos(2_000_000);
    }
  }

  static void collectUntil(BooleanSupplier condition) {
    eventually(() -> {
      System.gc();
      return condition.getAsBoolean();
    });
  }
}
