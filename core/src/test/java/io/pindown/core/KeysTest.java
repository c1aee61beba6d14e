package io.pindown.core;

import static io.pindown.Access.LOCAL_WRITE;
import static io.pindown.Access.REMOTE_ATOMIC;
import static io.pindown.Access.REMOTE_READ;
import static io.pindown.Access.REMOTE_WRITE;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.DmaBuf;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.PindownException.Reason;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import io.pindown.RemoteRegion;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What the core asks for remote keys of a driver that can only register. */
class KeysTest extends OnRecordingDriver {
  private List<RegionRequest> remoteRegistrations() {
    return driver.live.values().stream().filter(each -> each.access().isRemote()).toList();
  }

  @Test
  void aKeyIsMadeOnceAndOnlyWhenAskedFor() {
    MemorySegment memory = arena.allocate(100);
    try (Region region = domain.register(memory, REMOTE_WRITE)) {
      var _ = region.localKey() + region.toString();
      assertThat(remoteRegistrations()).isEmpty();

      assertThat(region.slice(1, 1).remoteKey()).isEqualTo(region.remoteKey());
      assertThat(remoteRegistrations())
          .singleElement()
          .returns(memory.address(), RegionRequest::address)
          .returns(100L, RegionRequest::length);
    }
    assertThat(driver.live).isEmpty();
  }

  @Test
  void aKeyCountsAgainstNoBudget() {
    Domain tight = device.newDomain(DomainOptions.defaults().withMaxPinnedBytes(PAGE));
    try (Region region = tight.register(arena.allocate(PAGE, PAGE), REMOTE_READ)) {
      assertThat(region.remote().length()).isEqualTo(PAGE);
      assertThat(tight.stats().pinnedBytes()).isEqualTo(PAGE);
    }
  }

  @Test
  void eachViewOfABufferHasOneKeyAndAllEndWithTheBuffer() {
    RegionPool pool = domain.newPool(REMOTE_READ);
    try (Region buffer = pool.allocate(64)) {
      for (int round = 0; round < 3; round++) {
        for (int part = 0; part < 4; part++) {
          var _ = pool.regionOf(buffer.segment().asSlice(16L * part, 16)).remote();
        }
      }
      assertThat(remoteRegistrations())
          .extracting(RegionRequest::length)
          .containsExactly(16L, 16L, 16L, 16L);
    }
    assertThat(remoteRegistrations()).isEmpty();
  }

  @Test
  void theKeyOfAViewEndsWithTheLastHandleOnItsBytes() {
    RegionPool pool = domain.newPool(REMOTE_READ);
    try (Region buffer = pool.allocate(64)) {
      MemorySegment part = buffer.segment().asSlice(8, 16);
      Region first = pool.regionOf(part);
      Region second = pool.regionOf(part);
      Region retained = second.slice(1, 1).retain();
      long key = first.remoteKey();
      assertThat(retained.remoteKey()).isEqualTo(key);

      first.close();
      first.close();
      second.close();
      assertThat(driver.live).containsKey(key);
      retained.close();

      assertThat(remoteRegistrations()).isEmpty();
      assertThat(first.remoteKey()).isNotEqualTo(key);
    }
    assertThat(remoteRegistrations()).isEmpty();
  }

  @Test
  void aRetainedViewKeepsNoKeyButItsOwn() {
    RegionPool pool = domain.newPool(REMOTE_READ);
    Region buffer = pool.allocate(64);
    var _ = buffer.remote();
    Region idle = pool.regionOf(buffer.segment().asSlice(0, 8));
    var _ = idle.remote();
    Region first = pool.regionOf(buffer.segment().asSlice(8, 16)).retain();
    Region second = pool.regionOf(buffer.segment().asSlice(24, 32)).retain();
    var _ = first.remote();
    RemoteRegion kept = second.remote();

    buffer.close();
    assertThat(remoteRegistrations())
        .extracting(RegionRequest::length)
        .containsExactlyInAnyOrder(16L, 32L);
    refused(Reason.CLOSED, idle::remote);

    first.close();
    assertThat(remoteRegistrations()).extracting(RegionRequest::length).containsExactly(32L);
    assertThat(second.remote()).isEqualTo(kept);
    assertThat(pool.stats().buffers()).isOne();

    second.close();
    assertThat(remoteRegistrations()).isEmpty();
    assertThat(pool.stats().buffers()).isZero();
  }

