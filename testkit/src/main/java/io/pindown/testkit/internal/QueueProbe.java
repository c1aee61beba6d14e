package io.pindown.testkit.internal;

import static io.pindown.testkit.internal.Violation.require;

import io.pindown.Connection;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.WorkCompletion;
import io.pindown.WorkQueue;
import io.pindown.WorkQueueOptions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.LongPredicate;

/** A work queue that remembers its completions by token. Its probe closes it. For one thread. */
final class QueueProbe {
  /** Polls are this short, so that only the rule on wake-ups depends on being woken. */
  private static final Duration SHORT_POLL = Duration.ofMillis(10);

  /** A copy of a completion. Only a success is sure to have a connection. */
  record Done(long bytes, Optional<Connection> connection, Optional<PindownException> failure) {}

  /** Two connections of the queue, connected to each other. */
  record Pair(Connection near, Connection far) {}

  /** A connection of the queue, and its peer, which makes progress without being polled. */
  record Served(Connection connection, Endpoint peer) {}

  final WorkQueue queue;
  private final Probe probe;
  private final Map<Long, Done> done = new LinkedHashMap<>();
  private long lastToken;

  QueueProbe(Probe probe) {
    this(probe, WorkQueueOptions.defaults());
  }

  QueueProbe(Probe probe, WorkQueueOptions options) {
    this.probe = probe;
    probe.needEndpoints();
    queue = probe.domain.newWorkQueue(options);
    probe.onClose(queue::close);
  }

  Pair unconnectedPair(EndpointOptions options) {
    return new Pair(queue.newConnection(options), queue.newConnection(options));
  }

  static Pair connect(Pair pair) {
    pair.near.connect(pair.far.address());
    pair.far.connect(pair.near.address());
    return pair;
  }

  Pair pair() {
    return connect(unconnectedPair(EndpointOptions.defaults()));
  }

  Served serve() {
    Connection connection = queue.newConnection();
    Endpoint peer = probe.endpoint(probe.domain, EndpointOptions.defaults());
    connection.connect(peer.address());
    peer.connect(connection.address());
    return new Served(connection, peer);
  }

  /**
   * Posts an operation under a new token, polling while there is no room, and returns the token.
   */
  long post(LongPredicate operation) {
    long token = ++lastToken;
    pollUntil(() -> operation.test(token), "Room for an operation");
    return token;
  }

  Done await(long token, String what) {
    pollUntil(() -> done.containsKey(token), "The completion of " + what);
    return Objects.requireNonNull(done.get(token));
  }

  Done requireSuccess(long token, String what) {
    Done result = await(token, what);
    if (result.failure.isPresent()) {
      PindownException failure = result.failure.get();
      throw new Violation(
          "This failed: %s. %s".formatted(what, Violation.describe(failure)), failure);
    }
    return result;
  }

  /** Returns the tokens that have completed, in the order in which they did. */
  List<Long> completed() {
    return new ArrayList<>(done.keySet());
  }

  /** Polls once, sleeping at most this long. */
  void poll(Duration timeout) {
    var _ = queue.poll(this::remember, Integer.MAX_VALUE, timeout);
  }

  void poll() {
    poll(SHORT_POLL);
  }

  void pollUntil(BooleanSupplier condition, String what) {
    Duration timeout = Probe.timeout();
    long start = System.nanoTime();
    while (!condition.getAsBoolean()) {
      require(
          System.nanoTime() - start < timeout.toNanos(),
          "%s has not come in %d s.",
          what,
          timeout.toSeconds());
      poll();
    }
  }

  private void remember(WorkCompletion completion) {
    if (completion.token() == 0) {
      return; // news of a connection
    }
    Optional<Connection> connection =
        completion.succeeded() ? Optional.of(completion.connection()) : Optional.empty();
    Done copy = new Done(completion.bytes(), connection, completion.failure());
    require(done.put(completion.token(), copy) == null, "A %s completed twice.", completion.kind());
  }
}
