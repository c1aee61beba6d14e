package io.pindown.ffi.internal.verbs.queue;

import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Finds a queue's connection for a completion, without allocating: by the slot in its request id,
 * or for a shared receive by the number of its queue pair.
 */
final class ConnectionTable {
  private final BitSet taken = new BitSet();
  private @Nullable VerbsConnection[] bySlot = new VerbsConnection[1];

  /** For each connection, its queue pair's number above its slot. The first few are sorted. */
  private long[] byNumber = new long[1];

  private int count;

  /** Returns a slot that is free, and makes sure that {@link #add} will not allocate. */
  int freeSlot() {
    int slot = taken.nextClearBit(0);
    if (slot == bySlot.length) {
      byNumber = Arrays.copyOf(byNumber, 2 * slot);
      bySlot = Arrays.copyOf(bySlot, 2 * slot);
    }
    taken.set(slot);
    taken.clear(slot);
    return slot;
  }

  void add(VerbsConnection connection) {
    int slot = connection.place.slot();
    taken.set(slot);
    bySlot[slot] = connection;
    int index = ~Arrays.binarySearch(byNumber, 0, count, entry(connection));
    System.arraycopy(byNumber, index, byNumber, index + 1, count++ - index);
    byNumber[index] = entry(connection);
  }

  /** Removes a connection. Its slot stays taken until {@link #release}. */
  void remove(VerbsConnection connection) {
    bySlot[connection.place.slot()] = null;
    int index = Arrays.binarySearch(byNumber, 0, count, entry(connection));
    System.arraycopy(byNumber, index + 1, byNumber, index, --count - index);
  }

  /** Frees a slot, once no completion can name it any more. */
  void release(int slot) {
    taken.clear(slot);
  }

  /** Returns the connection of a completion, or null if that has been removed. */
  @Nullable VerbsConnection of(long completion) {
    long requestId = NativeCompletion.requestId(completion);
    if (RequestId.kind(requestId) != RequestId.SHARED_RECEIVE) {
      return inSlot(RequestId.slot(requestId));
    }
    long number = NativeCompletion.queuePairNumber(completion);
    int found = Arrays.binarySearch(byNumber, 0, count, number << 32);
    int index = found < 0 ? ~found : found;
    return index < count && byNumber[index] >> 32 == number ? inSlot((int) byNumber[index]) : null;
  }

  @Nullable VerbsConnection inSlot(int slot) {
    return bySlot[slot];
  }

  List<VerbsConnection> all() {
    return Arrays.stream(bySlot).filter(Objects::nonNull).toList();
  }

  private static long entry(VerbsConnection connection) {
    return (long) connection.queuePairNumber << 32 | connection.place.slot();
  }
}
