package io.pindown.benchmarks;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.benchmarks.Bench.Peer;
import io.pindown.benchmarks.Prepared.Operation;
import io.pindown.core.ForkProtection;
import io.pindown.core.internal.fork.ForkGuard;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.Memlock;
import io.pindown.ffi.internal.os.ProcessMemory;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.spi.Sizes;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.List;
import java.util.stream.LongStream;

/** What registering memory costs, and protecting it from a fork, and planning its table. */
@SuppressWarnings("MustBeClosedChecker")
final class MemorySuites {
  private static final long PAGE = 4096;
  private static final long GIB = 1 << 30;
  private static final String PINNING = "sim?pinning=kernel&table=false";

  private MemorySuites() {}

  /**
   * Registers and closes on the simulator's kernel pins, against the same pin from C. What a pin
   * costs depends on where its pages lie, and differs by a third from one process to the next. So
   * this suite does without JMH: C and Java take turns on one buffer in one process.
   */
  static void register(Bench bench) throws Throwable {
    String library = Programs.compile("uring_pin.c", "-shared", "-fPIC");
    var type = FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG);
    MethodHandle peer = Programs.function(library, "pin_and_unpin", type);
    try (Device device = Pindown.load().open(PINNING);
        Arena arena = Arena.ofShared()) {
      Domain domain = device.newDomain();
      var _ = alternate(domain, peer, arena.allocate(PAGE, PAGE), 300); // warms up
      for (long size : new long[] {PAGE, 1 << 20, 4 << 20, 64 << 20}) {
        String work = "register and close, " + Sizes.format(size);
        if (size >= Memlock.current().headroom()) {
          System.out.println("  " + work + ": left out, as it is above ulimit -l");
        } else if (bench.wants(work)) {
          Times times =
              alternate(domain, peer, arena.allocate(size, PAGE), bench.quick() ? 51 : 301);
          double limit = size == PAGE ? Bench.NO_LIMIT : 1.1;
          bench.ratio(work, times.ours, "io_uring, C", times.theirs, limit);
        }
      }
    }
  }

  /** The median nanoseconds of one registration's whole life. */
  private record Times(double ours, double theirs) {}

  private static Times alternate(Domain domain, MethodHandle peer, MemorySegment buffer, int turns)
      throws Throwable {
    long count = Math.min(2000, (128 << 20) / buffer.byteSize());
    double[] ours = new double[turns];
    double[] theirs = new double[turns];
    for (int turn = 0; turn < turns; turn++) {
      long start = System.nanoTime();
      peer.invokeExact(buffer, buffer.byteSize(), count);
      long middle = System.nanoTime();
      for (long i = 0; i < count; i++) {
        domain.register(buffer, Access.LOCAL_WRITE).close();
      }
      ours[turn] = (double) (System.nanoTime() - middle) / count;
      theirs[turn] = (double) (middle - start) / count;
    }
    return new Times(Bench.median(ours), Bench.median(theirs));
  }

  /** Registers and closes on a libibverbs that does nothing, as {@code verbs_register.c} does. */
  static void verbs(Bench bench) throws Exception {
    String library = Programs.fakeVerbs("empty_verbs.c", "empty0", "empty");
    String program = Programs.compile("verbs_register.c", library);
    for (int threads = 1; threads <= 2; threads++) {
      bench.row(
          "register and close, threads=" + threads,
          bench.jmh(() -> registerAndClose(library)).threads(threads),
          new Peer("C", Bench.NO_LIMIT, bench.c("LD_PRELOAD=" + library, program, threads)));
    }
  }

  private static Operation registerAndClose(String library) {
    Programs.load(library);
    MemorySegment buffer = Arena.ofShared().allocate(1 << 16);
    Domain domain = Pindown.load().open("empty0").newDomain();
    return () -> domain.register(buffer, Access.LOCAL_WRITE).close();
  }

  /** What the fork guard costs a registration, and what it saves a fork. */
  static void fork(Bench bench) throws Exception {
    String verbs = Programs.compile("verbs_fork.c", "-libverbs");
    bench.row(
        "protect and release 64 KiB",
        bench.jmh(MemorySuites::protectAndRelease),
        new Peer("libibverbs", 1.1, bench.c(verbs)),
        new Peer("HUGEPAGES_SAFE", 0.02, bench.c("RDMAV_HUGEPAGES_SAFE=1", verbs)));
    if (Memlock.current().headroom() < 2 * GIB) {
      System.out.println("  fork is not measured: it needs root or a memlock limit of 2 GiB");
      return;
    }
    String library = Programs.compile("fork_and_wait.c", "-shared", "-fPIC");
    for (String mode : List.of("off", "always")) {
      String work = "fork and wait, 1 GiB registered, fork=" + mode;
      bench.row(work, bench.jmh(() -> forkAndWait(library, mode)));
    }
  }

  /** Works on 64 KiB inside a mapping of 1 MiB, as {@code verbs_fork.c} does. */
  private static Operation protectAndRelease() {
    ForkGuard guard = ForkGuard.of(ProcessMemory.get());
    long range = touched(1 << 20).address() + (64 << 10);
    return () -> guard.protect(range, 64 << 10, ForkProtection.LEGACY).release();
  }

  private static Operation forkAndWait(String library, String mode) {
    MethodHandle fork =
        Programs.function(library, "fork_and_wait", FunctionDescriptor.of(JAVA_INT));
    Domain domain = Pindown.load().open(PINNING + "&fork=" + mode).newDomain();
    Region pinned = domain.register(touched(GIB), Access.LOCAL_WRITE);
    return () -> Bench.require((int) fork.invokeExact() == 0 && pinned.isAlive(), "a fork");
  }

  private static MemorySegment touched(long length) {
    int flags = Libc.MAP_PRIVATE | Libc.MAP_ANONYMOUS;
    long address = Libc.mmap(0, length, Libc.PROT_READ | Libc.PROT_WRITE, flags, -1, 0);
    return RawMemory.view(address, length).fill((byte) 1);
  }

  /** Plans scattered 4 KiB pages through the public API, on the layout of {@code plan_table.c}. */
  static void plan(Bench bench) throws Exception {
    String loop = Programs.compile("plan_table.c");
    for (String driver : List.of("mthca", "mt23108", "ehca", "mlx5", "efa")) {
      for (int gib : driver.equals("efa") ? List.of(1, 10, 100) : List.of(1)) {
        long pages = gib * GIB / PAGE;
        bench.row(
            "plan " + gib + " GiB of scattered pages, " + driver,
            bench.jmh(() -> planScattered(driver, pages)).jvm("-Xms1g -Xmx2g -XX:+AlwaysPreTouch"),
            new Peer("C", 1.5, bench.c(loop, driver, pages)));
      }
    }
  }

  private static Operation planScattered(String driver, long pages) {
    Pindown pindown = Pindown.load();
    LongStream frames =
        LongStream.range(0, pages).map(page -> 1 + page * 2_654_435_761L % (1L << 28));
    List<Extent> extents = frames.mapToObj(frame -> new Extent(frame * PAGE, PAGE)).toList();
    PageMap layout = PageMap.of(0x7f00_0000_0000L, pages * PAGE, extents);
    MemorySegment[] table = new MemorySegment[1];
    return () -> table[0] = pindown.plan(driver, layout).entries();
  }
}
