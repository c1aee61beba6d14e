package io.pindown.core.pool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.Endpoint;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.PoolOptions;
import io.pindown.RegionPool;
import io.pindown.core.PindownBuilder;
import io.pindown.driver.sim.Faults;
import io.pindown.driver.sim.SimulatorDriver;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** A simulated domain with two connected endpoints, and the leaks that it reported. */
final class PoolRig implements AutoCloseable {
  static final long KIB = 1 << 10;
  static final long MIB = 1 << 20;
  static final Duration WAIT = Duration.ofSeconds(30);
  static final Access ALL = Access.REMOTE_READ.and(Access.REMOTE_WRITE);
  static final PoolOptions NO_WAIT = PoolOptions.defaults().withMaxWait(Duration.ZERO);

  final List<String> leaks = new CopyOnWriteArrayList<>();
  final Device device;
  final Domain domain;
  final Endpoint near;
  final Endpoint far;

  PoolRig(String name) {
    this(name, DomainOptions.defaults(), _ -> {});
  }

  PoolRig(String name, DomainOptions options, Faults faults) {
    device =
        PindownBuilder.empty()
            .driver(new SimulatorDriver().withFaults(faults))
            .onLeak(leaks::add)
            .build()
            .open(name);
    domain = device.newDomain(options);
    near = domain.newEndpoint();
    far = domain.newEndpoint();
    near.connect(far.address());
    far.connect(near.address());
  }

  /** Returns a pool that fails at once when it is empty. */
  RegionPool pool(long maxBytes) {
    return domain.newPool(ALL, NO_WAIT.withMaxBytes(maxBytes));
  }

  static void assertFails(Reason reason, ThrowingCallable call, String... words) {
    assertThatThrownBy(call)
        .isInstanceOfSatisfying(
            PindownException.class,
            e -> assertThat(e.reason()).as(e.getMessage()).isEqualTo(reason))
        .hasMessageContainingAll(words.length == 0 ? new String[] {""} : words);
  }

  static void eventually(BooleanSupplier condition) {
    long start = System.nanoTime();
    while (!condition.getAsBoolean()) {
      assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(WAIT);
      LockSupport.parkNanos(1_000_000);
    }
  }

  @Override
  public void close() {
    device.close();
  }
}
