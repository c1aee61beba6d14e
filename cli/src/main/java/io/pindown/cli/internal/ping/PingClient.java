package io.pindown.cli.internal.ping;

import io.pindown.cli.internal.memory.TestPattern;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Words;
import io.pindown.cli.internal.ping.PingProtocol.Operation;
import io.pindown.cli.internal.ping.PingReport.Check;
import io.pindown.cli.internal.ping.PingReport.Latency;
import io.pindown.cli.internal.ping.PingReport.Measurement;
import io.pindown.spi.Sizes;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** The checks and measurements of {@code ping}. */
final class PingClient {
  private static final int MAX_SAMPLES = 1 << 20;
  private static final int MAX_IN_FLIGHT = 16;
  private static final long MAX_BYTES_IN_FLIGHT = 16 << 20;
  private static final int WARM_UP_ROUNDS = 50_000;

  /** The warm-up may take as long as this many rows of the result. */
  private static final int WARM_UP_ROWS = 10;

  private record Row(Operation operation, long size) {
    @Override
    public String toString() {
      return Words.of(operation) + " of " + Sizes.format(size);
    }
  }

  private final PingConnection connection;
  private final Terminal terminal;
  private final List<Row> rows = new ArrayList<>();
  private final long[] samples = new long[MAX_SAMPLES];
  private final Map<Operation, Check> checks = new EnumMap<>(Operation.class);

  /** What the server's buffer holds, as far as the last operation reached. */
  private TestPattern contents = PingProtocol.FIRST_CONTENTS;

  PingClient(PingConnection connection, List<Long> sizes, long maxMessage, Terminal terminal) {
    this.connection = connection;
    this.terminal = terminal;
    for (Operation operation : Operation.values()) {
      sizes.forEach(size -> rows.add(new Row(operation, size)));
    }
    rows.removeIf(row -> row.operation == Operation.SEND && row.size > maxMessage);
  }

  /** Checks the bytes, and if they are right, measures each row for about this long. */
  PingReport run(String device, Duration each) {
    // Reads come first, of bytes that the server made. Then they can show what the writes did.
    for (Row row : rows) {
      terminal.progress("Checking a " + row);
      if (row.operation != Operation.READ) {
        contents = new TestPattern(contents.seed() + 1);
        contents.fill(connection.outgoing.segment().asSlice(0, row.size));
      }
      contents.fillWithOpposite(incoming(row));
      connection.run(row.operation, row.size);
      compare(row);
    }
    List<Measurement> results = new ArrayList<>();
    if (passed()) {
      warmUp(WARM_UP_ROWS * each.toNanos());
      for (Row row : rows) {
        terminal.progress("Measuring %d of %d: %s".formatted(results.size() + 1, rows.size(), row));
        results.add(measure(row, each.toNanos()));
      }
    }
    List<Check> outcomes = List.copyOf(checks.values());
    return new PingReport(
        device, connection.server, connection.offer.device(), outcomes, results, passed());
  }

  private boolean passed() {
    return checks.values().stream().allMatch(Check::passed);
  }

  /** Runs small operations until the JIT compilers of both sides are done, or the time is up. */
  private void warmUp(long nanos) {
    terminal.progress("Warming up");
    // From here on all three buffers hold one pattern, so any transfer can be checked.
    contents.fill(connection.outgoing.segment());
    connection.run(Operation.WRITE, connection.outgoing.length());
    long start = System.nanoTime();
    for (int round = 0; round < WARM_UP_ROUNDS && System.nanoTime() - start < nanos; round++) {
      for (Operation operation : Operation.values()) {
        connection.run(operation, 1);
      }
    }
  }

  private Measurement measure(Row row, long nanos) {
    contents.fillWithOpposite(incoming(row));
    // An echo waits for the one before it, so it has no bandwidth worth reporting.
    boolean pipelined = row.operation != Operation.SEND;
    Latency latency = latency(row, pipelined ? nanos / 2 : nanos);
    Long bandwidth = pipelined ? bandwidth(row, nanos / 2) : null;
    compare(row);
    return new Measurement(row.operation, row.size, latency, bandwidth);
  }

  private Latency latency(Row row, long nanos) {
    long start = System.nanoTime();
    int count = 0;
    for (long before = start; before - start < nanos && count < samples.length; ) {
      connection.run(row.operation, row.size);
      samples[count] = System.nanoTime() - before;
      before += samples[count++];
    }
    return Latency.of(Arrays.copyOf(samples, count));
  }

  /** Returns the bytes a second with several operations in flight. */
  private long bandwidth(Row row, long nanos) {
    int inFlight = Math.clamp(MAX_BYTES_IN_FLIGHT / row.size, 2, MAX_IN_FLIGHT);
    long start = System.nanoTime();
    double count = 1;
    do {
      connection.post(row.operation, row.size);
      connection.awaitAtMost(inFlight - 1);
      count++;
    } while (System.nanoTime() - start < nanos);
    connection.run(row.operation, row.size);
    return Math.round(1e9 * count * (double) row.size / (double) (System.nanoTime() - start));
  }

  /** Notes the first wrong byte of each operation. */
  private void compare(Row row) {
    if (row.operation == Operation.WRITE) {
      connection.run(Operation.READ, row.size);
    }
    var wrong =
        contents.difference(incoming(row)).map(at -> "of " + Sizes.format(row.size) + ", " + at);
    Check check = new Check(row.operation, wrong.isEmpty(), wrong.orElse(null));
    checks.merge(row.operation, check, (earlier, _) -> earlier.passed() ? check : earlier);
  }

  private MemorySegment incoming(Row row) {
    return connection.incoming.segment().asSlice(0, row.size);
  }
}
