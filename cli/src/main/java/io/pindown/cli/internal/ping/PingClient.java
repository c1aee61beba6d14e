package io.pindown.cli.internal.ping;

import io.pindown.cli.internal.memory.TestPattern;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Words;
import io.pindown.cli.internal.ping.PingReport.Check;
import io.pindown.cli.internal.ping.PingReport.Measurement;
import io.pindown.spi.Sizes;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The checks and measurements of {@code ping}. */
final class PingClient {
  private static final int MAX_SAMPLES = 1 << 20;
  private static final int MAX_IN_FLIGHT = 16;
  private static final long MAX_BYTES_IN_FLIGHT = 16 << 20;

  private static final int WARM_UP_ROUNDS = 50_000;

  /** The warm-up may take as long as this many rows of the result. */
  private static final int WARM_UP_ROWS = 10;

  private final PingConnection connection;
  private final List<Long> sizes;
  private final long maxMessage;
  private final Terminal terminal;
  private final long[] samples = new long[MAX_SAMPLES];
  private final Map<PingOperation, String> wrongBytes = new HashMap<>();

  /** What the server's buffer holds, as far as the last operation reached. */
  private TestPattern contents = PingProtocol.FIRST_CONTENTS;

  /** The sizes are in ascending order. */
  PingClient(PingConnection connection, List<Long> sizes, long maxMessage, Terminal terminal) {
    this.connection = connection;
    this.sizes = sizes;
    this.maxMessage = maxMessage;
    this.terminal = terminal;
  }

  /**
   * Moves a fresh pattern by each operation at each size. Reads come first, of bytes that the
   * server made, so that they can then be trusted to show what the writes did.
   */
  void checkBytes() {
    for (PingOperation operation : PingOperation.values()) {
      for (long size : sizesOf(operation)) {
        terminal.progress("Checking a %s of %s".formatted(Words.of(operation), Sizes.format(size)));
        if (operation != PingOperation.READ) {
          contents = new TestPattern(contents.seed() + 1);
          contents.fill(connection.outgoing(size));
        }
        contents.fillWithOpposite(connection.incoming(size));
        connection.run(operation, size);
        compare(operation, size);
      }
    }
  }

  /** Measures each operation at each size for about this long, unless bytes were wrong. */
  List<Measurement> measure(Duration each) {
    List<Measurement> measurements = new ArrayList<>();
    if (!wrongBytes.isEmpty()) {
      return measurements;
    }
    // From here on all three buffers hold one pattern, so any transfer can be checked.
    contents.fill(connection.outgoing(sizes.getLast()));
    connection.run(PingOperation.WRITE, sizes.getLast());
    warmUp(each.multipliedBy(WARM_UP_ROWS));
    int rows = Stream.of(PingOperation.values()).mapToInt(all -> sizesOf(all).size()).sum();
    for (PingOperation operation : PingOperation.values()) {
      for (long size : sizesOf(operation)) {
        terminal.progress(
            "Measuring %d of %d: %s of %s"
                .formatted(measurements.size() + 1, rows, Words.of(operation), Sizes.format(size)));
        measurements.add(measure(operation, size, each));
      }
    }
    return measurements;
  }

  /** Returns the outcome for each operation, over the checks and the measurements so far. */
  List<Check> checks() {
    return Stream.of(PingOperation.values())
        .filter(operation -> !sizesOf(operation).isEmpty())
        .map(operation ->
            new Check(operation, !wrongBytes.containsKey(operation), wrongBytes.get(operation)))
        .toList();
  }

  /** Runs small operations until the JIT compilers of both sides are done, or the time is up. */
  private void warmUp(Duration limit) {
    terminal.progress("Warming up");
    long start = System.nanoTime();
    for (int round = 0;
        round < WARM_UP_ROUNDS && System.nanoTime() - start < limit.toNanos();
        round++) {
      for (PingOperation operation : PingOperation.values()) {
        connection.run(operation, 1);
      }
    }
  }

  private Measurement measure(PingOperation operation, long size, Duration time) {
    contents.fillWithOpposite(connection.incoming(size));
    // An echo waits for the one before it, so it has no bandwidth worth reporting.
    boolean pipelined = operation != PingOperation.SEND;
    long nanos = pipelined ? time.toNanos() / 2 : time.toNanos();
    Latency latency = latency(operation, size, nanos);
    Long bandwidth = pipelined ? bandwidth(operation, size, nanos) : null;
    compare(operation, size);
    return new Measurement(operation, size, latency, bandwidth);
  }

  private Latency latency(PingOperation operation, long size, long nanos) {
    long start = System.nanoTime();
    long before = start;
    int count = 0;
    do {
      connection.run(operation, size);
      long after = System.nanoTime();
      samples[count++] = after - before;
      before = after;
    } while (before - start < nanos && count < samples.length);
    return Latency.of(Arrays.copyOf(samples, count));
  }

  /** Returns the bytes a second with several operations in flight. */
  private long bandwidth(PingOperation operation, long size, long nanos) {
    int inFlight = Math.clamp(MAX_BYTES_IN_FLIGHT / size, 2, MAX_IN_FLIGHT);
    long start = System.nanoTime();
    long count = 0;
    do {
      connection.awaitAtMost(inFlight - 1);
      connection.post(operation, size);
      count++;
    } while (System.nanoTime() - start < nanos);
    connection.awaitAtMost(inFlight - 1);
    connection.run(operation, size);
    return Math.round(
        1e9 * (double) (count + 1) * (double) size / (double) (System.nanoTime() - start));
  }

  private void compare(PingOperation operation, long size) {
    if (operation == PingOperation.WRITE) {
      connection.run(PingOperation.READ, size);
    }
    contents
        .difference(connection.incoming(size))
        .ifPresent(
            where -> wrongBytes.putIfAbsent(operation, "of " + Sizes.format(size) + ", " + where));
  }

  private List<Long> sizesOf(PingOperation operation) {
    return sizes.stream()
        .filter(size -> operation != PingOperation.SEND || size <= maxMessage)
        .toList();
  }
}
