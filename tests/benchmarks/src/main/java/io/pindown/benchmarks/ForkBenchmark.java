package io.pindown.benchmarks;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.benchmarks.Bench.Peer;
import io.pindown.core.ForkProtection;
import io.pindown.core.internal.fork.ForkGuard;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.Memlock;
import io.pindown.ffi.internal.os.ProcessMemory;
import io.pindown.ffi.internal.os.RawMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** What the fork guard costs a registration, and what it saves a fork. */
@SuppressWarnings({"restricted", "NullAway.Init"})
public class ForkBenchmark {
  static final long REGISTERED = 1L << 30;

  private static final long MAPPING = 1 << 20;
  private static final long RANGE = 64 << 10;

  static void suite(Bench bench) {
    String verbs = Bench.compile("verbs_fork.c", "-libverbs");
    bench.row(
        "protect and release 64 KiB",
        bench.jmh(ForkBenchmark.class, "guard"),
        new Peer("libibverbs", 1.1, bench.c(verbs)),
        new Peer("HUGEPAGES_SAFE", 0.02, bench.c("RDMAV_HUGEPAGES_SAFE=1", verbs)));
    if (Memlock.current().headroom() < 2 * REGISTERED) {
      System.out.println("  fork is not measured: it needs root or a memlock limit of 2 GiB");
      return;
    }
    String library = Bench.compile("fork_and_wait.c", "-shared", "-fPIC");
    for (String mode : new String[] {"off", "always"}) {
      bench.row(
          "fork and wait, 1 GiB registered, fork=" + mode,
          bench.jmh(ForkBenchmark.class, "fork", "protection=" + mode, "library=" + library));
    }
  }

  /** Protects and releases 64 KiB inside a mapping, as verbs_fork.c does. */
  @Benchmark
  public void guard(Guarded state) {
    state.guard.protect(state.range, RANGE, ForkProtection.LEGACY).release();
  }

  /** Forks a child that exits at once, and waits for it. */
  @Benchmark
  public void fork(Registered state) throws Throwable {
    check((int) state.forkAndWait.invokeExact());
  }

  private static MemorySegment touched(long length) {
    int flags = Libc.MAP_PRIVATE | Libc.MAP_ANONYMOUS;
    long address = Libc.mmap(0, length, Libc.PROT_READ | Libc.PROT_WRITE, flags, -1, 0);
    return RawMemory.view(address, length).fill((byte) 1);
  }

  private static void check(int result) {
    if (result != 0) {
      throw new IllegalStateException("A native call returned " + result);
    }
  }

  /** A range for the guard. */
  @State(Scope.Benchmark)
  public static class Guarded {
    final ForkGuard guard = ForkGuard.of(ProcessMemory.get());
    final long range = touched(MAPPING).address() + RANGE;
  }

  /** A process with 1 GiB pinned. */
  @State(Scope.Benchmark)
  public static class Registered {
    /** The device's fork option. */
    @Param("always")
    public String protection;

    /** The compiled fork_and_wait.c. */
    @Param("target/peers/fork_and_wait")
    public String library;

    MethodHandle forkAndWait;
    private Device device;
    private Region region;

    /** Registers the memory. */
    @Setup
    public void register() {
      forkAndWait =
          Linker.nativeLinker()
              .downcallHandle(
                  SymbolLookup.libraryLookup(Path.of(library), Arena.global())
                      .findOrThrow("fork_and_wait"),
                  FunctionDescriptor.of(JAVA_INT));
      device = Pindown.load().open("sim?pinning=kernel&table=false&fork=" + protection);
      region = device.newDomain().register(touched(REGISTERED), Access.LOCAL_WRITE);
    }

    /** Lets it go. */
    @TearDown
    public void close() {
      region.close();
      device.close();
    }
  }
}
