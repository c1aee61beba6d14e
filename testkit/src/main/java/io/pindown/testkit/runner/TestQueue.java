package io.pindown.testkit.runner;

import static io.pindown.testkit.runner.Violation.require;

import io.pindown.Connection;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.WorkCompletion;
import io.pindown.WorkQueue;
import io.pindown.WorkQueueOptions;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/** A work queue that remembers its completions. Each post returns its token. For one thread. */
final class TestQueue {
  /** Polls are this short, so that only the rule on wake-ups depends on being woken. */
  private static final Duration SHORT_POLL = Duration.ofMillis(10);

  /** A copy of a completion. Only a success is sure to have a connection. */
  record Done(long bytes, @Nullable Connection connection, Optional<PindownException> failure) {}

  /** Two connections of the queue. */
  record Pair(Connection near, Connection far) {
    Pair connect() {
      near.connect(far.address());
      far.connect(near.address());
      return this;
    }

    void close() {
      near.close();
      far.close();
    }
  }

  /** A connection of the queue, and its peer, which makes progress without being polled. */
  record Served(Connection connection, Endpoint peer) {}

  /** By token, in the order of completion. */
  final Map<Long, Done> done = new LinkedHashMap<>();

  final WorkQueue real;
  private final Probe probe;
  private long lastToken;

  TestQueue(Probe probe, int sharedReceives) {
    this.probe = probe;
    probe.needEndpoints();
    WorkQueueOptions options = WorkQueueOptions.defaults().withSharedReceiveDepth(sharedReceives);
    boolean declared = sharedReceives == 0 || probe.capabilities.sharedReceives();
    Probe.need(declared, "no shared receives", () -> probe.domain.newWorkQueue(options));
    real = probe.own(probe.domain.newWorkQueue(options));
  }

  TestQueue(Probe probe) {
    this(probe, 0);
  }

  Pair unconnectedPair(EndpointOptions options) {
    return new Pair(real.newConnection(options), real.newConnection(options));
  }

  Pair pair() {
    return unconnectedPair(EndpointOptions.defaults()).connect();
  }

  Served serve() {
    Connection connection = real.newConnection();
    Endpoint peer = probe.own(probe.domain.newEndpoint());
    connection.connect(peer.address());
    peer.connect(connection.address());
    return new Served(connection, peer);
  }

  long read(Connection on, RemoteRegion source, Region target) {
    return post(token -> on.read(source, 0, target, 0, target.length(), token));
  }

  long write(Connection on, Region source, RemoteRegion target) {
    return post(token -> on.write(source, 0, target, 0, source.length(), token));
  }

  long send(Connection on, Region source) {
    return post(token -> on.send(source, 0, source.length(), token));
  }

  long receive(Connection on, Region target) {
    return post(token -> on.receive(target, 0, target.length(), token));
  }

  long sharedReceive(Region target) {
    return post(token -> real.receive(target, 0, target.length(), token));
  }

  /** Posts a receive at the far end and a send at the near one. Returns the receive's token. */
  long message(Pair pair, Region source, Region target) {
    long receive = receive(pair.far, target);
    send(pair.near, source);
    return receive;
  }

  private long post(LongPredicate operation) {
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
      throw Violation.failed("The work of " + what, result.failure.get());
    }
    return result;
  }

  void requireFailure(long token, String what) {
    require(await(token, what).failure.isPresent(), "This must fail, but succeeded: %s.", what);
  }

  /** Polls once, sleeping at most this long. */
  void poll(Duration timeout) {
    var _ = real.poll(this::remember, Integer.MAX_VALUE, timeout);
  }

  private void pollUntil(BooleanSupplier condition, String what) {
    long limit = Probe.timeout().toSeconds();
    for (long start = System.nanoTime(); !condition.getAsBoolean(); poll(SHORT_POLL)) {
      long seconds = TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - start);
      require(seconds < limit, "%s has not come in %d s.", what, limit);
    }
  }

  private void remember(WorkCompletion completion) {
    if (completion.token() == 0) {
      return; // news of a connection
    }
    Connection connection = completion.succeeded() ? completion.connection() : null;
    Done copy = new Done(completion.bytes(), connection, completion.failure());
    require(done.put(completion.token(), copy) == null, "A %s completed twice.", completion.kind());
  }
}
