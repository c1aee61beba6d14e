package io.pindown.core.pool;

import static io.pindown.core.pool.PoolGrowthTest.drain;
import static io.pindown.core.pool.PoolRig.ALL;
import static io.pindown.core.pool.PoolRig.KIB;
import static io.pindown.core.pool.PoolRig.NO_WAIT;
import static io.pindown.core.pool.PoolRig.WAIT;
import static io.pindown.core.pool.PoolRig.assertFails;
import static io.pindown.core.pool.PoolRig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.DomainOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionPool;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Threads that wait for a pool which a limit outside it keeps from growing. */
class PoolWaitersTest {
  private final AtomicBoolean refusing = new AtomicBoolean();
  private final AtomicInteger refusals = new AtomicInteger();

  /** A refusal keeps its processor busy, as the search for the cause of a real one does. */
  private final PoolRig rig =
      new PoolRig(
          "sim?pinning=none",
          DomainOptions.defaults(),
          _ -> {
            if (refusing.get()) {
              refusals.incrementAndGet();
              for (long end = System.nanoTime() + 1_000_000; System.nanoTime() < end; ) {
                Thread.onSpinWait();
              }
              throw new PindownException(Reason.MEMLOCK_LIMIT, "No room.");
            }
          });

  private final RegionPool pool = rig.domain.newPool(ALL, NO_WAIT.withMaxWait(WAIT));
  private final List<Thread> threads = new ArrayList<>();

  @AfterEach
  void close() {
    refusing.set(false);
    rig.close();
  }

  private List<Region> fill(RegionPool pool) {
    List<Region> buffers = new ArrayList<>(List.of(pool.allocate(64 * KIB)));
    refusing.set(true);
    buffers.addAll(drain(pool, 64 * KIB));
    return buffers;
  }

  private <T> FutureTask<T> start(Callable<T> work) {
    FutureTask<T> task = new FutureTask<>(work);
    threads.add(Thread.ofVirtual().start(task));
    return task;
  }

  private void awaitWaiting() {
    threads.forEach(thread -> eventually(() -> thread.getState() == Thread.State.TIMED_WAITING));
  }

  @Test
  void waitersShareARefusalInsteadOfEachRepeatingIt() throws Exception {
    RegionPool brief = rig.domain.newPool(ALL, NO_WAIT.withMaxWait(Duration.ofMillis(200)));
    fill(brief);
    List<FutureTask<?>> waiters = new ArrayList<>();
    for (int i = 0; i < 1000; i++) {
      waiters.add(
          start(() -> {
            assertFails(Reason.MEMLOCK_LIMIT, () -> brief.allocate(4 * KIB), "no room");
            return null;
          }));
    }
    for (FutureTask<?> waiter : waiters) {
      waiter.get();
    }
    assertThat(refusals).hasValueLessThan(waiters.size() / 2);
  }

  @Test
  void aNewCallFindsRoomThatAppearedSinceTheLastRefusal() {
    fill(pool);
    refusing.set(false);
    assertThat(pool.tryAllocate(64 * KIB)).isPresent();
  }

  @Test
  void everyWaiterIsServedOnceTheLimitHasRoomAgain() throws Exception {
    fill(pool);
    List<FutureTask<Region>> waiters = new ArrayList<>();
    for (int i = 1; i <= 100; i++) {
      long length = i * KIB;
      waiters.add(start(() -> pool.allocate(length)));
    }
    awaitWaiting();
    refusing.set(false);
    for (FutureTask<Region> waiter : waiters) {
      assertThat(waiter.get().isAlive()).isTrue();
    }
  }

  @Test
  void aLongRequestDoesNotHoldUpShortOnes() throws Exception {
    List<Region> buffers = fill(pool);
    FutureTask<Region> large = start(() -> pool.allocate(1024 * KIB));
    awaitWaiting();
    List<FutureTask<Region>> small =
        List.of(start(() -> pool.allocate(32 * KIB)), start(() -> pool.allocate(32 * KIB)));
    awaitWaiting();

    buffers.getFirst().close();

    for (FutureTask<Region> waiter : small) {
      waiter.get().close();
    }
    assertThat(large).isNotDone();
    buffers.forEach(Region::close);
    assertThat(large.get().length()).isEqualTo(1024 * KIB);
  }

  @Test
  void aCallMayNameItsOwnWait() {
    fill(pool);
    assertFails(Reason.MEMLOCK_LIMIT, () -> pool.allocate(8, Duration.ZERO), "within 0 ms");
    assertFails(Reason.MEMLOCK_LIMIT, () -> pool.allocate(8, Duration.ofMillis(5)), "within 5 ms");
    assertFails(Reason.INVALID_ARGUMENT, () -> pool.allocate(8, Duration.ofMillis(-1)));
  }
}
