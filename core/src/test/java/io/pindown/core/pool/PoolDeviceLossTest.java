package io.pindown.core.pool;

import static io.pindown.core.pool.PoolRig.ALL;
import static io.pindown.core.pool.PoolRig.MIB;
import static io.pindown.core.pool.PoolRig.NO_WAIT;
import static io.pindown.core.pool.PoolRig.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.driver.sim.DeviceControl;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

/** A pool whose device is reset or removed. */
class PoolDeviceLossTest {
  private final DeviceControl control = new DeviceControl();

  @Test
  void emptySlabsAreFreedAtOnceAndTheRestAtTheClose() {
    try (PoolRig rig = new PoolRig("sim?pinning=none&" + control.option())) {
      RegionPool pool = rig.domain.newPool(ALL, NO_WAIT.withIdleTimeout(Duration.ofDays(1)));
      MemorySegment inUse = pool.allocate(2 * MIB).segment();
      MemorySegment idle;
      try (Region buffer = pool.allocate(100)) {
        idle = buffer.segment();
      }

      control.loseDevice();

      eventually(() -> !idle.scope().isAlive());
      assertThatThrownBy(() -> pool.allocate(100)).hasMessageContaining("reset or removed");
      inUse.fill((byte) 1);
      pool.close();
      assertThat(inUse.scope().isAlive()).isFalse();
      assertThat(rig.domain.stats().pinnedBytes()).isZero();
    }
  }

  @Test
  void aWaiterIsTold() {
    try (PoolRig rig = new PoolRig("sim?pinning=none&" + control.option())) {
      RegionPool pool = rig.pool(MIB);
      pool.allocate(MIB);
      FutureTask<Region> waiter = new FutureTask<>(() -> pool.allocate(8, PoolRig.WAIT));
      Thread thread = Thread.ofVirtual().start(waiter);
      eventually(() -> thread.getState() == Thread.State.TIMED_WAITING);

      control.loseDevice();

      assertThatThrownBy(waiter::get).hasMessageContaining("reset or removed");
    }
  }

  @Test
  void aSlabThatCouldNotBeDeregisteredIsFreedOnceTheDeviceIsKnownToBeGone() {
    try (PoolRig rig = new PoolRig("sim?pinning=none&failDeregister=1&" + control.option())) {
      RegionPool pool = rig.pool(MIB);
      MemorySegment stuck;
      try (Region buffer = pool.allocate(100)) {
        stuck = buffer.segment();
      }
      pool.trim();
      assertThat(stuck.scope().isAlive()).isTrue();

      control.loseDevice();

      eventually(() -> !stuck.scope().isAlive());
    }
  }
}
