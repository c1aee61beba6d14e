package io.pindown.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.results.Result;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Measures rows, Java through JMH and C through {@code rounds.h}, and prints their ratios. */
final class Bench {
  private static final int ROUND_MILLIS = 200;
  private static final int TURNS = 3;

  /** The folder of the benchmarks, two levels above their classes. */
  private static final Path MODULE =
      Path.of(
              URI.create(
                  Bench.class.getProtectionDomain().getCodeSource().getLocation().toString()))
          .resolve("../..")
          .normalize();

  /** What one operation costs one thread: the median time, and the bytes of heap or NaN. */
  record Cost(double nanos, double heapBytes) {}

  /** What Pindown is compared with, and the most that the ratio should be. */
  record Peer(String name, double limit, Supplier<Cost> side) {}

  private final boolean quick;
  private final Pattern rows;

  Bench(boolean quick, Pattern rows) {
    this.quick = quick;
    this.rows = rows;
  }

  /** Returns whether precision is traded for time. */
  boolean isQuick() {
    return quick;
  }

  /** Returns whether {@code --rows} selects this row. */
  boolean wants(String work) {
    return rows.matcher(work).find();
  }

  /**
   * Lets Pindown and its peers take turns, and prints the best turn of each. Other tenants of a
   * shared machine slow either side for seconds at a time.
   */
  void row(String work, Supplier<Cost> ours, Peer... peers) {
    if (!wants(work)) {
      return;
    }
    Cost best = new Cost(Double.MAX_VALUE, 0);
    double[] theirs = new double[peers.length];
    Arrays.fill(theirs, Double.MAX_VALUE);
    for (int turn = 0; turn < (quick ? 1 : TURNS); turn++) {
      for (int i = 0; i < peers.length; i++) {
        theirs[i] = Math.min(theirs[i], peers[i].side.get().nanos);
      }
      Cost now = ours.get();
      best = now.nanos < best.nanos ? now : best;
    }
    if (peers.length == 0) {
      System.out.printf("  %-52s %10s%n", work, time(best.nanos));
    }
    for (int i = 0; i < peers.length; i++) {
      ratio(work, best.nanos, peers[i].name, theirs[i], peers[i].limit);
    }
    if (!Double.isNaN(best.heapBytes)) {
      figure("  heap", best.heapBytes, "bytes");
    }
  }

  /** Prints a pair of times in nanoseconds, for a suite that takes its own turns. */
  void ratio(String work, double ours, String peer, double theirs, double limit) {
    double ratio = ours / theirs;
    System.out.printf(
        Locale.ROOT,
        "  %-52s %10s  %-14s %10s  ratio %6.3f%s%s%n",
        work,
        time(ours),
        peer,
        time(theirs),
        ratio,
        Double.isNaN(limit) ? "" : "  (at most " + limit + ")",
        ratio > limit ? "  MISSED" : "");
  }

  /** Prints a figure that has no peer. */
  void figure(String what, double value, String unit) {
    System.out.printf(Locale.ROOT, "  %-52s %7.1f %s%n", what, value, unit);
  }

  /** Returns a benchmark method as one side of a row. Its parameters are {@code NAME=VALUE}. */
  Jmh jmh(Class<?> type, String method, String... parameters) {
    ChainedOptionsBuilder options =
        new OptionsBuilder()
            .include(Pattern.quote(type.getName() + "." + method) + "$")
            .mode(Mode.AverageTime)
            .timeUnit(TimeUnit.NANOSECONDS)
            .forks(1)
            .warmupIterations(quick ? 5 : 10)
            .warmupTime(TimeValue.milliseconds(ROUND_MILLIS))
            .measurementIterations(quick ? 3 : 5)
            .measurementTime(TimeValue.milliseconds(ROUND_MILLIS))
            .addProfiler(GCProfiler.class)
            .shouldFailOnError(true)
            .verbosity(VerboseMode.SILENT);
    for (String parameter : parameters) {
      String[] pair = parameter.split("=", 2);
      options.param(pair[0], pair[1]);
    }
    return new Jmh(options);
  }

