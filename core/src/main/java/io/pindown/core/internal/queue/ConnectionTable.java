package io.pindown.core.internal.queue;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A queue's connections by number. */
final class ConnectionTable {
  private static final int MAX_CONNECTIONS = (1 << 24) - 1;

  private final List<ConnectionList> lists;
  private final ConnectionList free = new ConnectionList();
  private @Nullable QueueConnection[] slots = new QueueConnection[2];
  private int recent;
  private int nextNumber = WorkIds.SHARED + 1;

  /** Serves these lists too, which it enlarges as it gives out numbers. */
  ConnectionTable(ConnectionList... lists) {
    this.lists = List.of(lists);
  }

  /** Returns the number for the next {@link #add}. */
  int freeNumber() {
    if (free.isEmpty()) {
      if (nextNumber > MAX_CONNECTIONS) {
        throw new PindownException(
            Reason.TOO_LARGE,
            "Cannot create a connection: the queue has %d. Close some.".formatted(MAX_CONNECTIONS));
      }
      if (nextNumber == slots.length) {
        free.reserve(2 * nextNumber);
        lists.forEach(list -> list.reserve(2 * nextNumber));
        slots = Arrays.copyOf(slots, 2 * nextNumber);
      }
      free.add(nextNumber++);
    }
    return free.peek();
  }

  void add(QueueConnection connection) {
    if (connection.number != WorkIds.SHARED) {
      var _ = free.remove();
    }
    slots[connection.number] = connection;
  }

  /** Frees the number of a connection that has ended and has nothing left to hand out. */
  void remove(QueueConnection connection) {
    slots[connection.number] = null;
    free.add(connection.number);
  }

  @Nullable QueueConnection get(int number) {
    // The guess lets the processor go on before the number has been loaded from a completion.
    int guess = recent;
    if (number == guess) {
      return slots[guess];
    }
    if (number < 0 || number >= slots.length) {
      return null;
    }
    recent = number;
    return slots[number];
  }

  /** Returns the connections, with nulls between them. */
  @Nullable QueueConnection[] all() {
    return slots;
  }

  /** Returns whether a thread is setting up any connection outside the lock. */
  boolean isAnyInStep() {
    for (QueueConnection connection : slots) {
      if (connection != null && connection.inStep) {
        return true;
      }
    }
    return false;
  }
}
