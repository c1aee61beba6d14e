package io.pindown.benchmarks;

import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.Pindown;
import io.pindown.benchmarks.Bench.Peer;
import java.lang.foreign.MemorySegment;
import java.util.AbstractList;
import java.util.List;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** Plans scattered 4 KiB pages through the public API, on the layout of {@code plan_table.c}. */
@State(Scope.Benchmark)
@SuppressWarnings("NullAway.Init") // JMH sets the parameters and calls the setup
public class PlanBenchmark {
  private static final long PAGE = 4096;

  @Param("efa")
  public String driver;

  @Param("262144")
  public int pages;

  private Pindown pindown;
  private PageMap layout;

  static void suite(Bench bench) {
    String loop = Bench.compile("plan_table.c");
    for (String driver : List.of("mthca", "mt23108", "ehca", "mlx5", "efa")) {
      for (int gib : driver.equals("efa") ? List.of(1, 10, 100) : List.of(1)) {
        int pages = gib << 18;
        bench.row(
            "plan " + gib + " GiB of scattered pages, " + driver,
            bench
                .jmh(PlanBenchmark.class, "entries", "driver=" + driver, "pages=" + pages)
                .jvm("-Xms1g", "-Xmx2g", "-XX:+AlwaysPreTouch"),
            new Peer("C", 1.5, bench.c(loop, driver, pages)));
      }
    }
  }

  @Setup
  public void scatter() {
    pindown = Pindown.load();
    List<Extent> extents =
        new AbstractList<>() {
          @Override
          public Extent get(int page) {
            return new Extent((1 + page * 2_654_435_761L % (1L << 28)) * PAGE, PAGE);
          }

          @Override
          public int size() {
            return pages;
          }
        };
    layout = PageMap.of(0x7f00_0000_0000L, pages * PAGE, extents);
  }

  @Benchmark
  public MemorySegment entries() {
    return pindown.plan(driver, layout).entries();
  }
}
