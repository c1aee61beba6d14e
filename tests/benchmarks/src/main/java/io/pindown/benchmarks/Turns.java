package io.pindown.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.benchmarks.TcpPeer.Work;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/**
 * Pairs of processes, run as {@link TcpPeer} describes, that take short turns so that a slow spell
 * of the machine hits all alike. A server spins, so it is stopped while it is not its turn.
 */
final class Turns implements AutoCloseable {
  private final List<Process> processes = new ArrayList<>();

  /** Starts a server and a client with each command. */
  Turns(List<List<?>> commands) throws IOException {
    // A stopped process would outlive a run that fails or is interrupted.
    Runtime.getRuntime().addShutdownHook(new Thread(this::close));
    for (List<?> command : commands) {
      processes.add(Programs.start(command));
      processes.add(Programs.start(command, line(processes.getLast())));
      time(processes.size() / 2 - 1, Work.SMALL_READ);
    }
  }

  /** Returns the median nanoseconds of each pair. */
  double[] medians(Work work, int turns) throws IOException {
    double[][] nanos = new double[processes.size() / 2][turns];
    for (int turn = 0; turn < turns; turn++) {
      for (int pair = 0; pair < nanos.length; pair++) {
        nanos[pair][turn] = time(pair, work);
      }
    }
    return Arrays.stream(nanos).mapToDouble(Bench::median).toArray();
  }

  /** Lets each pair do some work that is not counted. */
  void warmUp(int turns, Work... works) throws IOException {
    for (int turn = 0; turn < turns; turn++) {
      for (Work work : works) {
        var _ = medians(work, 1);
      }
    }
  }

  private double time(int pair, Work work) throws IOException {
    long server = processes.get(2 * pair).pid();
    Process client = processes.get(2 * pair + 1);
    Programs.output("sh", "-c", "kill -CONT " + server);
    int count = work == Work.LARGE_READS ? 64 : 3_000;
    client.outputWriter(UTF_8).append(work + " " + count + "\n").flush();
    double nanos = Double.parseDouble(line(client));
    Programs.output("sh", "-c", "kill -STOP " + server);
    return nanos;
  }

  private static String line(Process process) throws IOException {
    return Objects.requireNonNull(process.inputReader(UTF_8).readLine(), "A peer has ended early.");
  }

  @Override
  public void close() {
    processes.reversed().forEach(Process::destroyForcibly);
  }
}
