package io.pindown.messaging;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.Connection;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.WorkCompletion;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The batches of a client's session; on the loop only. They have a connection of their own, because
 * a refused key breaks the connection that it is used on, and that must not end calls or leases.
 */
final class Batches implements DomainQueue.Completions {
  /** How often an item may be in flight when a connection breaks with no item to blame. */
  private static final int MAX_LOSSES = 3;

  private static final Result SUCCESS = new Result(Optional.empty(), 0);

  private final Loop loop;
  private final DomainQueue queue;
  private final Function<DomainQueue.Completions, Connection> dial;
  private final Backoff backoff = new Backoff();
  private final ArrayDeque<Item> waiting = new ArrayDeque<>();
  private final Map<Long, Item> posted = new LinkedHashMap<>();
  private @Nullable Connection connection;
  private @Nullable Region previous;
  private Loop.@Nullable Timer redial;
  private boolean usable;
  private boolean postedAlone;

  /** Whether it is known why the connection broke: an item failed, or we closed it. */
  private boolean explained;

  private long postCount;

  /** Makes batches whose connections {@code dial} starts to connect. */
  Batches(Loop loop, DomainQueue queue, Function<DomainQueue.Completions, Connection> dial) {
    this.loop = loop;
    this.queue = queue;
    this.dial = dial;
  }

  private static final class Item {
    final Batch batch;
    final int index;
    final Operation operation;
    boolean everPosted;
    int losses;

    Item(Batch batch, int index) {
      this.batch = batch;
      this.index = index;
      this.operation = batch.operations.get(index);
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
      PindownException failure = unknown ? Job.unknown("operation", cause) : cause;
      batch.record(index, new Result(Optional.of(failure), 0));
    }
  }

  /** One batch. It completes only when no item is in flight, so its memory is then free to use. */
  final class Batch extends Job<List<Result>> {
    private final List<Operation> operations;
    private final Result[] results;
    private int unfinished;
    private Runnable freeRoom = () -> {};
    private @Nullable PindownException abandoned;

    private Batch(List<Operation> operations) {
      this.operations = operations;
      results = new Result[operations.size()];
      unfinished = results.length;
    }

    @Override
    void start(Runnable freeRoom) {
      this.freeRoom = freeRoom;
      for (int index = 0; index < results.length; index++) {
        waiting.add(new Item(this, index));
      }
      completeIfFinished();
      advance();
    }

    @Override
    void refuse(PindownException cause) {
      succeed(Collections.nCopies(results.length, new Result(Optional.of(cause), 0)));
    }

    @Override
    void abandon(PindownException cause) {
      abandoned = cause;
      List<Item> unposted = waiting.stream().filter(item -> item.batch == this).toList();
      waiting.removeIf(item -> item.batch == this);
      unposted.forEach(item -> item.fail(cause));
      // Only closing the connection takes back what was posted.
      if (unfinished > 0 && connection != null) {
        usable = false;
        explained = true;
        connection.close();
      }
    }

    private void record(int index, Result result) {
      results[index] = result;
      unfinished--;
      completeIfFinished();
    }

    private void completeIfFinished() {
      if (unfinished == 0) {
        freeRoom.run();
        succeed(List.of(results));
      }
    }
  }

  Batch newBatch(List<Operation> operations) {
    return new Batch(operations);
  }

  private void advance() {
    if (connection == null && redial == null && !waiting.isEmpty()) {
      redial = loop.at(backoff.next(), this::connect);
    }
    while (usable && connection != null && previous != null && !waiting.isEmpty()) {
      Item item = waiting.getFirst();
      if (!posted.isEmpty() && (postedAlone || item.goesAlone())) {
        return;
      }
      try {
        if (!item.operation.post.on(connection, previous, postCount)) {
          return;
        }
        item.everPosted = true;
        postedAlone = item.goesAlone();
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
    try {
      previous = previous != null ? previous : queue.allocateForConnection(Long.BYTES);
      connection = dial.apply(this);
    } catch (PindownException e) {
      failWaiting(e);
    }
  }

  @Override
  public void completed(WorkCompletion done) {
    if (!done.connection().equals(connection)) {
      return;
    }
    switch (done.kind()) {
      case CONNECTED -> {
        usable = true;
        backoff.reset();
      }
      case DISCONNECTED -> disconnected(done.failure().orElseThrow());
      default -> itemCompleted(done);
    }
    advance();
  }

  private void itemCompleted(WorkCompletion done) {
    PindownException failure = done.failure().orElse(null);
    if (failure != null) {
      usable = false;
      if (failure.reason() == Reason.CONNECTION_LOST || failure.reason() == Reason.CLOSED) {
        return;
      }
      explained = true;
    }
    Item item = posted.remove(done.token());
    if (item == null) {
      return;
    }
    if (failure != null) {
      item.fail(failure);
    } else if (item.operation.kind == Operation.Kind.ATOMIC && previous != null) {
      long word = previous.segment().get(JAVA_LONG, 0);
      item.batch.record(item.index, new Result(Optional.empty(), word));
    } else {
      item.batch.record(item.index, SUCCESS);
    }
  }

  /** Repeats the reads and writes that were in flight. The same bytes go to the same place. */
  private void disconnected(PindownException cause) {
    if (connection != null) {
      connection.close();
    }
    connection = null;
    usable = false;
    List<Item> interrupted = new ArrayList<>(posted.values());
    posted.clear();
    for (Item item : interrupted.reversed()) {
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

  private void failWaiting(PindownException cause) {
    while (!waiting.isEmpty()) {
      waiting.removeFirst().fail(cause);
    }
  }

  /** Fails everything, since keys must not be tried on a later session. */
  void ended(PindownException cause) {
    if (redial != null) {
      redial.cancel();
    }
    disconnected(cause);
    failWaiting(cause);
    if (previous != null) {
      previous.close();
    }
  }
}
