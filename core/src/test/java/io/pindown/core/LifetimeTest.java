package io.pindown.core;

import static io.pindown.Access.LOCAL_READ;
import static io.pindown.Access.REMOTE_WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionCache;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@SuppressWarnings("restricted")
class LifetimeTest extends OnRecordingDriver {
  private final List<String> leaks = new CopyOnWriteArrayList<>();

  /** Stands for an allocation, and notes how many keys there were when it was freed. */
  private MemorySegment allocation(Arena owner, long address, List<Integer> keysAtFree) {
    return MemorySegment.ofAddress(address)
        .reinterpret(PAGE, owner, _ -> keysAtFree.add(driver.live.size()));
  }

  @Test
  @SuppressWarnings("MustBeClosedChecker") // The close is what is tested.
  void anArenaKeepsItsMemoryWhileAnErrorKeepsAKeyAlive() {
    List<String> freed = new ArrayList<>();
    Arena doomed = Arena.ofShared();
    MemorySegment memory = arena.allocate(PAGE).reinterpret(doomed, _ -> freed.add("memory"));
    Region region = domain.register(memory, Access.REMOTE_WRITE);
    driver.beforeDeregister =
        () -> {
          throw new OutOfMemoryError("a failure that this test injects");
        };
    assertThrows(OutOfMemoryError.class, doomed::close);
    assertThat(freed).isEmpty();
    assertThat(region.isAlive()).isFalse();

    driver.beforeDeregister = () -> {};
    domain.register(arena.allocate(8), Access.LOCAL_READ).close();
    assertThat(driver.live).isEmpty();
  }

  @Test
  void everyKeyDiesBeforeAnyRegisteredAllocationIsFreed() {
    List<Integer> keysAtFree = new ArrayList<>();
    RegionCache cache = domain.newCache();
    Region first = domain.register(allocation(arena, 0x10000, keysAtFree), REMOTE_WRITE);
    cache.acquire(allocation(arena, 0x12000, keysAtFree), REMOTE_WRITE).close();
    Region between = cache.acquire(allocation(arena, 0x11000, keysAtFree), REMOTE_WRITE);
    arena.close();

    assertThat(keysAtFree).containsExactly(0, 0, 0);
    assertThat(between.isAlive()).isFalse();
    assertThat(cache.stats().entries()).isZero();
    refused(Reason.ARENA_CLOSED, first::remote);
  }

  @ParameterizedTest
  @ValueSource(longs = {-PAGE, PAGE})
  void aRangeThatIsRegisteredOftenDoesNotCoverItsLaterNeighbour(long distance) {
    List<Integer> keysAtFree = new ArrayList<>();
    MemorySegment often = allocation(arena, 0x10000, keysAtFree);
    for (int i = 0; i < 3; i++) {
      domain.register(often, REMOTE_WRITE).close();
    }
    domain.register(allocation(arena, 0x10000 + distance, keysAtFree), REMOTE_WRITE);
    arena.close();

    assertThat(keysAtFree).containsExactly(0, 0);
  }

  @Test
  @SuppressWarnings("MustBeClosedChecker") // one by one
  void eachOfManyArenasRevokesOnlyItsOwnKey() {
    List<Arena> arenas = Stream.generate(Arena::ofConfined).limit(200).toList();
    arenas.forEach(each -> domain.register(each.allocate(8), LOCAL_READ));
    int left = arenas.size();
    for (Arena each : arenas) {
      each.close();
      assertThat(driver.live).hasSize(--left);
    }
  }

  @Test
  void aConfinedArenaFreesOnlyItsFirstAllocationEarlier() {
    List<Integer> keysAtFree = new ArrayList<>();
    try (Arena confined = Arena.ofConfined()) {
      for (int i = 1; i <= 3; i++) {
        domain.register(allocation(confined, i * 0x10000L, keysAtFree), REMOTE_WRITE);
      }
    }
    assertThat(keysAtFree).hasSize(3).endsWith(0, 0);
  }

  @Test
  void anArenaThatClosesWhileTheDriverWorksLeavesNoKey() {
    MemorySegment memory = arena.allocate(PAGE);
    driver.beforeRegister = _ -> arena.close();

    refused(Reason.ARENA_CLOSED, () -> domain.register(memory, REMOTE_WRITE));
    assertThat(driver.registered).hasValue(1);
    assertThat(driver.live).isEmpty();
  }

