package io.pindown.cli.internal.ping;

import io.pindown.cli.internal.command.Report;
import io.pindown.cli.internal.output.Table;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Terminal.Style;
import io.pindown.cli.internal.output.Words;
import io.pindown.spi.Sizes;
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
  record Check(PingOperation operation, boolean passed, @Nullable String detail) {}

  record Measurement(
      PingOperation operation, long size, Latency latencyNanos, @Nullable Long bytesPerSecond) {}

  @Override
  public void print(Terminal terminal) {
    terminal.line("From %s to %s at %s".formatted(device, serverDevice, server));
    terminal.line("");
    if (!measurements.isEmpty()) {
      printMeasurements(terminal);
    }
    for (Check check : checks) {
      if (!check.passed()) {
        terminal.line(
            Style.BAD,
            "FAILED: after a %s %s.".formatted(Words.of(check.operation()), check.detail()));
      }
    }
    if (passed) {
      terminal.line(Style.GOOD, "Passed: the bytes arrived intact at every size.");
    }
  }

  @Override
  public boolean succeeded() {
    return passed;
  }

  private void printMeasurements(Terminal terminal) {
    Table table =
        new Table()
            .ofNumbers()
            .heading("OPERATION", "SIZE", "SAMPLES", "MIN", "MEDIAN", "90%", "99%", "MAX", "MB/s");
    for (Measurement row : measurements) {
      Latency latency = row.latencyNanos();
      table.row(
          Words.of(row.operation()),
          Sizes.format(row.size()),
          Words.number(latency.samples()),
          decimal(latency.min() / 1e3),
          decimal(latency.p50() / 1e3),
          decimal(latency.p90() / 1e3),
          decimal(latency.p99() / 1e3),
          decimal(latency.max() / 1e3),
          row.bytesPerSecond() == null ? "-" : decimal(row.bytesPerSecond() / 1e6));
    }
    table.print(terminal);
    terminal.line("");
    terminal.line(
        "Times are round trips in microseconds, one at a time; a send is echoed by the server.");
    terminal.line("MB/s is millions of bytes a second, with up to 16 operations in flight.");
  }

  private static String decimal(double value) {
    return String.format(Locale.ROOT, value < 1 ? "%.3f" : "%,.1f", value);
  }
}
