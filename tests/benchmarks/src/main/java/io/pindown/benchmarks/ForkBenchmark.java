package io.pindown.benchmarks;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.core.ForkProtection;
import io.pindown.core.internal.fork.ForkGuard;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.ProcessMemory;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.ffi.internal.os.VerbsFork;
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

  /** For JMH. */
  public ForkBenchmark() {}

  /** Protects and releases 64 KiB inside a mapping, as verbs_fork.c does. */
  @Benchmark
  public void guard(Guarded state) {
    state.guard.protect(state.range, RANGE, ForkProtection.LEGACY).release();
  }

  /** The same by libibverbs in a JVM, since what it pays for huge pages grows with the process. */
  @Benchmark
  public void hugePagesSafe(Tracked state) {
    check(VerbsFork.dontForkRange(state.range, RANGE));
    check(VerbsFork.doForkRange(state.range, RANGE));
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

    /** For JMH. */
    public Guarded() {}
  }

  /** A range for libibverbs. */
  @State(Scope.Benchmark)
  public static class Tracked {
    final long range = touched(MAPPING).address() + RANGE;

    /** For JMH. */
    public Tracked() {}

    /** Sets the variable here, because JMH passes no environment to its forks. */
    @Setup
    public void track() throws Throwable {
      Linker linker = Linker.nativeLinker();
      MethodHandle putenv =
          linker.downcallHandle(
              linker.defaultLookup().findOrThrow("putenv"),
              FunctionDescriptor.of(JAVA_INT, ADDRESS));
      check((int) putenv.invokeExact(Arena.global().allocateFrom("RDMAV_HUGEPAGES_SAFE=1")));
      VerbsFork.load()
          .ifPresent(problem -> {
            throw new IllegalStateException(problem);
          });
      check(VerbsFork.forkInit());
    }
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

    /** For JMH. */
    public Registered() {}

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
