package io.pindown.benchmarks;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.ffi.internal.os.Downcalls;
import io.pindown.ffi.internal.os.Memlock;
import io.pindown.spi.Sizes;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;

/**
 * Registering and closing on the simulator's kernel pins, against the same pin from C.
 *
 * <p>What a pin costs depends on where its pages lie, and differs by a third from one process to
 * the next. So this suite does without JMH: C and Java take turns on one buffer in one process.
 */
@SuppressWarnings("restricted")
final class RegisterSuite {
  private static final long PAGE = 4096;
  private static final long[] SIZES = {PAGE, 1 << 20, 4 << 20, 64 << 20};
  private static final long BYTES_PER_TURN = 128 << 20;
  private static final long MOST_PER_TURN = 2000;
  private static final int WARM_UP_TURNS = 300;

  /** The median nanoseconds of one registration's whole life. */
  private record Times(double ours, double theirs) {}

  private RegisterSuite() {}

  static void suite(Bench bench) {
    int turns = bench.isQuick() ? 51 : 301;
    try (Device device = Pindown.load().open("sim?pinning=kernel&table=false");
        Arena arena = Arena.ofShared()) {
      Path library = Path.of(Bench.compile("uring_pin.c", "-shared", "-fPIC"));
      MethodHandle peer =
          Linker.nativeLinker()
              .downcallHandle(
                  SymbolLookup.libraryLookup(library, arena).findOrThrow("pin_and_unpin"),
                  FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG));
      Domain domain = device.newDomain();
      MemorySegment page = arena.allocate(PAGE, PAGE);
      var _ = alternate(domain, peer, page, WARM_UP_TURNS);
      for (long size : SIZES) {
        String work = "register and close, " + Sizes.format(size);
        if (size >= Memlock.current().headroom()) {
          System.out.println("  " + work + ": left out, as it is above ulimit -l");
          continue;
        }
        if (bench.wants(work)) {
          Times times = alternate(domain, peer, arena.allocate(size, PAGE), turns);
          bench.ratio(
              work, times.ours, "io_uring, C", times.theirs, size == PAGE ? Double.NaN : 1.1);
        }
      }
    }
  }

  private static Times alternate(
      Domain domain, MethodHandle peer, MemorySegment buffer, int turns) {
    long count = Math.min(MOST_PER_TURN, BYTES_PER_TURN / buffer.byteSize());
    double[] ours = new double[turns];
    double[] theirs = new double[turns];
    for (int turn = 0; turn < turns; turn++) {
      long start = System.nanoTime();
      try {
        peer.invokeExact(buffer, buffer.byteSize(), count);
      } catch (Throwable thrown) {
        throw Downcalls.unchecked(thrown);
      }
      long middle = System.nanoTime();
      registerAndClose(domain, buffer, count);
      ours[turn] = (double) (System.nanoTime() - middle) / count;
      theirs[turn] = (double) (middle - start) / count;
    }
    return new Times(Bench.median(ours), Bench.median(theirs));
  }

  private static void registerAndClose(Domain domain, MemorySegment buffer, long count) {
    for (long i = 0; i < count; i++) {
      domain.register(buffer, Access.LOCAL_WRITE).close();
    }
  }
}
