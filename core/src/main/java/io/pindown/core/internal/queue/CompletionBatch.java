package io.pindown.core.internal.queue;

import io.pindown.Connection;
import io.pindown.Disconnect;
import io.pindown.PindownException;
import io.pindown.WorkCompletion;
import io.pindown.WorkCompletion.Kind;
import java.util.Arrays;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * The completions that one poll of a work queue has taken under the lock, and hands to the user
 * outside it. Only the polling thread uses it.
 */
@SuppressWarnings({"ReferenceEquality", "EnumOrdinal"})
final class CompletionBatch {
  /** The most that one poll takes. */
  private static final int MAX_SIZE = 1024;

  /** The kinds of operations are in the order of their opcodes. */
  private static final Kind[] KINDS = Kind.values();

  private static final class Entry extends Outcome implements WorkCompletion {
    /** An index into {@link #KINDS}, since storing a reference costs more. */
    int kind;

    long token;
    PolledConnection connection;

    Entry(PolledConnection connection) {
      this.connection = connection;
    }

    @Override
    public Kind kind() {
      return KINDS[kind];
    }

    @Override
    public long token() {
      return token;
    }

    @Override
    public Connection connection() {
      return connection;
    }

    @Override
    public boolean succeeded() {
      return failure == null;
    }

    @Override
    public Optional<PindownException> failure() {
      return Optional.ofNullable(failure);
    }

    @Override
    public long bytes() {
      return bytes;
    }

    @Override
    public boolean hasImmediate() {
      return hasImmediate;
    }

    @Override
    public int immediate() {
      return immediate;
    }

    @Override
    public OptionalLong invalidatedKey() {
      return keyInvalidated();
    }

    @Override
    public String toString() {
      return "WorkCompletion[%s, token %d, %s]"
          .formatted(kind(), token, failure().map(Throwable::getMessage).orElse(bytes + " bytes"));
    }
  }

  private final Queue queue;

  /** What a completion names if no connection of the user's took its shared receive. */
  private final PolledConnection none;

  private Entry[] entries;
  private int size;
  private int next;

  CompletionBatch(Queue queue, PolledConnection none) {
    this.queue = queue;
    this.none = none;
    entries = new Entry[] {new Entry(none)};
  }

  boolean isEmpty() {
    return next == size;
  }

  /** Returns the next completion, outside the lock. It is valid until the batch is filled again. */
  WorkCompletion next() {
    Entry entry = entries[next];
    if (entry.unfinished) {
      entry.finish(queue);
      entry.connection.endWasSeen |= entry.kind() == Kind.DISCONNECTED;
    }
    next++;
    return entry;
  }

  /** Fills the empty batch with at most this many completions, taking the connections in turn. */
  void collect(int wanted) {
    size = 0;
    next = 0;
    int limit = Math.min(wanted, MAX_SIZE);
    ConnectionList ready = queue.ready;
    do {
      int number = ready.peek();
      if (queue.connections.get(number) instanceof PolledConnection connection
          && !collect(connection, limit)) {
        if (size == limit) {
          // To the back, and with its other direction first, so that nothing is starved.
          connection.receivesFirst = !connection.receivesFirst;
          ready.add(ready.remove());
        }
        return;
      }
      var _ = ready.remove();
    } while (size < limit && !ready.isEmpty());
  }

  /** Returns false if the connection has more for a later batch. */
  private boolean collect(PolledConnection connection, int limit) {
    if (connection.routine && connection.onReported == null) {
      return addOperations(connection, limit);
    }
    if (connection.isSettingUp() || (!connection.known && !connection.hasEnded())) {
      return true;
    }
    int first = size;
    Runnable onReported = connection.onReported;
    if (onReported != null) {
      addNews(Kind.CONNECTED, connection, null);
      connection.onReported = null;
      onReported.run();
    }
    return addOperations(connection, limit) && addEnd(connection, first, limit);
  }

  private boolean addOperations(PolledConnection connection, int limit) {
    return connection.receivesFirst
        ? add(connection, connection.receives, limit) && add(connection, connection.sends, limit)
        : add(connection, connection.sends, limit) && add(connection, connection.receives, limit);
  }

  private boolean add(PolledConnection connection, OperationRing ring, int limit) {
    while (ring.taken != ring.done) {
      if (size == limit) {
        return false;
      }
      addOldest(connection, ring);
    }
    return true;
  }

  private void addOldest(PolledConnection connection, OperationRing ring) {
    Operation operation = ring.at(ring.taken);
    Entry entry = nextEntry(operation.opcodeIndex(), connection.known ? connection : none);
    entry.token = operation.token;
    if (!connection.known) {
      operation.failed = true;
    }
    connection.take(ring, operation, entry);
    size++;
  }

  /** Adds {@code DISCONNECTED} if it is due, and returns false if that needs a later batch. */
  private boolean addEnd(PolledConnection connection, int first, int limit) {
    Disconnect end = connection == none ? null : connection.disconnect();
    if (end == null) {
      return true;
    }
    if (connection.known) {
      // A handler may answer a success with a new post, whose failure has to come before the end.
      for (int index = first; index < size; index++) {
        if (entries[index].succeeded()) {
          return false;
        }
      }
      if (size == limit) {
        return false;
      }
      addNews(Kind.DISCONNECTED, connection, connection.endAsFailure(end));
    }
    connection.endIsCollected = true;
    queue.connections.remove(connection);
    return true;
  }

  private void addNews(Kind kind, PolledConnection connection, @Nullable PindownException failure) {
    Entry entry = nextEntry(kind.ordinal(), connection);
    entry.token = 0;
    entry.completeEmpty(failure);
    entry.unfinished = kind == Kind.DISCONNECTED;
    size++;
  }

  /** Returns the entry at {@link #size}, which the caller raises once the entry is filled. */
  private Entry nextEntry(int kind, PolledConnection connection) {
    if (size == entries.length) {
      grow();
    }
    Entry entry = entries[size];
    entry.kind = kind;
    if (entry.connection != connection) {
      entry.connection = connection;
    }
    return entry;
  }

  private void grow() {
    Entry[] larger = Arrays.copyOf(entries, 2 * size);
    for (int index = size; index < larger.length; index++) {
      larger[index] = new Entry(none);
    }
    entries = larger;
  }
}
