package io.pindown.core;

import static io.pindown.Access.LOCAL_WRITE;
import static io.pindown.Access.REMOTE_READ;
import static io.pindown.Access.REMOTE_WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.CacheOptions;
import io.pindown.Device;
import io.pindown.DmaBuf;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.Endpoint;
import io.pindown.PindownException.Reason;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegisterOptions;
import io.pindown.RemoteRegion;
import io.pindown.spi.ErrnoException;
import io.pindown.testsupport.Facilities;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Regions that peers do not know by their virtual address: by offset, by IOVA, or in a dma-buf. */
class AddressesTest extends OnRecordingDriver {
  private static final DmaBuf BUFFER = DmaBuf.of(1 << 20, 8200, 4000);

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void peersGetTheDriversAddressAndLocalWorkTheRequestedOne(boolean leakTracking) {
    driver.remoteAddress = OptionalLong.of(0);
    MemorySegment memory = arena.allocate(PAGE);
    try (Device opened = open(leakTracking)) {
      Domain own = opened.newDomain();
      Region direct = own.register(memory, REMOTE_WRITE).slice(100, 50).slice(10, 5).retain();
      assertThat(direct.remote()).isEqualTo(new RemoteRegion(110, 5, direct.remoteKey()));
      assertThat(direct.segment()).isEqualTo(memory.asSlice(110, 5));
      assertThat(postedAddress(own, direct)).isEqualTo(memory.address() + 110);

      var cache = own.newCache(CacheOptions.defaults().withSharedKeys(true));
      cache.acquire(memory, REMOTE_WRITE).close();
      Region cached = cache.acquire(memory.asSlice(64, 64), REMOTE_WRITE);
      assertThat(cached.remote().address()).isEqualTo(64);
      assertThat(postedAddress(own, cached.slice(1, 1))).isEqualTo(memory.address() + 65);

      Region pooled =
          own.newPool(REMOTE_WRITE, PoolOptions.defaults().withSharedKeys(true))
              .allocate(64)
              .slice(8, 8);
      long slab = driver.live.get(pooled.localKey()).address();
      assertThat(pooled.remote().address()).isEqualTo(pooled.segment().address() - slab);
      assertThat(postedAddress(own, pooled)).isEqualTo(pooled.segment().address());
    }
  }

  @Test
  void aFreshIovaIsNewEachTimeAndReachesTheDriverAsAnOrdinaryOne() {
    MemorySegment memory = arena.allocate(3 * PAGE).asSlice(17);
    RegisterOptions fresh = RegisterOptions.defaults().withIova(0).withFreshIova(true);
    try (Region first = domain.register(memory, REMOTE_WRITE, fresh);
        Region second = domain.register(memory, REMOTE_WRITE, fresh)) {
      assertThat(Math.abs(second.address() - first.address())).isGreaterThan(memory.byteSize());
      assertThat(driver.live.get(first.localKey()).options())
          .isEqualTo(RegisterOptions.defaults().withIova(first.address()));
      assertThat(postedAddress(domain, second.slice(5, 1))).isEqualTo(second.address() + 5);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aDmaBufHasKeysSlicesAndTransfersButNoSegment(boolean leakTracking) {
    driver.limits.dmaBuf(true);
    try (Device opened = open(leakTracking)) {
      Domain own = opened.newDomain(DomainOptions.defaults().withMaxPinnedBytes(1));
      try (Region region = own.register(BUFFER, REMOTE_WRITE);
          Region part = region.slice(100, 20).retain()) {
        // The second is the remote key, made while the descriptor is sure to be open.
        assertThat(driver.events).containsExactly("register " + BUFFER, "register " + BUFFER);
        assertThat(part.remote()).isEqualTo(new RemoteRegion(8300, 20, region.remoteKey()));
        assertThat(postedAddress(own, part)).isEqualTo(8300);
        assertThat(refused(Reason.UNSUPPORTED, part::segment)).contains("dma-buf", "no segment");
        refused(Reason.OUT_OF_BOUNDS, () -> region.slice(3999, 2));
        assertThat(own.stats().registrations()).isOne();
        assertThat(own.stats().pinnedBytes()).isZero();
      }
      assertThat(driver.live).isEmpty();
    }
  }

  @Test
  void aDeviceWithoutDmaBufIsNotAskedForOne() {
    refused(Reason.UNSUPPORTED, () -> domain.register(BUFFER, LOCAL_WRITE));
    assertThat(driver.registered).hasValue(0);
  }

  @Test
  void aDmaBufIsCheckedAndARefusalIsExplainedFromItsDescriptor() {
    Facilities.requireLinux();
    driver.limits.dmaBuf(true);
    driver.limits.access(REMOTE_READ).maxRegionLength(PAGE);
    try (Device opened = driver.open()) {
      Domain own = opened.newDomain();
      refused(Reason.UNSUPPORTED, () -> own.register(BUFFER, REMOTE_WRITE));
      refused(Reason.TOO_LARGE, () -> own.register(DmaBuf.of(0, 0, PAGE + 1), REMOTE_READ));
      driver.beforeRegister =
          _ -> {
            throw new ErrnoException("ibv_reg_dmabuf_mr", ErrnoException.EINVAL);
          };
      assertThat(refused(Reason.INVALID_ARGUMENT, () -> own.register(BUFFER, REMOTE_READ)))
          .contains("offset 8200 of the dma-buf", "is not open");
      assertThat(
              refused(Reason.INVALID_ARGUMENT, () -> own.register(DmaBuf.of(1, 0, 1), REMOTE_READ)))
          .contains("is not a dma-buf");
      assertThat(own.stats().registrations()).isZero();
    }
  }

  @Test
  void aConfinedArenaGetsNoRemoteKey() {
    try (Arena confined = Arena.ofConfined();
        Region registered = domain.register(confined.allocate(8), REMOTE_READ);
        Region cached = domain.newCache().acquire(registered.segment(), REMOTE_WRITE)) {
      assertThat(refused(Reason.UNSUPPORTED, registered::remote)).contains("Arena.ofShared()");
      refused(Reason.UNSUPPORTED, cached.slice(1, 1)::remoteKey);
      assertThat(driver.live.values()).noneMatch(request -> request.access().isRemote());
    }
  }

  private Device open(boolean leakTracking) {
    return PindownBuilder.empty()
        .driver(driver)
        .leakTracking(leakTracking)
        .onLeak(_ -> {})
        .build()
        .open();
  }

  /** Returns the local address with which the driver is asked to receive into a region. */
  private long postedAddress(Domain on, Region region) {
    try (Endpoint endpoint = on.newEndpoint()) {
      endpoint.receive(region);
      ScriptedQueue.Piece posted = driver.queues.getLast().posted.getLast();
      assertThat(posted.length()).isEqualTo(region.length());
      return posted.address();
    }
  }
}
