package io.pindown.it.verbs;

import static io.pindown.it.verbs.Link.READ_WRITE;
import static io.pindown.it.verbs.Link.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.RegisterOptions;
import io.pindown.RemoteRegion;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.it.memory.KeyModel;
import io.pindown.spi.ErrnoException;
import io.pindown.testsupport.FakeDevice;
import io.pindown.testsupport.FakeDevice.Profile;
import io.pindown.testsupport.FakeVerbs;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Windows on the fake ConnectX, and what takes their place when they cannot be had. */
class FakeWindowsTest extends WindowContract {
  @RegisterExtension static final FakeVerbs VERBS = new FakeVerbs();

  private static FakeDevice connectX() {
    return VERBS.add("dev0").profile(Profile.MLX5);
  }

  @Override
  Link link() {
    connectX();
    return new Link("dev0");
  }

  @Test
  void noKeyComesBackForAMillionGrantsAndFromThenOnNoneCostsASystemCall() {
    FakeDevice card = connectX();
    try (Link link = new Link("dev0?heartbeatMs=0")) {
      RegionPool pool = link.domain.newPool(READ_WRITE);
      RemoteRegion first = useOnce(pool);
      long[] keys = new long[(1 << 20) + 1];
      keys[0] = first.key();
      for (int grant = 1; grant < keys.length; grant++) {
        keys[grant] = useOnce(pool).key();
      }
      try (Region latest = pool.allocate(64)) {
        assertThat(latest.remote().address()).isEqualTo(first.address());
        assertThat(opens(link, first)).isFalse();
      }
      Arrays.sort(keys);
      for (int each = 1; each < keys.length; each++) {
        if (keys[each] == keys[each - 1]) {
          throw new AssertionError("Key 0x%x came back.".formatted(keys[each]));
        }
      }

      useMany(pool, 256);
      List<Integer> before = systemCalls(card);
      useMany(pool, 10_000);
      assertThat(systemCalls(card)).isEqualTo(before);
      assertThat(card.calls("alloc_mw")).hasSizeLessThan(8_200);
    }
  }

  @Test
  void noKeyIsTooWideOrLivesTooLong() {
    try (Link link = link()) {
      // Windows that fail the trial at the opening are not used, and the model would not meet them.
      assertThat(link.device.capabilities().keys()).isEqualTo(Capabilities.Keys.WINDOW);
    }
    KeyModel.check("dev0", 1);
  }

  @Test
  void windowsThatIgnoreTheirBoundsAreNotUsed() {
    connectX().set("windows_ignore_bounds", 1);
    try (Link link = new Link("dev0")) {
      assertThat(link.device.capabilities().keys()).isEqualTo(Capabilities.Keys.REGISTRATION);
      RemoteRegion key = link.pooled(64).remote();
      assertThat(opens(link, new RemoteRegion(key.address() + 64, 1, key.key()))).isFalse();
    }
  }

  @Test
  void aDeviceThatIgnoresIovasGetsNone() {
    VERBS.add("dev0").set("ignores_iova", 1);
    try (Link link = new Link("dev0")) {
      assertThat(link.device.capabilities().iovas()).isFalse();
      assertThat(opens(link, link.pooled(64).remote())).isTrue();
      MemorySegment page = link.arena.allocate(8, 1 << 16);
      RegisterOptions iova = RegisterOptions.defaults().withIova(1L << 40);
      assertFails(Reason.UNSUPPORTED, () -> link.domain.register(page, READ_WRITE, iova));
    }
  }

  @Test
  void aWindowThatCannotBeUnboundIsFreedAndItsKeysDoNotGoToTheNextOne() {
    FakeDevice card = connectX();
    try (Link link = new Link("dev0")) {
      Region buffer = link.pooled(64);
      RemoteRegion old = buffer.remote();
      card.fail("bind_mw", ErrnoException.EINVAL);
      buffer.close();
      assertThat(opens(link, old)).isFalse();

      card.fail("bind_mw", 0);
      for (int use = 0; use < 3; use++) {
        try (Region next = link.pooled(64)) {
          assertThat(opens(link, next.remote())).isTrue();
          assertThat(opens(link, old)).isFalse();
        }
      }
    }
  }

  @Test
  void memoryThatIsOnlyReadableGetsARegistrationForItsKey() {
    try (Link link = link()) {
      MemorySegment page = link.arena.allocate(Libc.pageSize(), Libc.pageSize());
      Libc.mprotect(page.address(), page.byteSize(), Libc.PROT_READ);
      try (Region region = link.domain.register(page, Access.REMOTE_READ)) {
        assertThat(region.address()).as("a fresh IOVA").isNotEqualTo(page.address());
        assertThat(opens(link, region.remote())).isTrue();
      } finally {
        Libc.mprotect(page.address(), page.byteSize(), Libc.PROT_READ | Libc.PROT_WRITE);
      }
    }
  }

  @Test
  void idleWindowsMakeWayAndThenRunningOutIsAClearError() {
    FakeDevice card = connectX().set("max_mr", 10);
    try (Link link = new Link("dev0")) {
      RegionPool pool = link.domain.newPool(READ_WRITE);
      List<Region> buffers = new ArrayList<>();
      for (int key = 1; key < 10; key++) {
        buffers.add(pool.allocate(64));
        var _ = buffers.getLast().remote();
      }
      try (Region tooMany = pool.allocate(64)) {
        assertFails(Reason.TABLE_LIMIT, tooMany::remote)
            .hasMessageContainingAll("remote key", "no free key");

        buffers.forEach(Region::close);
        assertThat(link.region(8).isAlive()).isTrue();
        assertThat(card.calls("dealloc_mw")).hasSize(9);
      }
    }
  }

  private static RemoteRegion useOnce(RegionPool pool) {
    try (Region buffer = pool.allocate(64)) {
      return buffer.remote();
    }
  }

  private static void useMany(RegionPool pool, int times) {
    for (int use = 0; use < times; use++) {
      useOnce(pool);
    }
  }

  private static List<Integer> systemCalls(FakeDevice card) {
    return List.of("alloc_mw", "dealloc_mw", "reg_mr", "dereg_mr", "create_qp").stream()
        .map(call -> card.calls(call).size())
        .toList();
  }
}
