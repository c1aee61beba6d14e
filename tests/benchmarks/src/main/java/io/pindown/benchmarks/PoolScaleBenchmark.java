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
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** A pool's slow paths among many other buffers, waiting threads or pools. */
@State(Scope.Benchmark)
@SuppressWarnings("NullAway.Init")
public class PoolScaleBenchmark {
  private static final long MIB = 1 << 20;

  @Param("500")
  public int size;

  @Param("buffers")
  public String among;

  private Device device;
  private Runnable work;

  static void suite(Bench bench) {
    Class<?> type = PoolScaleBenchmark.class;
    ScaleBenchmark.compare(bench, "2 MiB, among buffers", type, "run", "among=buffers");
    ScaleBenchmark.compare(bench, "8 KiB, among waiters", type, "run", "among=waiters");
    ScaleBenchmark.compare(bench, "create, grow and close a pool", type, "run", "among=pools");
  }

  @Setup
  public void open() {
    device = PindownBuilder.create().onLeak(_ -> {}).build().open("sim?pinning=none&table=false");
    work =
        switch (among) {
          case "buffers" -> amongBuffers(device.newDomain());
          case "waiters" -> amongWaiters(device.newDomain());
          default -> amongPools(device.newDomain());
        };
  }

  @TearDown
  public void close() {
    device.close();
  }

  @Benchmark
  public void run() {
    work.run();
  }

  /** Every other buffer is closed, so there are as many gaps as open buffers. */
  private Runnable amongBuffers(Domain domain) {
    RegionPool pool = domain.newPool(Access.LOCAL_WRITE);
    List<Region> buffers = new ArrayList<>();
    for (int i = 0; i < 2 * size; i++) {
      buffers.add(pool.allocate(1024));
    }
    for (int i = 0; i < 2 * size; i += 2) {
      buffers.get(i).close();
    }
    pool.trim();
    return () -> pool.allocate(2 * MIB).close();
  }

  /** The waiters ask for the whole pool, which one open buffer denies them until it is closed. */
  private Runnable amongWaiters(Domain domain) {
    RegionPool pool = domain.newPool(Access.LOCAL_WRITE, PoolOptions.defaults().withMaxBytes(MIB));
    var _ = pool.allocate(64);
    for (int i = 0; i < size; i++) {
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

  private Runnable amongPools(Domain domain) {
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
