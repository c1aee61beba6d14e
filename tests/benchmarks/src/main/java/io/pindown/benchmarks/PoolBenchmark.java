package io.pindown.benchmarks;

import io.netty.buffer.AdaptiveByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.FastThreadLocalThread;
import io.pindown.Access;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.benchmarks.Bench.Jmh;
import io.pindown.benchmarks.Bench.Peer;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.infra.Blackhole;

/**
 * Allocates and frees 8 KiB, one at a time and in bursts, from one pool that the threads share.
 * Every handle escapes, as it does in a program that uses it.
 */
@SuppressWarnings("NullAway.Init")
public class PoolBenchmark {
  static final int BURST = 64;
  private static final int SIZE = 8192;

  /**
   * Short rounds would otherwise measure the page faults of a growing heap. Netty gives up its
   * thread-local caches in a heap of 512 MiB or less.
   */
  private static final String HEAP = "-Xms256m -Xmn128m -Xmx2g -XX:+AlwaysPreTouch";

  /** Netty at its best: its own threads, Unsafe, and no leak detection or access checks. */
  private static final String NETTY =
      " -Djmh.executor=CUSTOM -Djmh.executor.class="
          + NettyThreads.class.getName()
          + " -Dio.netty.noUnsafe=false -Dio.netty.jfr.enabled=false"
          + " -Dio.netty.leakDetection.level=disabled -Dio.netty.buffer.checkAccessible=false"
          + " -Dio.netty.buffer.checkBounds=false";

  static void suite(Bench bench) throws Exception {
    compare(bench, "8 KiB, 1 thread", "", 1);
    compare(bench, "8 KiB, 2 threads", "", 2);
    compare(bench, "8 KiB, " + BURST + " at once, 2 threads", "Burst", 2);
  }

  private static void compare(Bench bench, String work, String kind, int threads) throws Exception {
    Jmh netty = bench.jmh(PoolBenchmark.class, "netty" + kind).threads(threads).jvm(HEAP + NETTY);
    bench.row(
        "allocate and close " + work,
        bench.jmh(PoolBenchmark.class, "pindown" + kind).threads(threads).jvm(HEAP),
        new Peer("Netty adaptive", 1, netty.param("kind", "adaptive")),
        new Peer("Netty pooled", 1, netty.param("kind", "pooled")));
  }

  /** Pindown's pool, with the default options. */
  @State(Scope.Benchmark)
  public static class Ours {
    final RegionPool pool = Pindown.load().open("sim").newDomain().newPool(Access.LOCAL_WRITE);
  }

  /** One of Netty's pools, with its caches for threads that are not event loops. */
  @State(Scope.Benchmark)
  public static class Theirs {
    @Param({"adaptive", "pooled"})
    String kind;

    ByteBufAllocator allocator;

    @Setup
    public void open() {
      Bench.require(FastThreadLocalThread.currentThreadHasFastThreadLocal(), "Netty's threads");
      allocator =
          kind.equals("adaptive")
              ? new AdaptiveByteBufAllocator(true, true)
              : new PooledByteBufAllocator(true);
    }
  }

  /** Netty's own threads, for JMH's {@code jmh.executor.class}. */
  public static final class NettyThreads extends ThreadPoolExecutor {
    public NettyThreads(int threads, String prefix) {
      super(threads, threads, 0, TimeUnit.SECONDS, new LinkedBlockingQueue<>());
      setThreadFactory(new DefaultThreadFactory(prefix, true));
    }
  }

  @Benchmark
  public void pindown(Ours ours, Blackhole sink) {
    Region buffer = ours.pool.allocate(SIZE);
    sink.consume(buffer);
    buffer.close();
  }

  @Benchmark
  public void netty(Theirs theirs, Blackhole sink) {
    ByteBuf buffer = theirs.allocator.directBuffer(SIZE);
    sink.consume(buffer);
    buffer.release();
  }

  @Benchmark
  @OperationsPerInvocation(BURST)
  public void pindownBurst(Ours ours) {
    Region[] buffers = new Region[BURST];
    for (int i = 0; i < BURST; i++) {
      buffers[i] = ours.pool.allocate(SIZE);
    }
    for (Region buffer : buffers) {
      buffer.close();
    }
  }

  @Benchmark
  @OperationsPerInvocation(BURST)
  public void nettyBurst(Theirs theirs) {
    ByteBuf[] buffers = new ByteBuf[BURST];
    for (int i = 0; i < BURST; i++) {
      buffers[i] = theirs.allocator.directBuffer(SIZE);
    }
    for (ByteBuf buffer : buffers) {
      buffer.release();
    }
  }
}
