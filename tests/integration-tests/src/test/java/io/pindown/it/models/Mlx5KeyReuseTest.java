package io.pindown.it.models;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegisterOptions;
import io.pindown.RemoteRegion;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** The model of a ConnectX whose kernel driver gives closed keys out again. */
class Mlx5KeyReuseTest {
  private static final String DEVICE = "sim:mlx5?pinning=none";
  private static final RegisterOptions FIXED_IOVA = RegisterOptions.defaults().withIova(1 << 20);

  @Test
  void aClosedKeyComesBackSoAnIovaThatTheUserRepeatsLetsALateWriteLand() {
    assertThat(lateWrite(DEVICE, FIXED_IOVA)).containsOnly(1);
  }

  @Test
  void byDefaultTheOldRemoteRegionStaysDead() {
    assertDenied(DEVICE, RegisterOptions.defaults());
    assertDenied(DEVICE, RegisterOptions.defaults().withFreshIova(true));
  }

  @Test
  void anOptionKeepsKeysFromComingBack() {
    assertDenied(DEVICE + "&reuseKeys=false", FIXED_IOVA);
  }

  private static void assertDenied(String device, RegisterOptions options) {
    assertThatThrownBy(() -> lateWrite(device, options))
        .isInstanceOfSatisfying(
            PindownException.class, e -> assertThat(e.reason()).isEqualTo(Reason.ACCESS_DENIED));
  }

  /** Writes ones through a closed region's key, and returns what the memory's next region holds. */
  private static byte[] lateWrite(String name, RegisterOptions options) {
    try (Arena arena = Arena.ofShared();
        Device device = Pindown.load().open(name);
        Domain domain = device.newDomain();
        Endpoint near = domain.newEndpoint();
        Endpoint far = domain.newEndpoint();
        Region ones = domain.register(arena.allocate(64).fill((byte) 1), Access.LOCAL_READ)) {
      near.connect(far.address());
      far.connect(near.address());
      MemorySegment memory = arena.allocate(64, 1 << 16);
      RemoteRegion stale;
      try (Region first = domain.register(memory, Access.REMOTE_WRITE, options)) {
        stale = first.remote();
      }
      try (Region second = domain.register(memory, Access.REMOTE_WRITE, options)) {
        var _ = second.remoteKey();
        near.write(ones, stale).await(Duration.ofSeconds(30));
        return memory.toArray(ValueLayout.JAVA_BYTE);
      }
    }
  }
}
