package io.pindown.core;

import static io.pindown.Access.LOCAL_WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Device;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.WorkQueue;
import io.pindown.spi.ErrnoException;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Idle registrations give way to whatever else a driver creates. */
class GivingWayTest extends OnRecordingDriver {
  private final RegionCache cache = device.newDomain().newCache();

  @Test
  void theFewestIdleEntriesGiveWayToEndpointsConnectionsDomainsAndDevices() throws Exception {
    WorkQueue queue = domain.newWorkQueue();
    List<Callable<AutoCloseable>> creations =
        List.of(domain::newEndpoint, queue::newConnection, device::newDomain, driver::open);
    for (Callable<AutoCloseable> create : creations) {
      fillCache(20);
      failWhileKeysExceed(18, ErrnoException.EAGAIN);
      create.call().close();
      assertThat(cache.stats().entries()).isEqualTo(18);
    }
  }

  @ParameterizedTest
  @CsvSource({"11, CGROUP_LIMIT, rdma cgroup", "12, OUT_OF_MEMORY, memlock"})
  void whenNothingIdleIsLeftTheLimitIsNamed(int errno, Reason reason, String words) {
    fillCache(20);
    try (Region held = cache.acquire(arena.allocate(8), LOCAL_WRITE)) {
      failWhileKeysExceed(0, errno);
      assertThat(refused(reason, domain::newEndpoint)).contains("an endpoint on fake0", words);
      assertThat(driver.live).containsOnlyKeys(held.localKey());
    }
  }

  @Test
  void aDriversOwnWordsForEagainGiveWayToTheCgroup() {
    driver.beforeCreate =
        () -> {
          throw new PindownException(
              Reason.UNAVAILABLE,
              "Check the permissions.",
              new ErrnoException("ibv_open_device", ErrnoException.EAGAIN));
        };
    assertThat(refused(Reason.CGROUP_LIMIT, driver::open)).doesNotContain("permissions");
  }

  @Test
  void aFailureThatIsNoLimitEvictsNothing() {
    fillCache(3);
    failWhileKeysExceed(0, ErrnoException.EINVAL);
    refused(Reason.DEVICE_ERROR, domain::newEndpoint);
    assertThat(cache.stats().entries()).isEqualTo(3);
  }

  @Test
  void anAdapterThatIsOpenedTwiceSharesItsKeys() {
    fillCache(3);
    driver.maxKeys = 3;
    try (Device again = driver.open()) {
      again.newDomain().register(arena.allocate(8), LOCAL_WRITE).close();
    }
    assertThat(cache.stats().entries()).isEqualTo(2);
  }

  private void fillCache(int entries) {
    while (cache.stats().entries() < entries) {
      cache.acquire(arena.allocate(2 * PAGE).asSlice(0, PAGE), LOCAL_WRITE).close();
    }
  }

  private void failWhileKeysExceed(int most, int errno) {
    driver.beforeCreate =
        () -> {
          if (driver.live.size() > most) {
            throw new ErrnoException("ibv_create_qp", errno);
          }
        };
  }
}
