package io.pindown.messaging;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.ConnectOptions;
import io.pindown.Connection;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.WorkCompletion;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The batches of a client's session; on the loop only. They have a connection of their own, because
 * a refused key breaks the connection that it is used on, and that must not end calls or leases.
 */
final class Batches implements DomainQueue.Completions {
  /** How often an item may be in flight when a connection breaks with no item to blame. */
  private static final int MAX_LOSSES = 3;

  private final OpenSession session;
  private final ConnectOptions options;
  private final Backoff backoff = new Backoff();
  private final ArrayDeque<Item> waiting = new ArrayDeque<>();
  private final LinkedHashMap<Long, Item> posted = new LinkedHashMap<>();
  private @Nullable Connection connection;

  /** Where an atomic operation puts the old value. */
  private @Nullable Region word;

  private Loop.@Nullable Timer redial;
  private boolean usable;

  /** Whether it is known why the connection broke: an item failed, or we closed it. */
  private boolean explained;

  /** Why the last attempt to connect failed, until one succeeds. */
  private @Nullable PindownException dialFailure;

  private long postCount;

  Batches(OpenSession session, ConnectOptions options) {
    this.session = session;
    this.options = options;
  }

  private static final class Item {
    final Batch batch;
    final Operation operation;
    boolean everPosted;
    int losses;
    @Nullable Result result;

    Item(Batch batch, Operation operation) {
      this.batch = batch;
      this.operation = operation;
    }

    /**
     * An atomic operation cannot be repeated, so it must not share the fate of a refused key. And
     * an item that may have broken a connection is tried by itself, to find out.
     */
    boolean goesAlone() {
      return operation.kind == Operation.Kind.ATOMIC || losses > 0;
    }

    void fail(PindownException cause) {
      boolean unknown =
          everPosted
              && operation.kind != Operation.Kind.READ
              && cause.reason() != Reason.ACCESS_DENIED;
      finish(Optional.of(unknown ? Job.unknown("operation", cause) : cause), 0);
    }

    void finish(Optional<PindownException> failure, long previous) {
      result = new Result(failure, previous);
      batch.unfinished--;
      batch.completeIfFinished();
    }
  }

  /** One batch. It completes only when no item is in flight, so its memory is then free to use. */
  final class Batch extends Job<List<Result>> {
    private final List<Item> items;
    private int unfinished;
    private @Nullable PindownException abandoned;

    Batch(List<Operation> operations, Duration timeout) {
      super(session, 0, timeout);
      items = operations.stream().map(operation -> new Item(this, operation)).toList();
      unfinished = items.size();
    }

    @Override
    void start() {
      waiting.addAll(items);
      completeIfFinished();
      advance();
    }

    @Override
    void abandon(PindownException cause) {
      abandoned = cause;
      if (dialFailure != null) {
        String why = " Batches have no connection. " + dialFailure.getMessage();
        abandoned = new PindownException(cause.reason(), cause.getMessage() + why, dialFailure);
      }
      waiting.removeIf(item -> item.batch == this);
      for (Item item : items) {
        if (item.result == null && !posted.containsValue(item)) {
          item.fail(abandoned);
        }
      }
      completeIfFinished();
      // Only closing the connection takes back what was posted.
      if (unfinished > 0 && connection != null) {
        usable = false;
        explained = true;
        connection.close();
      }
    }

    private void completeIfFinished() {
      if (unfinished == 0 && !done.isDone()) {
        freeRoom();
        succeed(items.stream().map(item -> Objects.requireNonNull(item.result)).toList());
      }
    }
  }

  private void advance() {
    if (usable && !(posted.isEmpty() && waiting.isEmpty())) {
      session.loop.expectBulk();
    }
    if (connection == null && redial == null && !waiting.isEmpty()) {
      redial = session.loop.at(backoff.next(), this::connect);
    }
    while (usable && connection != null && word != null && !waiting.isEmpty()) {
      Item item = waiting.getFirst();
      if (!posted.isEmpty() && (item.goesAlone() || posted.lastEntry().getValue().goesAlone())) {
        return;
      }
      try {
        if (!item.operation.post.on(connection, word, postCount)) {
          return;
        }
        item.everPosted = true;
        posted.put(postCount++, waiting.removeFirst());
      } catch (PindownException e) {
        usable = e.reason() != Reason.CONNECTION_LOST && connection.disconnection().isEmpty();
        if (usable) {
          waiting.removeFirst().fail(e);
        }
      }
    }
  }

  private void connect() {
    redial = null;
    // The address that answered, in case the name has several.
    Peer server = session.peer();
    try {
      word = word != null ? word : session.queue.frames.allocate(Long.BYTES);
      connection = session.queue.newConnection(options.endpointOptions(), this);
      connection.startConnect(
          server.socketAddress(),
          session.limits.peerTimeout(),
          options.withGreeting(server.greeting()));
    } catch (PindownException e) {
      ended(e);
    }
  }

  @Override
  public void completed(WorkCompletion done) {
    switch (done.kind()) {
      case CONNECTED -> {
        usable = true;
        dialFailure = null;
        backoff.reset();
      }
      case DISCONNECTED -> {
        PindownException cause = done.failure().orElseThrow();
        dialFailure = done.connection().peer().isEmpty() ? cause : null;
        disconnected(cause);
      }
      default -> itemCompleted(done);
    }

    advance();
  }

  private void itemCompleted(WorkCompletion done) {
    PindownException failure = done.failure().orElse(null);
    usable &= failure == null;
    if (failure == null) {
      Item item = Objects.requireNonNull(posted.remove(done.token()));
      boolean atomic = item.operation.kind == Operation.Kind.ATOMIC;
      long previous = atomic ? Objects.requireNonNull(word).segment().get(JAVA_LONG, 0) : 0;
      item.finish(Optional.empty(), previous);
    } else if (failure.reason() != Reason.CONNECTION_LOST && failure.reason() != Reason.CLOSED) {
      explained = true;
      Objects.requireNonNull(posted.remove(done.token())).fail(failure);
    }
  }

  /** Repeats the reads and writes that were in flight. The same bytes go to the same place. */
  private void disconnected(PindownException cause) {
    if (connection != null) {
      connection.attach(null);
      connection.close();
    }
    connection = null;
    usable = false;
    while (!posted.isEmpty()) {
      Item item = posted.pollLastEntry().getValue();
      item.losses += explained ? 0 : 1;
      if (item.batch.abandoned != null) {
        item.fail(item.batch.abandoned);
      } else if (item.operation.kind == Operation.Kind.ATOMIC || item.losses == MAX_LOSSES) {
        item.fail(cause);
      } else {
        waiting.addFirst(item);
      }
    }
    explained = false;
  }

  /** Fails every item. At a session's end that keeps its keys from being tried on a later one. */
  void ended(PindownException cause) {
    session.loop.cancel(redial);
    disconnected(cause);
    while (!waiting.isEmpty()) {
      waiting.removeFirst().fail(cause);
    }
    if (word != null) {
      word.close();
      word = null;
    }
  }
}
