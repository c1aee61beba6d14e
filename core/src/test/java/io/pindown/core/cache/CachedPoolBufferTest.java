package io.pindown.core.cache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A pool's bytes that are acquired through a cache. */
class CachedPoolBufferTest {
  private final Device device = Pindown.load().open("sim?pinning=none");
  private final Domain domain = device.newDomain();
  private final RegionCache cache = domain.newCache();
  private final RegionPool pool = domain.newPool(Access.LOCAL_WRITE);

  @AfterEach
  void close() {
    device.close();
  }

  @Test
  void aBufferInFlightIsNotGivenToAnotherUserOnAMissOrAHit() {
    Endpoint sender = domain.newEndpoint();
    Endpoint receiver = domain.newEndpoint();
    sender.connect(receiver.address());
    receiver.connect(sender.address());
    try (Region inbox = domain.register(Arena.ofAuto().allocate(64), Access.LOCAL_WRITE)) {
      for (int round = 0; round < 2; round++) {
        try (Region buffer = pool.allocate(64)) {
          if (round == 1) {
            cache.acquire(buffer.segment(), Access.LOCAL_READ).close();
          }
          try (Region region = cache.acquire(buffer.segment(), 0, 32, Access.LOCAL_READ)) {
            region.segment().setString(0, "mine");
            var _ = sender.send(region);
          }
        }
        try (Region next = pool.allocate(64)) {
          next.segment().setString(0, "another user's");
          receiver.receive(inbox).await(Duration.ofSeconds(30));
        }
        assertThat(inbox.segment().getString(0)).isEqualTo("mine");
      }
    }
    assertThat(cache.stats().hits()).isPositive();
  }

  @Test
  void theLastRegionGivesTheBufferBackThoughItsEntryStays() {
    Region buffer = pool.allocate(64);
    long address = buffer.segment().address();
    Region region = cache.acquire(buffer.segment(), Access.LOCAL_WRITE);
    Region retained = region.retain();
    buffer.close();
    region.close();
    try (Region other = pool.allocate(64)) {
      assertThat(other.segment().address()).isNotEqualTo(address);
      retained.close();
      try (Region again = pool.allocate(64)) {
        assertThat(again.segment().address()).isEqualTo(address);
      }
    }
    assertThat(cache.stats().entries()).isOne();
  }

  @Test
  void aSharedKeyDoesNotOutliveItsRegionsToReachTheBuffersNextUser() {
    try (Region buffer = pool.allocate(64)) {
      long slabs = domain.stats().registrations();
      domain
          .newCache(CacheOptions.defaults().withSharedKeys(true))
          .acquire(buffer.segment(), Access.REMOTE_READ)
          .close();

      assertThat(domain.stats().registrations()).isEqualTo(slabs);
    }
  }

  @Test
  void theBytesOfAClosedBufferAreRefusedThoughAnEntryContainsThem() {
    MemorySegment stale;
    try (Region buffer = pool.allocate(64)) {
      stale = buffer.segment();
      cache.acquire(stale, Access.LOCAL_WRITE).close();
    }
    long before = domain.stats().registrations();

    assertThatExceptionOfType(PindownException.class)
        .isThrownBy(() -> cache.acquire(stale, Access.LOCAL_WRITE))
        .withMessageContaining("open buffer");
    cache.flush();
    assertThat(domain.stats().registrations()).isEqualTo(before - 1);
  }
}
