package io.pindown.cli.internal.ping;

import io.pindown.cli.internal.command.Report;
import io.pindown.cli.internal.output.Table;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Terminal.Style;
import io.pindown.cli.internal.output.Words;
import io.pindown.cli.internal.ping.PingProtocol.Operation;
import io.pindown.spi.Sizes;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The result of {@code ping HOST:PORT}. */
record PingReport(
    String device,
    String server,
    String serverDevice,
    List<Check> checks,
    List<Measurement> measurements,
    boolean passed)
    implements Report {
  /** Whether one operation moved the right bytes, and if not, the first that was wrong. */
  record Check(Operation operation, boolean passed, @Nullable String detail) {}

  record Measurement(
      Operation operation, long size, Latency latencyNanos, @Nullable Long bytesPerSecond) {}

  /** The times of operations that ran one at a time. Percentiles are by nearest rank. */
  record Latency(int samples, long min, long p50, long p90, long p99, long p999, long max) {
    /** Summarises at least one time, and sorts the array. */
    static Latency of(long[] nanos) {
      Arrays.sort(nanos);
      return new Latency(
          nanos.length,
          nanos[0],
          at(nanos, 500),
          at(nanos, 900),
          at(nanos, 990),
          at(nanos, 999),
          at(nanos, 1000));
    }

    private static long at(long[] sorted, long permille) {
      return sorted[(int) Math.ceilDiv(permille * sorted.length, 1000) - 1];
    }
  }

  @Override
  public void print(Terminal terminal) {
    terminal.print(Style.PLAIN, "From %s to %s at %s", device, serverDevice, server);
    terminal.section();
    if (!measurements.isEmpty()) {
      Table table =
          new Table(
              "OPERATION", "SIZE", "SAMPLES", "MIN", "MEDIAN", "90%", "99%", "MAX", "MB/s", "");
      measurements.forEach(row -> add(row, table));
      terminal.print(table.ofNumbers());
      terminal.section();
      terminal.print(
          "Times are round trips in microseconds, one at a time; the server echoes a send.");
      terminal.print("MB/s is millions of bytes a second, with up to 16 operations in flight.");
    }
    for (Check check : checks) {
      if (!check.passed) {
        terminal.print(
            Style.BAD, "FAILED: after a %s.", Words.of(check.operation) + " " + check.detail);
      }
    }
    if (passed) {
      terminal.print(Style.GOOD, "Passed: the bytes arrived intact at every size.");
    }
  }

  private static void add(Measurement row, Table table) {
    Latency latency = row.latencyNanos;
    table.row(
        Words.of(row.operation),
        Sizes.format(row.size),
        Words.number(latency.samples),
        decimal(latency.min / 1e3),
        decimal(latency.p50 / 1e3),
        decimal(latency.p90 / 1e3),
        decimal(latency.p99 / 1e3),
        decimal(latency.max / 1e3),
        row.bytesPerSecond == null ? "-" : decimal(row.bytesPerSecond / 1e6),
        "");
  }

  private static String decimal(double value) {
    return String.format(Locale.ROOT, value < 1 ? "%.3f" : "%,.1f", value);
  }
}
