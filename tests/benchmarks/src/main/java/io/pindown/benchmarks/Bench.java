package io.pindown.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.DoubleSupplier;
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

/**
 * Takes measurements, of Java through JMH and of C peers, each as the median of the same rounds.
 */
final class Bench {
  private static final int ROUND_MILLIS = 200;
  private static final int TURNS = 5;

  private final Path module;
  private final boolean quick;

  /** What one operation costs one thread: the median time, and the bytes of heap. */
  record Cost(double nanos, double heapBytes) {}

  /** The cost of Pindown, and the nanoseconds of its peer. */
  record Pair(Cost ours, double theirs) {}

  Bench(Path module, boolean quick) {
    this.module = module;
    this.quick = quick;
  }

  /** Returns whether precision is traded for time. */
  boolean isQuick() {
    return quick;
  }

  /**
   * Lets a C peer and a benchmark method take turns, and returns the best of each. Other tenants of
   * a shared machine slow either side for seconds at a time.
   */
  Pair inTurns(
      DoubleSupplier peer,
      Class<?> type,
      String method,
      int threads,
      Map<String, String> parameters) {
    double theirs = Double.MAX_VALUE;
    Cost ours = new Cost(Double.MAX_VALUE, 0);
    for (int turn = 0; turn < (quick ? 1 : TURNS); turn++) {
      theirs = Math.min(theirs, peer.getAsDouble());
      Cost now = jmh(type, method, threads, parameters, options -> options.forks(1));
      ours = now.nanos() < ours.nanos() ? now : ours;
    }
    return new Pair(ours, theirs);
  }

  /** Runs one benchmark method in JVMs of its own. */
  Cost jmh(Class<?> type, String method, int threads, Map<String, String> parameters) {
    return jmh(type, method, threads, parameters, _ -> {});
  }

  /** Runs one benchmark method with more options, such as JVM arguments. */
  Cost jmh(
      Class<?> type,
      String method,
      int threads,
      Map<String, String> parameters,
      Consumer<ChainedOptionsBuilder> more) {
    ChainedOptionsBuilder options =
        new OptionsBuilder()
            .include(Pattern.quote(type.getName() + "." + method) + "$")
            .mode(Mode.AverageTime)
            .timeUnit(TimeUnit.NANOSECONDS)
            .threads(threads)
            .forks(quick ? 1 : 2)
            .warmupIterations(quick ? 4 : 6)
            .warmupTime(TimeValue.milliseconds(ROUND_MILLIS))
            .measurementIterations(quick ? 3 : 5)
            .measurementTime(TimeValue.milliseconds(ROUND_MILLIS))
            .addProfiler(GCProfiler.class)
            .shouldFailOnError(true)
            .verbosity(VerboseMode.SILENT);
    parameters.forEach(options::param);
    more.accept(options);
    try {
      RunResult result = new Runner(options.build()).runSingle();
      Result<?> heap = result.getSecondaryResults().get("gc.alloc.rate.norm");
      return new Cost(
          result.getPrimaryResult().getStatistics().getPercentile(50),
          heap == null ? Double.NaN : heap.getScore());
    } catch (RunnerException e) {
      throw new IllegalStateException(type.getSimpleName() + "." + method + " failed", e);
    }
  }

  /** Compiles a file of {@code src/main/c} with {@code gcc -O2}, and returns the product. */
  Path compile(String source, String... flags) {
    Path product = module.resolve("target/peers").resolve(source.replaceFirst("\\.c$", ""));
    try {
      Files.createDirectories(module.resolve("target/peers"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    List<String> gcc =
        new ArrayList<>(List.of("gcc", "-O2", "-Wall", "-pthread", "-o", product.toString()));
    gcc.add(module.resolve("src/main/c").resolve(source).toString());
    gcc.addAll(List.of(flags));
    output(gcc, Map.of());
    return product;
  }

  /** Runs a peer that reports through {@code rounds.h}, and returns its median in nanoseconds. */
  double peer(Path program, Map<String, String> environment, Object... arguments) {
    List<String> command =
        new ArrayList<>(
            List.of(
                "env",
                "BENCH_ROUNDS=" + (quick ? 3 : 10),
                "BENCH_MILLIS=" + ROUND_MILLIS,
                program.toString()));
    for (Object argument : arguments) {
      command.add(argument.toString());
    }
    double[] rounds =
        output(command, environment).lines().mapToDouble(Double::parseDouble).sorted().toArray();
    return (rounds[rounds.length / 2] + rounds[(rounds.length - 1) / 2]) / 2;
  }

  /** Runs any command that must succeed, and returns its standard output. */
  String output(List<String> command, Map<String, String> environment) {
    ProcessBuilder builder =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
    builder.environment().putAll(environment);
    try {
      Process process = builder.start();
      String output = new String(process.getInputStream().readAllBytes(), UTF_8);
      if (process.onExit().join().exitValue() != 0) {
        throw new IllegalStateException(command + " failed:\n" + output);
      }
      return output;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