  /** A benchmark method, which runs in a new JVM each time. */
  record Jmh(ChainedOptionsBuilder options) implements Supplier<Cost> {
    Jmh threads(int threads) {
      return new Jmh(options.threads(threads));
    }

    Jmh jvm(String... flags) {
      return new Jmh(options.jvmArgsAppend(flags));
    }

    @Override
    public Cost get() {
      try {
        RunResult result = new Runner(options.build()).runSingle();
        Result<?> heap = result.getSecondaryResults().get("gc.alloc.rate.norm");
        return new Cost(
            result.getPrimaryResult().getStatistics().getPercentile(50),
            heap == null ? Double.NaN : heap.getScore());
      } catch (RunnerException e) {
        throw new IllegalStateException(options.build().getIncludes() + " failed", e);
      }
    }
  }

  /** Returns a C program as one side of a row. {@code NAME=VALUE} before it sets a variable. */
  Supplier<Cost> c(Object... command) {
    List<String> words =
        new ArrayList<>(
            List.of("env", "BENCH_ROUNDS=" + (quick ? 3 : 5), "BENCH_MILLIS=" + ROUND_MILLIS));
    Arrays.stream(command).map(Object::toString).forEach(words::add);
    return () ->
        new Cost(
            median(output(words).lines().mapToDouble(Double::parseDouble).toArray()), Double.NaN);
  }

  /** Compiles a file of {@code src/main/c} with {@code gcc -O2}, and returns the product. */
  static String compile(String source, String... flags) {
    String product = folder("peers").resolve(source.replace(".c", "")).toString();
    List<String> gcc = new ArrayList<>(List.of("gcc", "-O2", "-Wall", "-pthread", "-o", product));
    gcc.add(MODULE.resolve("src/main/c").resolve(source).toString());
    gcc.addAll(List.of(flags));
    output(gcc);
    return product;
  }

  /** Compiles a stand-in for libibverbs with one device, whose sysfs has these files. */
  static String fakeVerbs(String source, String device, Map<String, String> files) {
    Path folder = folder(device + "/class/infiniband/" + device);
    try {
      Files.createDirectories(folder.resolve("fake"));
      for (var file : files.entrySet()) {
        Files.writeString(folder.resolve(file.getKey()), file.getValue());
      }
      // It passes for a ConnectX, whose provider is known never to block.
      Path driver = Files.createDirectories(folder.resolve("device")).resolve("driver");
      Files.deleteIfExists(driver);
      Files.createSymbolicLink(driver, Path.of("mlx5_core"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    String root = "-DSYSFS_ROOT=\"" + folder(device) + "\"";
    return compile(source, "-shared", "-fPIC", "-Wl,-soname,libibverbs.so.1", root);
  }

  /** Runs a suite that is a script in the folder {@code suites}, and prints its own results. */
  void script(String name) {
    String file = MODULE.resolve("suites").resolve(name).toString();
    System.out.print(output(quick ? List.of(file, "--quick") : List.of(file)));
  }

  /** Runs a command that must succeed, and returns its standard output. */
  static String output(List<String> command) {
    try {
      Process process =
          new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
      String output = new String(process.getInputStream().readAllBytes(), UTF_8);
      if (process.onExit().join().exitValue() != 0) {
        throw new IllegalStateException(command + " failed:\n" + output);
      }
      return output;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static double median(double[] values) {
    return Arrays.stream(values).sorted().toArray()[values.length / 2];
  }

  static Path folder(String name) {
    try {
      return Files.createDirectories(MODULE.resolve("target").resolve(name));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String time(double nanos) {
    if (nanos < 10_000) {
      return String.format(Locale.ROOT, "%.1f ns", nanos);
    }
    return nanos < 1e7
        ? String.format(Locale.ROOT, "%.1f us", nanos / 1e3)
        : String.format(Locale.ROOT, "%.1f ms", nanos / 1e6);
  }
}
