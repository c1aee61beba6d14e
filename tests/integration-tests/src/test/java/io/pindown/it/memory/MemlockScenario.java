package io.pindown.it.memory;

import static io.pindown.Access.LOCAL_WRITE;
import static io.pindown.it.memory.Loopback.refused;
import static io.pindown.it.memory.Pages.P;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Capabilities.Pinning;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.ffi.internal.os.Memlock;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** An unprivileged process with a memlock limit of 64 KiB. */
final class MemlockScenario {
  private MemlockScenario() {}

  static void assertHoldsOn(String device) {
    String output =
        Command.run(ChildJvm.unprivileged(64 << 10, ChildJvm.of(MemlockScenario.class, device)))
            .succeeded();
    assertThat(output)
        .contains(
            "Cannot register 1 MiB at 0x", "is 64 KiB", "has 8 KiB pinned", "asks for 1 MiB more")
        .contains("ulimit -l", "LimitMEMLOCK=infinity", "--ulimit memlock=-1:-1")
        .doesNotContain("ENOMEM");
  }

  public static void main(String[] arguments) {
    try (Loopback loop = new Loopback(arguments[0], "fork=legacy");
        Arena arena = Arena.ofShared();
        RegionCache cache = loop.domain.newCache()) {
      assertThat(loop.device.capabilities().pinning())
          .as(loop.device.toString())
          .isEqualTo(Pinning.KERNEL);
      MemorySegment large = Pages.map(arena, 1 << 20);
      long before = Memlock.current().pinned();

      for (long offset = 0; offset < large.byteSize(); offset += 4 * P) {
        cache.acquire(large.asSlice(offset, 2 * P), LOCAL_WRITE).close();
      }
      assertThat(cache.stats().evictions()).as("evictions that made room").isPositive();

      try (Region _ = loop.register(large.asSlice(0, 8192), LOCAL_WRITE)) {
        System.out.println(refused(Reason.MEMLOCK_LIMIT, () -> loop.register(large, LOCAL_WRITE)));
        assertThat(loop.domain.stats().registrations()).as("after evicting").isOne();
        assertThat(Memlock.current().pinned()).isEqualTo(before + 8192);
        assertThat(Pages.flags(large.asSlice(8192))).doesNotContain("#");
      }
    }
  }
}
