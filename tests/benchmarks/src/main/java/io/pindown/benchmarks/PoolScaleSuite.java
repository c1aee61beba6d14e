package io.pindown.benchmarks;

import io.pindown.Access;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.benchmarks.Prepared.Operation;
import io.pindown.core.PindownBuilder;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** A pool's slow paths among many other buffers, waiting threads or pools. */
final class PoolScaleSuite {
  private static final long MIB = 1 << 20;

  private PoolScaleSuite() {}

  static void suite(Bench bench) throws Exception {
    ScaleSuite.compare(bench, "2 MiB, among buffers", PoolScaleSuite::amongBuffers);
    ScaleSuite.compare(bench, "8 KiB, among waiters", PoolScaleSuite::amongWaiters);
    ScaleSuite.compare(bench, "create, grow and close a pool", PoolScaleSuite::amongPools);
  }

  private static Domain domain() {
    Pindown pindown = PindownBuilder.create().onLeak(_ -> {}).build();
    return pindown.open("sim?pinning=none&table=false").newDomain();
  }

  /** Every other buffer is closed, so there are as many gaps as open buffers. */
  private static Operation amongBuffers(int size) {
    RegionPool pool = domain().newPool(Access.LOCAL_WRITE);
    List<Region> buffers = Stream.generate(() -> pool.allocate(1024)).limit(2L * size).toList();
    for (int i = 0; i < 2 * size; i += 2) {
      buffers.get(i).close();
    }
    pool.trim();
    return () -> pool.allocate(2 * MIB).close();
  }

  /** The waiters ask for the whole pool, which one open buffer denies them. */
  private static Operation amongWaiters(int size) {
    RegionPool pool =
        domain().newPool(Access.LOCAL_WRITE, PoolOptions.defaults().withMaxBytes(MIB));
    var _ = pool.allocate(64);
    for (int i = 0; i < size; i++) {
      Thread waiter =
          Thread.startVirtualThread(() -> pool.allocate(MIB, Duration.ofHours(1)).close());
      while (waiter.isAlive() && waiter.getState() != Thread.State.TIMED_WAITING) {
        LockSupport.parkNanos(1_000);
      }
    }
    return () -> pool.allocate(8192).close();
  }

  private static Operation amongPools(int size) {
    Domain domain = domain();
    PoolOptions onePage = PoolOptions.defaults().withMaxBytes(4096);
    for (int i = 0; i < size; i++) {
      domain.newPool(Access.LOCAL_WRITE, onePage).allocate(64).close();
    }
    return () -> {
      try (RegionPool pool = domain.newPool(Access.LOCAL_WRITE, onePage)) {
        pool.allocate(64).close();
      }
    };
  }
}
