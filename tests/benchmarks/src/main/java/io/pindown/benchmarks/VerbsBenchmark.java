package io.pindown.benchmarks;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.benchmarks.Bench.Peer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Path;
import java.util.Map;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/**
 * Registers and closes a buffer on a libibverbs that does nothing, as {@code verbs_register.c}
 * does.
 */
@State(Scope.Benchmark)
@SuppressWarnings({"restricted", "NullAway.Init"})
public class VerbsBenchmark {
  static final String DEVICE = "empty0";

  /** The file of the empty libibverbs. */
  @Param("")
  public String library;

  private Arena arena;
  private MemorySegment buffer;
  private Device device;
  private Domain domain;

  static void suite(Bench bench) {
    String library = Bench.fakeVerbs("empty_verbs.c", DEVICE, Map.of("fake/empty", "1"));
    String program = Bench.compile("verbs_register.c", library);
    for (int threads = 1; threads <= 2; threads++) {
      bench.row(
          "register and close, threads=" + threads,
          bench
              .jmh(VerbsBenchmark.class, "registerAndClose", "library=" + library)
              .threads(threads),
          new Peer("C", Double.NaN, bench.c("LD_PRELOAD=" + library, program, threads)));
    }
  }

  /** Opens the device. */
  @Setup
  @SuppressWarnings("MustBeClosedChecker") // by the teardown
  public void open() {
    // Loaded first, it is what the dynamic linker then finds under the library's name.
    var _ = SymbolLookup.libraryLookup(Path.of(library), Arena.global());
    arena = Arena.ofShared();
    buffer = arena.allocate(1 << 16);
    device = Pindown.load().open(DEVICE);
    domain = device.newDomain();
  }

  /** Closes it. */
  @TearDown
  public void close() {
    device.close();
    arena.close();
  }

  /**
   * One {@code ibv_reg_mr} and one {@code ibv_dereg_mr}, with all that Pindown does around them.
   */
  @Benchmark
  public long registerAndClose() {
    try (Region region = domain.register(buffer, Access.LOCAL_WRITE)) {
      return region.localKey();
    }
  }
}