  @Test
  void theKeyOfAViewIntoARetainedViewEndsWithThat() {
    RegionPool pool = domain.newPool(REMOTE_READ);
    Region buffer = pool.allocate(64);
    try (Region retained = pool.regionOf(buffer.segment()).retain()) {
      buffer.close();
      RemoteRegion inner = pool.regionOf(retained.segment().asSlice(8, 8)).remote();
      buffer.close();
      assertThat(driver.live).containsKey(inner.key());
    }
    assertThat(remoteRegistrations()).isEmpty();
    assertThat(pool.stats().buffers()).isZero();
  }

  @Test
  @SuppressWarnings("MustBeClosedChecker")
  void noCloseOfAPoolsArenaReturnsBeforeItsKeysAreDead() throws InterruptedException {
    RegionPool pool = domain.newPool(REMOTE_WRITE);
    Arena pooled = pool.newArena();
    var _ = pool.regionOf(pooled.allocate(64)).remote();
    Thread second = Thread.ofPlatform().unstarted(pooled::close);
    boolean[] returnedEarly = {false};
    driver.beforeDeregister =
        () -> {
          driver.beforeDeregister = () -> {};
          second.start();
          eventually(() -> second.getState() == Thread.State.BLOCKED || !second.isAlive());
          returnedEarly[0] = !second.isAlive();
        };

    pooled.close();
    second.join();

    assertThat(returnedEarly[0]).isFalse();
  }

  @Test
  void keysThatOutliveManyOthersStillEndWithTheirPool() {
    RegionPool pool = domain.newPool(REMOTE_READ);
    for (int use = 0; use < 1000; use++) {
      Region buffer = pool.allocate(64);
      var _ = buffer.remote();
      if (use % 10 != 0) {
        buffer.close();
      }
    }
    assertThat(remoteRegistrations()).hasSize(100);

    pool.close();

    assertThat(driver.live).isEmpty();
  }

  @Test
  void aLocalPoolZeroesItsBuffersOncePeersCouldReadOne() {
    RegionCache cache = domain.newCache();
    for (boolean cached : new boolean[] {false, true}) {
      RegionPool pool = domain.newPool(LOCAL_WRITE);
      for (int use = 0; use < 2; use++) {
        try (Region buffer = pool.allocate(100);
            Region exposed =
                cached
                    ? cache.acquire(buffer.segment(), REMOTE_READ)
                    : domain.register(buffer.segment(), REMOTE_ATOMIC)) {
          assertThat(exposed.segment().toArray(JAVA_BYTE)).containsOnly(0);
          exposed.segment().fill((byte) 1);
        }
      }
    }
  }

  @Test
  void aBuffersKeyEndsWithItThoughAnotherRegionKeepsItsBytes() {
    RegionPool pool = domain.newPool(REMOTE_READ);
    Region buffer = pool.allocate(64);
    var _ = buffer.remote();
    try (Region _ = domain.register(buffer.segment(), LOCAL_WRITE)) {
      buffer.close();
      assertThat(remoteRegistrations()).isEmpty();
      assertThat(pool.stats().buffers()).isOne();
    }
  }

  @Test
  void sharedKeysAreThoseOfTheSlab() {
    RegionPool pool = domain.newPool(REMOTE_READ, PoolOptions.defaults().withSharedKeys(true));
    try (Region first = pool.allocate(64);
        Region second = pool.allocate(64)) {
      assertThat(first.remoteKey()).isEqualTo(second.remoteKey());
    }
    assertThat(driver.registered).hasValue(1);
  }

