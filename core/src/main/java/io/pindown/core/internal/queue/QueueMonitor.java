package io.pindown.core.internal.queue;

import io.pindown.core.internal.telemetry.DomainMonitor;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.core.management.QueueMXBean;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import jdk.jfr.Category;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import jdk.jfr.Threshold;
import org.jspecify.annotations.Nullable;

/**
 * Finds slow operations by sampling: one that is first in line in two samples has waited between
 * them. Its monitor is taken before a queue's lock.
 */
final class QueueMonitor implements QueueMXBean, DomainMonitor.Sampled {
  private final String device;
  private final String name;
  private final Supplier<List<Queue>> queues;

  // What the last sample found.
  private Map<QueueConnection, Wait> waits = Map.of();
  private long connections;
  private long operations;

  QueueMonitor(String device, String name, Supplier<List<Queue>> queues) {
    this.device = device;
    this.name = name;
    this.queues = queues;
  }

  @Override
  public synchronized void sample() {
    Map<QueueConnection, Wait> earlier = waits;
    waits = new HashMap<>();
    connections = 0;
    operations = 0;
    for (Queue queue : queues.get()) {
      var _ =
          queue.locked(() -> {
            for (QueueConnection connection : queue.connections.all()) {
              if (connection != null && !connection.hasEnded()) {
                look(connection, earlier.get(connection));
              }
            }
            return null;
          });
    }
    if (Telemetry.isRecording()) {
      earlier.forEach((connection, wait) -> wait.record(!wait.equals(waits.get(connection))));
    }
  }

  private void look(QueueConnection connection, @Nullable Wait earlier) {
    SendQueue sends = connection.sends;
    connections++;
    operations +=
        sends.submitted - sends.done + connection.receives.submitted - connection.receives.done;
    if (sends.isDone() && !sends.isProbing()) {
      return;
    }
    if (earlier == null || earlier.first != sends.firstInLine()) {
      waits.put(connection, new Wait(sends.firstInLine()));
      return;
    }
    // Described only now, since most operations are seen once.
    earlier.peer = connection.end.peerName();
    earlier.operation = sends.isDone() ? "heartbeat" : sends.at(sends.done).describe();
    earlier.reason =
        sends.isDone() ? "The peer has not answered it." : sends.explainWait(sends.done);
    waits.put(connection, earlier);
  }

  @Override
  public synchronized long getConnections() {
    sample();
    return connections;
  }

  @Override
  public synchronized long getOperations() {
    sample();
    return operations;
  }

  @Override
  public double getOldestOperationSeconds() {
    return oldest().map(wait -> (System.nanoTime() - wait.since) / 1e9).orElse(0.0);
  }

  @Override
  public synchronized String getOldestOperation() {
    return oldest()
        .map(wait ->
            "A "
                + wait.operation
                + (wait.peer.isEmpty() ? "" : " with " + wait.peer)
                + ". "
                + wait.reason)
        .orElse("");
  }

  private synchronized Optional<Wait> oldest() {
    sample();
    return waits.values().stream()
        .filter(wait -> !wait.operation.isEmpty())
        .min(Comparator.comparingLong(wait -> wait.since));
  }

  /** The time that one operation spends first in line. */
  private final class Wait {
    final long first;
    final long since = System.nanoTime();
    String peer = "";
    String operation = "";
    String reason = "";

    /** An Object, so that the event's class is not loaded unless the recorder runs. */
    private @Nullable Object event = Telemetry.isRecording() ? SlowTransfer.start() : null;

    private boolean reported;

    Wait(long first) {
      this.first = first;
    }

    /** Records it when it passes the threshold, since it may never end, and when it has ended. */
    void record(boolean ended) {
      if (event == null) {
        event = SlowTransfer.start();
      }
      SlowTransfer slow = (SlowTransfer) event;
      slow.end();
      if ((ended || !reported) && !operation.isEmpty() && slow.shouldCommit()) {
        slow.device = device;
        slow.queue = name;
        slow.peer = peer;
        slow.operation = operation;
        slow.waitsFor = reason;
        slow.ended = ended;
        slow.commit();
        reported = true;
      }
    }
  }

  /** Its name and fields are API. */
  @Name("io.pindown.SlowTransfer")
  @Label("Slow Transfer")
  @Description("Recorded when a transfer passes the threshold, and again when it has ended")
  @Category("Pindown")
  @Threshold("500 ms")
  @StackTrace(false)
  static final class SlowTransfer extends Event {
    String device = "";
    String queue = "";
    String peer = "";
    String operation = "";
    String waitsFor = "";
    boolean ended;

    static Object start() {
      SlowTransfer event = new SlowTransfer();
      event.begin();
      return event;
    }
  }
}
