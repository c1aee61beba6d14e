package io.pindown.benchmarks;

import io.pindown.benchmarks.Bench.Cost;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** What Pindown adds to {@code ibv_reg_mr} and {@code ibv_dereg_mr}. */
final class VerbsSuite implements Suite {
  @Override
  public String name() {
    return "verbs";
  }

  @Override
  public void run(Bench bench, Report report) {
    try {
      Path sysfs = Files.createTempDirectory("pindown-sysfs");
      try {
        Path knobs =
            sysfs.resolve("class/infiniband").resolve(VerbsBenchmark.DEVICE).resolve("fake");
        Files.writeString(Files.createDirectories(knobs).resolve("empty"), "1");
        compare(bench, report, sysfs);
      } finally {
        bench.output(List.of("rm", "-r", sysfs.toString()), Map.of());
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void compare(Bench bench, Report report, Path sysfs) {
    String library =
        bench
            .compile(
                "empty_verbs.c",
                "-shared",
                "-fPIC",
                "-Wl,-soname,libibverbs.so.1",
                "-DSYSFS_ROOT=\"" + sysfs + "\"")
            .toString();
    Path peer = bench.compile("verbs_register.c", library);
    for (int threads = 1; threads <= 2; threads++) {
      double theirs = bench.peer(peer, Map.of("LD_PRELOAD", library), threads);
      Cost ours =
          bench.jmh(VerbsBenchmark.class, "registerAndClose", threads, Map.of("library", library));
      report.figure(
          "register and close, empty provider, "
              + threads
              + (threads == 1 ? " thread" : " threads"),
          ours.nanos(),
          "ns");
      report.figure("  the same from C", theirs, "ns");
      report.figure("  our own, for each call (at most 1,000)", (ours.nanos() - theirs) / 2, "ns");
      report.figure("  heap", ours.heapBytes(), "bytes");
    }
  }
}
