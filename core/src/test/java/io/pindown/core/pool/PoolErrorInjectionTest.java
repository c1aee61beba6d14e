package io.pindown.core.pool;

import static io.pindown.core.pool.PoolRig.ALL;
import static io.pindown.core.pool.PoolRig.KIB;
import static io.pindown.core.pool.PoolRig.MIB;
import static io.pindown.core.pool.PoolRig.NO_WAIT;
import static io.pindown.core.pool.PoolRig.WAIT;
import static io.pindown.core.pool.PoolRig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Device;
import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.core.PindownBuilder;
import io.pindown.ffi.internal.os.Proc;
import io.pindown.testsupport.ErrorInjector;
import io.pindown.testsupport.Facilities;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** An Error at each step of a pool's calls in turn: the pool stays sound, and nothing leaks. */
@ExtendWith(ErrorInjector.class)
class PoolErrorInjectionTest {
  private static final List<String> STEPS =
      List.of(
          "io.pindown.core.internal.pool",
          "io.pindown.core.internal.region.Leaks",
          "io.pindown.core.internal.region.View",
          "io.pindown.ffi.internal.os.Libc",
          "io.pindown.ffi.internal.os.Numa",
          "io.pindown.ffi.internal.os.RawMemory");
  private static final String DEVICE = "sim?pinning=none&table=false";

  /** So much address space that a mapping which is left behind stands out. It is never touched. */
  private static final long VAST = 1024 * MIB;

  private interface Scenario {
    void run(ErrorInjector.Trial trial, RegionPool pool) throws Exception;
  }

  /** Runs a scenario that closes its buffers, and checks that nothing is left. */
  private static void onSmallPool(boolean leakTracking, Scenario scenario) throws Exception {
    List<String> leaks = new ArrayList<>();
    try (Device device =
        PindownBuilder.create()
            .leakTracking(leakTracking)
            .onLeak(leaks::add)
            .build()
            .open(DEVICE)) {
      ErrorInjector.atEveryStep(
          STEPS,
          trial -> {
            try (var domain = device.newDomain();
                RegionPool pool = domain.newPool(ALL, NO_WAIT.withMaxBytes(MIB).withZeroed(true))) {
              scenario.run(trial, pool);
              assertThat(pool.stats().buffers()).isZero();
              onAnotherThread(() -> useAll(pool));
              assertThat(domain.stats().registrations()).isZero();
            }
            assertThat(leaks).isEmpty();
          });
    }
  }

  private static void useAll(RegionPool pool) {
    pool.allocate(MIB, WAIT).close();
    pool.trim();
  }

  private static void onAnotherThread(Runnable work) throws Exception {
    FutureTask<?> task = new FutureTask<>(work, null);
    Thread.ofVirtual().start(task);
    task.get(WAIT.toSeconds(), TimeUnit.SECONDS);
  }

  private static void allocateAndClose(ErrorInjector.Trial trial, RegionPool pool)
      throws Exception {
    trial.inject(() -> {
      try (Region first = pool.allocate(100);
          Region _ = pool.tryAllocate(8 * KIB).orElseThrow();
          Region _ = pool.allocate(100_001);
          Region _ = first.retain();
          Region _ = pool.regionOf(first.segment().asReadOnly()).retain()) {
        pool.allocate(64).close();
        pool.allocate(64).close();
      }
      pool.allocate(MIB).close();
      pool.trim();
    });
  }

  @Test
  void allocatingAndClosingBuffers() throws Exception {
    onSmallPool(false, PoolErrorInjectionTest::allocateAndClose);
  }

  @Test
  void allocatingAndClosingTrackedBuffers() throws Exception {
    onSmallPool(true, PoolErrorInjectionTest::allocateAndClose);
  }

  @Test
  void takingTheKeysOfViews() throws Exception {
    onSmallPool(
        false,
        (trial, pool) ->
            trial.inject(() -> {
              try (Region buffer = pool.allocate(100);
                  Region view = pool.regionOf(buffer.segment().asSlice(8, 8));
                  Region retained = view.retain()) {
                var _ = retained.remote();
                var _ = pool.regionOf(buffer.segment()).remote();
              }
            }));
  }

  @Test
  void usingAnArena() throws Exception {
    onSmallPool(
        false,
        (trial, pool) ->
            trial.inject(() -> {
              try (Arena arena = pool.newArena()) {
                arena.allocate(100_001);
                arena.allocate(100_001);
                arena.allocate(8);
              }
            }));
  }

  @Test
  void waitingBesideAnotherThread() throws Exception {
    onSmallPool(
        false,
        (trial, pool) -> {
          Region all = pool.allocate(MIB);
          FutureTask<?> other = new FutureTask<>(() -> useAll(pool), null);
          Thread thread = Thread.ofVirtual().start(other);
          eventually(() -> thread.getState() == Thread.State.TIMED_WAITING);
          trial.inject(() -> {
            try (all) {
              pool.allocate(64, Duration.ofNanos(1));
            } catch (PindownException expected) {
              // There is no room until the first buffer is closed.
            }
          });
          other.get(10, TimeUnit.SECONDS);
        });
  }

  @Test
  void mappingASlabAndClosingThePoolUnderOpenBuffers() throws Exception {
    Facilities.requireLinux();
    try (PoolRig rig = new PoolRig(DEVICE)) {
      ErrorInjector.atEveryStep(
          STEPS,
          trial -> {
            long before = addressSpace();
            // A pool on a named node maps its pages, even on a device that pins none.
            RegionPool pool =
                rig.domain.newPool(ALL, NO_WAIT.withMaxBytes(2 * VAST).withNumaNode(0));
            MemorySegment inArena = pool.newArena().allocate(8);
            trial.inject(() -> {
              try (pool;
                  Region kept = pool.allocate(VAST + 4 * KIB)) {
                pool.keepMapped(kept);
                pool.close();
              }
            });
            eventually(() ->
                rig.domain.stats().registrations() == 0
                    && !inArena.scope().isAlive()
                    && addressSpace() - before < VAST / 2);
          });
    }
  }

  @Test
  void aCloseThatFailsIsFinishedWithoutASecondCall() throws Exception {
    try (PoolRig rig = new PoolRig(DEVICE)) {
      ErrorInjector.atEveryStep(
          STEPS,
          trial -> {
            RegionPool pool = rig.pool(5 * MIB);
            MemorySegment first = pool.allocate(2 * MIB).segment();
            MemorySegment second = pool.newArena().allocate(2 * MIB);
            trial.inject(pool::close);
            eventually(() ->
                rig.domain.stats().registrations() == 0
                    && !first.scope().isAlive()
                    && !second.scope().isAlive());
          });
    }
  }

  private static long addressSpace() {
    return Proc.status("VmSize").orElseThrow();
  }
}
