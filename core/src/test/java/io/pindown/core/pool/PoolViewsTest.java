package io.pindown.core.pool;

import static io.pindown.core.pool.PoolRig.MIB;
import static io.pindown.core.pool.PoolRig.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionPool;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;

class PoolViewsTest {
  @Test
  void aReadOnlyViewStaysReadOnly() {
    try (PoolRig rig = new PoolRig("sim?pinning=none");
        RegionPool pool = rig.pool(MIB);
        Region buffer = pool.allocate(100);
        Region view = pool.regionOf(buffer.segment().asReadOnly());
        Region retained = view.retain()) {
      assertThat(retained.segment().isReadOnly()).isTrue();
      assertFails(Reason.READ_ONLY, () -> rig.near.receive(view));
    }
  }

  @Test
  void aBufferCanBeConsumedBySlicingTheRestAgainAndAgain() {
    try (PoolRig rig = new PoolRig("sim?pinning=none");
        RegionPool pool = rig.pool(MIB);
        Region buffer = pool.allocate(MIB / 4)) {
      Region rest = buffer;
      while (rest.length() > 1) {
        rest = rest.slice(1, rest.length() - 1);
      }
      assertThat(rest.address()).isEqualTo(buffer.address() + MIB / 4 - 1);
    }
  }

  @Test
  void aBufferIsNotHandedOnWhileARegistrationOfItsOwnOpensIt() {
    try (PoolRig rig = new PoolRig("sim?pinning=none");
        RegionPool pool = rig.pool(4096)) {
      Region buffer = pool.allocate(4096);
      MemorySegment bytes = buffer.segment();
      Region exact = rig.domain.register(bytes.asSlice(8, 64), Access.REMOTE_READ);
      buffer.close();
      assertThat(pool.tryAllocate(4096)).isEmpty();

      exact.close();
      assertFails(Reason.INVALID_ARGUMENT, () -> rig.domain.register(bytes, Access.REMOTE_READ));
      pool.allocate(4096).close();
      assertThat(rig.domain.stats().registrations()).isOne();
    }
  }

  @Test
  void aRegistrationThatFailsOrOutlivesThePoolHoldsNothing() {
    try (PoolRig rig = new PoolRig("sim?pinning=none&failRegister=2")) {
      RegionPool pool = rig.pool(4096);
      try (Region buffer = pool.allocate(4096)) {
        assertFails(
            Reason.DEVICE_ERROR, () -> rig.domain.register(buffer.segment(), Access.REMOTE_READ));
      }
      try (Region buffer = pool.allocate(4096);
          Region exact = rig.domain.register(buffer.segment(), Access.REMOTE_READ)) {
        pool.close();
        assertThat(exact.isAlive()).isFalse();
        assertThat(rig.domain.stats().registrations()).isZero();
      }
    }
  }
}
