package ${package};

import static ${package}.${classPrefix}Device.LOCK;

import io.pindown.EndpointOptions;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.DriverQueue;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.function.Consumer;

/** A completion queue. */
final class ${classPrefix}Queue implements DriverQueue {
  private record Completion(int connection, Consumer<CompletionSink> report) {}

  private final ${classPrefix}Domain domain;
  private final Runnable onReady;
  private final Queue<Completion> completions = new ArrayDeque<>();
  private boolean armed;

  ${classPrefix}Queue(${classPrefix}Domain domain, Runnable onReady) {
    this.domain = domain;
    this.onReady = onReady;
  }

  @Override
  public DriverConnection newConnection(int number, EndpointOptions options) {
    return new ${classPrefix}Connection(domain, this, number, options);
  }

  /** Work starts when it is posted. An adapter's driver would ring the doorbell here. */
  @Override
  public void flush() {}

  @Override
  public boolean poll(CompletionSink sink) {
    synchronized (LOCK) {
      boolean found = !completions.isEmpty();
      while (!completions.isEmpty()) {
        completions.remove().report().accept(sink);
      }
      return found;
    }
  }

  @Override
  public boolean arm() {
    synchronized (LOCK) {
      armed = true;
    }
    return true;
  }

  /** Keeps a report for the next poll. The caller holds the lock. */
  void complete(int connection, Consumer<CompletionSink> report) {
    completions.add(new Completion(connection, report));
    if (armed) {
      armed = false;
      onReady.run();
    }
  }

  /** Drops a connection's reports before its number is reused. The caller holds the lock. */
  void forget(int connection) {
    completions.removeIf(completion -> completion.connection() == connection);
  }

  @Override
  public void close() {}
}