  @Test
  void anArenaDoesNotFreeWhileAnotherThreadIsStillDeregistering() throws InterruptedException {
    List<Integer> keysAtFree = new CopyOnWriteArrayList<>();
    Region region = domain.register(allocation(arena, 0x10000, keysAtFree), REMOTE_WRITE);
    Thread closer = Thread.ofPlatform().unstarted(arena::close);
    driver.beforeDeregister =
        () -> {
          closer.start();
          eventually(() -> closer.getState() == Thread.State.BLOCKED || !closer.isAlive());
        };
    region.close();
    closer.join();

    assertThat(keysAtFree).containsExactly(0);
  }

  @Test
  void aDomainClosesOnlyAfterTheRegistrationsThatAreUnderWay() throws InterruptedException {
    Thread closer = Thread.ofPlatform().unstarted(domain::close);
    driver.beforeRegister =
        _ -> {
          closer.start();
          eventually(() -> closer.getState() == Thread.State.TIMED_WAITING || !closer.isAlive());
        };
    Region region = domain.register(arena.allocate(8), LOCAL_READ);
    closer.join();

    assertThat(region.isAlive()).isFalse();
    assertThat(driver.events).containsExactly("close domain with 0 keys");
  }

  @Test
  void openRegionsKeepCollectableMemoryAndIdleEntriesDoNot() {
    AtomicInteger freed = new AtomicInteger();
    RegionCache cache = domain.newCache();
    List<Region> regions = new ArrayList<>();
    regions.add(domain.register(collectable(freed), LOCAL_READ));
    regions.add(cache.acquire(collectable(freed), LOCAL_READ));
    cache.acquire(collectable(freed), LOCAL_READ).close();

    collectUntil(() -> freed.get() > 0);
    assertThat(driver.live).hasSize(2);
    regions.forEach(Region::close);
    regions.clear();
    collectUntil(() -> freed.get() == 3);
    assertThat(driver.live).isEmpty();
  }

  private static MemorySegment collectable(AtomicInteger freed) {
    return MemorySegment.ofAddress(0x10000)
        .reinterpret(PAGE, Arena.ofAuto(), _ -> freed.incrementAndGet());
  }

  @Test
  void aDirectBufferLivesAsLongAsItsKeyEvenIfTheHandleIsLost() {
    WeakReference<ByteBuffer> buffer = registerAndForget();
    WeakReference<Object> control = new WeakReference<>(ByteBuffer.allocateDirect(8));

    collectUntil(() -> control.refersTo(null));
    assertThat(buffer.refersTo(null)).isFalse();
    domain.close();
    collectUntil(() -> buffer.refersTo(null));
  }

  private WeakReference<ByteBuffer> registerAndForget() {
    ByteBuffer buffer = ByteBuffer.allocateDirect(PAGE);
    domain.register(buffer, REMOTE_WRITE);
    return new WeakReference<>(buffer);
  }

  @Test
  void aDeviceClosesEndpointsThenKeysThenDomainsOnceFromAnyThread() {
    domain.newEndpoint();
    domain.register(arena.allocate(8), LOCAL_READ);
    CompletableFuture<?> other =
        CompletableFuture.runAsync(device::close, Thread::startVirtualThread);
    domain.close();
    device.close();
    other.join();

    assertThat(driver.events)
        .containsExactly("close endpoint with 1 keys", "close domain with 0 keys", "close device");
    refused(Reason.CLOSED, device::newDomain);
    refused(Reason.CLOSED, domain::newCache);
  }

  private Device reportingLeaks(boolean tracking) {
    return PindownBuilder.empty()
        .driver(driver)
        .leakTracking(tracking)
        .onLeak(leaks::add)
        .build()
        .open();
  }

  @Test
  void regionsThatWereNeverClosedAreReportedWithTheDomain() {
    try (Device reporting = reportingLeaks(false)) {
      Domain leaky = reporting.newDomain();
      leaky.register(arena.allocate(11), LOCAL_READ).close();
      leaky.newCache().acquire(arena.allocate(22), LOCAL_READ).close();
      leaky.register(arena.allocate(33), LOCAL_READ);
    }
    assertThat(leaks)
        .singleElement()
        .asString()
        .contains("1 region", "33 bytes", "pindown.leakTracking");
  }

  @Test
  void trackingSaysWhereALostRegionWasMadeAndLeavesItsKeyAlone() {
    try (Device reporting = reportingLeaks(true)) {
      Domain leaky = reporting.newDomain();
      leaky.register(arena.allocate(8), LOCAL_READ).close();
      loseARegion(leaky);

      collectUntil(() -> !leaks.isEmpty());
      assertThat(driver.live).hasSize(1);
    }
    assertThat(leaks).singleElement().asString().contains("loseARegion");
  }

  private void loseARegion(Domain leaky) {
    leaky.newCache().acquire(arena.allocate(8), LOCAL_READ);
  }
}
