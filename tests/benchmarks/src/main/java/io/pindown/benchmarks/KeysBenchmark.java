package io.pindown.benchmarks;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.Device;
import io.pindown.DeviceInfo;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.benchmarks.Bench.Cost;
import io.pindown.benchmarks.Bench.Peer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.infra.Blackhole;

/** Allocates 64 bytes that peers may read and write, takes the remote key, and closes. */
@State(Scope.Benchmark)
@SuppressWarnings("MustBeClosedChecker")
public class KeysBenchmark {
  private static final int SIZE = 64;
  private static final Access REMOTE = Access.REMOTE_READ.and(Access.REMOTE_WRITE);
  private static final String HEAP = "-Xms256m -Xmn128m -XX:+AlwaysPreTouch";

  private final Domain domain = Pindown.load().open("fabric:tcp").newDomain();
  private final RegionPool local = domain.newPool(Access.LOCAL_WRITE);
  private final RegionPool remote = domain.newPool(REMOTE);

  static void suite(Bench bench) throws Exception {
    bench.row(
        "key in a table, on fabric:tcp",
        bench.jmh(KeysBenchmark.class, "withKey").jvm(HEAP),
        new Peer("no key", 5, bench.jmh(KeysBenchmark.class, "plain").jvm(HEAP)));
    // These need a kernel device, such as the Soft-RoCE of bin/softroce.
    var adapter = Pindown.load().devices().stream().filter(DeviceInfo::isHardware).findFirst();
    if (adapter.isPresent()) {
      onAdapter(bench, adapter.get().name() + "?windows=forced", Capabilities.Keys.WINDOW);
      onAdapter(bench, adapter.get().name() + "?windows=off", Capabilities.Keys.REGISTRATION);
    }
  }

  private static void onAdapter(Bench bench, String name, Capabilities.Keys kind) throws Exception {
    try (Arena arena = Arena.ofShared();
        Device adapter = Pindown.load().open(name)) {
      if (adapter.capabilities().keys() == kind) {
        Domain domain = adapter.newDomain();
        RegionPool pool = domain.newPool(REMOTE);
        MemorySegment memory = arena.allocate(SIZE);
        Runnable register = () -> domain.register(memory, Access.LOCAL_WRITE).close();
        bench.row(
            "key as a " + kind + ", on " + adapter.name(),
            () -> time(() -> takeKey(pool)),
            new Peer("register", Bench.NO_LIMIT, () -> time(register)));
      }
    }
  }

  private static void takeKey(RegionPool pool) {
    try (Region buffer = pool.allocate(SIZE)) {
      var _ = buffer.remote();
    }
  }

  /** These calls take microseconds, so a plain loop times them well enough. */
  private static Cost time(Runnable work) {
    int rounds = 3000;
    long start = System.nanoTime();
    for (int round = 0; round < rounds; round++) {
      work.run();
    }
    return new Cost((double) (System.nanoTime() - start) / rounds, Double.NaN);
  }

  /** The handle escapes, as in the pool's own benchmark. */
  @Benchmark
  public void plain(Blackhole sink) {
    try (Region buffer = local.allocate(SIZE)) {
      sink.consume(buffer);
    }
  }

  /** It includes zeroing the buffer. */
  @Benchmark
  public void withKey(Blackhole sink) {
    try (Region buffer = remote.allocate(SIZE)) {
      sink.consume(buffer);
      sink.consume(buffer.remote());
    }
  }
}
