package io.pindown.benchmarks;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.PindownException;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.core.PindownBuilder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiFunction;

/** What a pool's slow paths cost beside 5,000 unrelated things, over their cost beside 500. */
final class PoolScaleSuite implements Suite {
  private static final int FEW = 500;
  private static final int MANY = 5_000;
  private static final long MIB = 1 << 20;
  private static final PoolOptions OPTIONS = PoolOptions.defaults();

  @Override
  public String name() {
    return "pool-scale";
  }

  @Override
  public void run(Bench bench, Report report) {
    compare(bench, report, "allocate, close 2 MiB, beside buffers", PoolScaleSuite::besideBuffers);
    compare(bench, report, "allocate, close, beside waiters", PoolScaleSuite::besideWaiters);
    compare(bench, report, "create, grow, close a pool, beside pools", PoolScaleSuite::besidePools);
  }

  private static void compare(
      Bench bench, Report report, String work, BiFunction<Domain, Integer, Runnable> setUp) {
    double few = Double.MAX_VALUE;
    double many = Double.MAX_VALUE;
    // One crowd at a time, since some structures are shared by the whole process.
    for (int turn = 0; turn < 3; turn++) {
      few = Math.min(few, measure(bench, setUp, FEW));
      many = Math.min(many, measure(bench, setUp, MANY));
    }
    report.ratio(work, many, "with " + FEW, few, 2.0);
  }

  private static double measure(
      Bench bench, BiFunction<Domain, Integer, Runnable> setUp, int count) {
    try (Device device = open()) {
      Runnable work = setUp.apply(device.newDomain(), count);
      double[] nanos = new double[bench.isQuick() ? 5 : 21];
      Arrays.setAll(nanos, _ -> time(work));
      Arrays.sort(nanos);
      return nanos[nanos.length / 2];
    }
  }

  private static Device open() {
    return PindownBuilder.create().onLeak(_ -> {}).build().open("sim?pinning=none&table=false");
  }

  /** Every other buffer is closed, so there are as many gaps as open buffers. */
  private static Runnable besideBuffers(Domain domain, int count) {
    RegionPool pool = domain.newPool(Access.LOCAL_WRITE);
    List<Region> buffers = new ArrayList<>();
    for (int i = 0; i < 2 * count; i++) {
      buffers.add(pool.allocate(1024));
    }
    for (int i = 0; i < 2 * count; i += 2) {
      buffers.get(i).close();
    }
    pool.trim();
    return () -> pool.allocate(2 * MIB).close();
  }

  /** The waiters ask for the whole pool, which one open buffer denies them until it is closed. */
  private static Runnable besideWaiters(Domain domain, int count) {
    RegionPool pool = domain.newPool(Access.LOCAL_WRITE, OPTIONS.withMaxBytes(MIB));
    var _ = pool.allocate(64);
    for (int i = 0; i < count; i++) {
      Thread waiter = Thread.ofVirtual().start(() -> waitUntilClosed(pool));
      while (waiter.isAlive() && waiter.getState() != Thread.State.TIMED_WAITING) {
        LockSupport.parkNanos(1_000);
      }
    }
    return () -> pool.allocate(8192).close();
  }

  private static void waitUntilClosed(RegionPool pool) {
    try {
      pool.allocate(MIB, Duration.ofHours(1)).close();
    } catch (PindownException _) {
      // The pool was closed with its device.
    }
  }

  private static Runnable besidePools(Domain domain, int count) {
    PoolOptions onePage = OPTIONS.withMaxBytes(4096);
    for (int i = 0; i < count; i++) {
      domain.newPool(Access.LOCAL_WRITE, onePage).allocate(64).close();
    }
    return () -> {
      try (RegionPool pool = domain.newPool(Access.LOCAL_WRITE, onePage)) {
        pool.allocate(64).close();
      }
    };
  }

  /** Returns the mean time of one call in a round of 20 ms. */
  private static double time(Runnable work) {
    long start = System.nanoTime();
    long calls = 0;
    long elapsed;
    do {
      work.run();
      calls++;
      elapsed = System.nanoTime() - start;
    } while (elapsed < 20_000_000);
    return (double) elapsed / calls;
  }
}
