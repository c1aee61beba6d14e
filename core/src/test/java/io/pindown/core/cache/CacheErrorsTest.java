package io.pindown.core.cache;

import static io.pindown.Access.LOCAL_WRITE;
import static io.pindown.Access.REMOTE_READ;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.CacheOptions;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import io.pindown.core.PindownBuilder;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.testsupport.ErrorInjector;
import io.pindown.testsupport.ErrorInjector.Operation;
import io.pindown.testsupport.ErrorInjector.Trial;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** An Error at each step in turn leaks no key, hold or pool buffer, and stops no other thread. */
@ExtendWith(ErrorInjector.class)
class CacheErrorsTest {
  private static final long PAGE = 4096;

  /** Leaves out the pool's own steps, which it has its own test for. */
  private static final List<String> PACKAGES =
      List.of(
          "io.pindown.core.internal.cache",
          "io.pindown.core.internal.device",
          "io.pindown.core.internal.fork",
          "io.pindown.core.internal.region",
          "io.pindown.core.internal.telemetry");

  /** Prepares a case, and returns the operation to disturb. */
  private interface Setup {
    Operation prepare(Rig rig);
  }

  /** A cache of two entries in a domain that may pin six pages. */
  private static final class Rig {
    final List<String> leaks = new ArrayList<>();
    final Arena arena = Arena.ofShared();
    final MemorySegment memory = arena.allocate(16 * PAGE, PAGE);
    final Device device;
    final Domain domain;
    final RegionCache cache;

    Rig(boolean tracking) {
      device =
          PindownBuilder.create()
              .leakTracking(tracking)
              .onLeak(leaks::add)
              .build()
              .open("sim?pinning=none&table=false");
      domain = device.newDomain(DomainOptions.defaults().withMaxPinnedBytes(6 * PAGE));
      cache = domain.newCache(CacheOptions.defaults().withMaxEntries(2));
    }

    void use(long page, long pages) {
      cache.acquire(memory, page * PAGE, pages * PAGE, LOCAL_WRITE).close();
    }
  }

  @Test
  void aMissAndAHit() throws Exception {
    atEveryStep(rig ->
        () -> {
          rig.use(0, 2);
          try (Region hit = rig.cache.acquire(rig.memory, PAGE, PAGE, LOCAL_WRITE)) {
            hit.retain().close();
          }
        });
  }

  @Test
  void aMissThatMergesEntries() throws Exception {
    atEveryStep(rig -> {
      rig.use(0, 2);
      return () -> rig.use(1, 2);
    });
  }

  @Test
  void anEvictionAtTheCachesBound() throws Exception {
    atEveryStep(rig -> {
      rig.use(0, 1);
      rig.use(2, 1);
      return () -> rig.use(4, 1);
    });
  }

  @Test
  void anEvictionAtTheDomainsBudget() throws Exception {
    atEveryStep(rig -> {
      rig.use(0, 2);
      rig.use(3, 2);
      return () -> rig.use(6, 6);
    });
  }

  @Test
  void memoryOfUnknownLifetimeManagedOrNot() throws Exception {
    atEveryStep(rig -> {
      MemorySegment raw = RawMemory.view(rig.memory.address(), PAGE);
      return () -> {
        rig.cache.acquire(raw, REMOTE_READ).close();
        try (RegionCache.Managed _ = rig.cache.manage(raw)) {
          rig.cache.acquire(raw, REMOTE_READ).close();
        }
      };
    });
  }

  @Test
  void aPoolsBuffer() throws Exception {
    atEveryStep(rig -> {
      RegionPool pool = rig.device.newDomain().newPool(LOCAL_WRITE);
      Region buffer = pool.allocate(64);
      MemorySegment bytes = buffer.segment();
      return () -> {
        try (buffer;
            Region region = rig.cache.acquire(bytes, LOCAL_WRITE)) {
          region.retain().close();
        }
      };
    });
  }

  @Test
  void anEntryThatDiesWithAStuckKeyIsNeverHit() throws Exception {
    ErrorInjector.atEveryStep(
        PACKAGES,
        trial -> {
          Rig rig = new Rig(false);
          rig.cache.acquire(rig.memory, 0, PAGE, REMOTE_READ).close();
          Region keyed = rig.cache.acquire(rig.memory, 0, PAGE, REMOTE_READ);
          var _ = keyed.remote();

          trial.injectToTheEnd(keyed::close);

          try (Region next = rig.cache.acquire(rig.memory, 0, PAGE, REMOTE_READ)) {
            assertThat(next.isAlive()).isTrue();
          }
          rig.device.close();
          rig.arena.close();
        });
  }

  @Test
  void anInvalidation() throws Exception {
    atEveryStep(rig -> {
      rig.use(0, 1);
      rig.use(2, 1);
      return () -> rig.cache.invalidate(rig.memory);
    });
  }

  @Test
  void aCloseWhichTheNextCloseFinishes() throws Exception {
    ErrorInjector.atEveryStep(
        PACKAGES,
        trial -> {
          Rig rig = new Rig(false);
          rig.use(0, 1);
          rig.use(2, 1);
          if (!trial.inject(rig.cache::close)) {
            rig.cache.close();
          }
          assertNothingLeft(rig);
        });
  }

  private static void atEveryStep(Setup setup) throws Exception {
    for (boolean tracking : new boolean[] {false, true}) {
      ErrorInjector.atEveryStep(PACKAGES, trial -> run(trial, new Rig(tracking), setup));
    }
  }

  private static void run(Trial trial, Rig rig, Setup setup) throws Exception {
    trial.inject(setup.prepare(rig));
    assertThat(rig.domain.stats().registrations())
        .as("registrations that no entry accounts for")
        .isEqualTo(rig.cache.stats().entries());
    // Each of these would wait for a miss that was left pending, or lack room for a stuck hold.
    CompletableFuture.runAsync(
            () -> {
              for (long page = 0; page < 7; page++) {
                rig.use(page, 1);
              }
              rig.use(8, 6);
            })
        .get(60, TimeUnit.SECONDS);
    rig.cache.flush();
    assertNothingLeft(rig);
  }

  private static void assertNothingLeft(Rig rig) {
    assertThat(rig.domain.stats().registrations()).isZero();
    assertThat(rig.domain.stats().pinnedBytes()).isZero();
    rig.device.close();
    rig.arena.close();
    assertThat(rig.leaks).isEmpty();
  }
}