  @Test
  void buffersThatAPeerCanReadAreZeroed() {
    for (Access access : List.of(REMOTE_READ, REMOTE_ATOMIC)) {
      RegionPool pool = domain.newPool(access);
      for (int use = 0; use < 2; use++) {
        try (Region buffer = pool.allocate(100)) {
          assertThat(buffer.segment().toArray(JAVA_BYTE)).containsOnly(0);
          buffer.segment().fill((byte) 1);
        }
      }
    }
  }

  @Test
  void whereKeysComeBackEachKeyToADmaBufHasOtherAddresses() {
    driver.limits.dmaBuf(true).reusesKeys(true);
    DmaBuf buffer = DmaBuf.of(1 << 20, 8, 100);
    try (Device opened = driver.open()) {
      Domain own = opened.newDomain();
      try (Region first = own.register(buffer, REMOTE_WRITE);
          Region second = own.register(buffer, REMOTE_WRITE)) {
        assertThat(Math.abs(first.address() - second.address())).isGreaterThan(100);
        assertThat(remoteRegistrations())
            .extracting(RegionRequest::iova)
            .containsExactlyInAnyOrder(first.address(), second.address());
      }
    }
  }

  @Test
  void idleEntriesMakeWayForAKeyAndThenTheLimitIsNamed() {
    RegionCache cache = domain.newCache();
    cache.acquire(arena.allocate(8), LOCAL_WRITE).close();
    RegionPool pool = domain.newPool(REMOTE_READ);
    try (Region first = pool.allocate(64);
        Region second = pool.allocate(64)) {
      driver.maxKeys = 2;
      var _ = first.remote();
      assertThat(cache.stats().entries()).isZero();
      assertThat(refused(Reason.KEY_LIMIT, second::remote)).contains("remote key");

      first.close();
      assertThat(second.remote().length()).isEqualTo(64);
    }
  }

  @Test
  void aBufferWhoseKeyCannotBeRevokedIsNeverHandedOutAgain() {
    RegionPool pool = domain.newPool(REMOTE_WRITE);
    Region buffer = pool.allocate(64);
    MemorySegment bytes = buffer.segment();
    var _ = buffer.remote();
    driver.beforeDeregister =
        () -> {
          throw new ErrnoException("dereg_mr", ErrnoException.EINVAL);
        };
    buffer.close();

    assertThat(refused(Reason.DEVICE_ERROR, () -> pool.allocate(64))).contains("failed to revoke");
    pool.close();
    assertThat(bytes.scope().isAlive()).as("mapped under the live key").isTrue();
    driver.beforeDeregister = () -> {};
    domain.close();
    assertThat(driver.live).isEmpty();
  }

  @Test
  void aKeyThatIsMadeWhileItsBufferClosesDoesNotSurvive() throws InterruptedException {
    Region buffer = domain.newPool(REMOTE_WRITE).allocate(64);
    Thread closer = Thread.ofPlatform().unstarted(buffer::close);
    driver.beforeRegister =
        _ -> {
          closer.start();
          eventually(() -> closer.getState() == Thread.State.TIMED_WAITING || !closer.isAlive());
        };

    refused(Reason.CLOSED, buffer::remote);
    closer.join();

    assertThat(remoteRegistrations()).isEmpty();
  }

  @Test
  @SuppressWarnings({"restricted", "MustBeClosedChecker"})
  void aPoolsArenaReturnsItsBuffersThoughACleanupActionThrows() {
    RegionPool pool = domain.newPool(LOCAL_WRITE);
    Arena pooled = pool.newArena();
    var _ =
        pooled
            .allocate(100)
            .reinterpret(
                pooled,
                _ -> {
                  throw new IllegalArgumentException("the user's own");
                });

    assertThatThrownBy(pooled::close).hasMessage("the user's own");
    assertThat(pool.stats().buffers()).isZero();
  }
}
