package io.pindown.core.pool;

import static io.pindown.core.pool.PoolRig.ALL;
import static io.pindown.core.pool.PoolRig.KIB;
import static io.pindown.core.pool.PoolRig.MIB;
import static io.pindown.core.pool.PoolRig.NO_WAIT;
import static io.pindown.core.pool.PoolRig.WAIT;
import static io.pindown.core.pool.PoolRig.assertFails;
import static io.pindown.core.pool.PoolRig.eventually;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionPool;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Seeded models of a pool, on one thread and on many. */
class PoolThreadsTest {
  private final PoolRig rig = new PoolRig("sim?pinning=none");

  @AfterEach
  void close() {
    rig.close();
  }

  private static <T> FutureTask<T> start(boolean virtual, Callable<T> work) {
    FutureTask<T> task = new FutureTask<>(work);
    (virtual ? Thread.ofVirtual() : Thread.ofPlatform().daemon()).start(task);
    return task;
  }

  private static long randomLength(Random random, int maxShift) {
    return 1 + random.nextLong(1L << random.nextInt(maxShift + 1));
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void heldBuffersNeverOverlapAndTheCountersAgree(long seed) {
    Random random = new Random(seed);
    RegionPool pool = rig.pool(7 * MIB);
    TreeMap<Long, Long> held = new TreeMap<>();
    List<Region> open = new ArrayList<>();
    List<Region> closed = new ArrayList<>();
    for (int step = 0; step < 10_000; step++) {
      int choice = random.nextInt(1000);
      if (choice < 480 || open.isEmpty()) {
        pool.tryAllocate(randomLength(random, 22))
            .ifPresent(buffer -> {
              Map.Entry<Long, Long> below = held.lowerEntry(buffer.address() + buffer.length());
              assertThat(below == null ? 0 : below.getValue())
                  .isLessThanOrEqualTo(buffer.address());
              held.put(buffer.address(), buffer.address() + buffer.length());
              open.add(buffer);
            });
      } else if (choice < 998) {
        Region buffer = open.remove(random.nextInt(open.size()));
        if (choice < 550) {
          open.add(
              random.nextBoolean() ? buffer.retain() : pool.regionOf(buffer.segment()).retain());
        } else {
          held.remove(buffer.address());
        }
        closed.add(buffer);
        buffer.close();
        closed.get(random.nextInt(closed.size())).close();
      } else {
        pool.trim();
      }
      assertThat(pool.stats().buffers()).isEqualTo(held.size());
      assertThat(rig.domain.stats().pinnedBytes())
          .isEqualTo(pool.stats().registeredBytes())
          .isLessThanOrEqualTo(7 * MIB);
    }
    open.forEach(Region::close);
    assertThat(pool.stats().usedBytes()).isZero();
    assertThat(pool.tryAllocate(7 * MIB)).isPresent();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void threadsThatCloseEachOthersBuffersNeverShareOne(boolean virtual) throws Exception {
    RegionPool pool =
        rig.domain.newPool(
            ALL, NO_WAIT.withMaxBytes(256 * KIB).withMaxWait(WAIT).withIdleTimeout(Duration.ZERO));
    record Parcel(Region buffer, byte mark) {}
    AtomicReferenceArray<Parcel> post = new AtomicReferenceArray<>(4);
    List<FutureTask<Boolean>> workers = new ArrayList<>();
    int threads = virtual ? 80 : 8;
    for (int seed = 0; seed < threads; seed++) {
      Random random = new Random(seed);
      workers.add(
          start(
              virtual,
              () -> {
                for (int step = 0; step < 160_000 / threads; step++) {
                  Parcel mine =
                      new Parcel(pool.allocate(randomLength(random, 14)), (byte) random.nextInt());
                  mine.buffer.segment().fill(mine.mark);
                  Parcel theirs = post.getAndSet(random.nextInt(post.length()), mine);
                  if (theirs != null) {
                    MemorySegment bytes = theirs.buffer.segment();
                    if (bytes.get(JAVA_BYTE, 0) != theirs.mark
                        || bytes.asSlice(1).mismatch(bytes.asSlice(0, bytes.byteSize() - 1))
                            != -1) {
                      return false;
                    }
                    theirs.buffer.close();
                    theirs.buffer.close();
                  }
                  if (step % 500 == 0) {
                    pool.trim();
                  }
                }
                return true;
              }));
    }
    for (FutureTask<Boolean> worker : workers) {
      assertThat(worker.get()).as("every buffer kept its bytes").isTrue();
    }
    assertThat(pool.stats().buffers()).isEqualTo(post.length());
  }

  @Test
  void racingClosesFreeEachBufferOnce() throws Exception {
    RegionPool pool = rig.pool(MIB);
    for (int round = 0; round < 5; round++) {
      List<Region> buffers = PoolGrowthTest.drain(pool, 64);
      assertThat(buffers.stream().map(Region::address).distinct().count())
          .isEqualTo(buffers.size())
          .isEqualTo(MIB / 64);
      FutureTask<?> rival =
          start(
              false,
              () -> {
                buffers.forEach(Region::close);
                return null;
              });
      buffers.forEach(Region::close);
      rival.get();
    }
  }

  @Test
  void buffersThatAFinishedThreadCachedServeOthers() throws Exception {
    RegionPool pool = rig.pool(64 * KIB);
    start(
            false,
            () -> {
              PoolGrowthTest.drain(pool, 8 * KIB).forEach(Region::close);
              return null;
            })
        .get();
    assertThat(PoolGrowthTest.drain(pool, 8 * KIB)).hasSize(8);
  }

  @Test
  void cachedBuffersAreUsedBeforeThePoolGrows() throws Exception {
    RegionPool pool = rig.pool(64 * MIB);
    start(
            false,
            () -> {
              List.of(pool.allocate(MIB), pool.allocate(MIB)).forEach(Region::close);
              return null;
            })
        .get();
    try (Region _ = pool.allocate(100)) {
      assertThat(pool.stats().registeredBytes()).isEqualTo(2 * MIB);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"buffer", "pool", "interrupt"})
  void aWaitEndsAtOnce(String by) throws Exception {
    RegionPool pool =
        rig.domain.newPool(
            ALL, NO_WAIT.withMaxBytes(64 * KIB).withMaxWait(Duration.ofSeconds(Long.MAX_VALUE)));
    Region all = pool.allocate(64 * KIB);
    FutureTask<String> outcome =
        new FutureTask<>(() -> {
          try {
            return "got " + pool.allocate(100).length();
          } catch (PindownException e) {
            return e.reason() + " " + Thread.interrupted();
          }
        });
    Thread waiter = Thread.ofVirtual().start(outcome);
    eventually(() -> waiter.getState() == Thread.State.TIMED_WAITING);
    switch (by) {
      case "buffer" -> all.close();
      case "pool" -> pool.close();
      default -> waiter.interrupt();
    }
    assertThat(outcome.get())
        .isEqualTo(
            Map.of("buffer", "got 100", "pool", "CLOSED false", "interrupt", "INTERRUPTED true")
                .get(by));
  }

  @Test
  void aWaitRunsOut() {
    RegionPool pool =
        rig.domain.newPool(ALL, NO_WAIT.withMaxBytes(64 * KIB).withMaxWait(Duration.ofMillis(80)));
    try (Region _ = pool.allocate(64 * KIB)) {
      long start = System.nanoTime();
      assertFails(Reason.POOL_EXHAUSTED, () -> pool.allocate(1), "80 ms");
      assertThat(Duration.ofNanos(System.nanoTime() - start))
          .isGreaterThanOrEqualTo(Duration.ofMillis(80));
    }
  }

  @RepeatedTest(10)
  void closingTheDomainUnderBusyThreadsLeavesNothing() throws Exception {
    RegionPool pool = rig.domain.newPool(ALL, NO_WAIT.withZeroed(true));
    List<FutureTask<Reason>> workers = new ArrayList<>();
    for (int seed = 0; seed < 4; seed++) {
      Random random = new Random(seed);
      workers.add(
          start(
              false,
              () -> {
                while (true) {
                  try (Region _ = pool.allocate(randomLength(random, 22))) {
                    pool.trim();
                  } catch (PindownException e) {
                    return e.reason();
                  }
                }
              }));
    }
    eventually(() -> pool.stats().buffers() > 0);
    rig.domain.close();
    for (FutureTask<Reason> worker : workers) {
      assertThat(worker.get()).isEqualTo(Reason.CLOSED);
    }
    assertThat(rig.domain.stats().registrations() + pool.stats().registeredBytes()).isZero();
  }
}
