package io.pindown.driver.mlx5.internal;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.function.LongSupplier;

/**
 * The kernel's cache of memory keys. Creating a key is slow, so Linux keeps closed ones in a stack
 * for each size of table, and gives the top one, unchanged, to the next registration of that size.
 */
final class MkeyCache {
  /** The smallest cached keys have room for this many entries. The others double from there. */
  private static final long SMALLEST = 4;

  private final Map<Long, Deque<Long>> closedByRoom = new HashMap<>();
  private final Map<Long, Long> roomOfLiveKeys = new HashMap<>();

  /** Returns the key for a table of this many entries: a closed one, or else a new one. */
  long next(long entries, LongSupplier newKey) {
    Deque<Long> closed = closed(room(entries));
    return closed.isEmpty() ? newKey.getAsLong() : closed.getFirst();
  }

  /** Records that the key from {@link #next} is now in use. */
  void opened(long key, long entries) {
    closed(room(entries)).removeFirstOccurrence(key);
    roomOfLiveKeys.put(key, room(entries));
  }

  /** Takes back a key that was in use. */
  void revoked(long key) {
    Long room = roomOfLiveKeys.remove(key);
    if (room != null) {
      closed(room).addFirst(key);
    }
  }

  private Deque<Long> closed(long room) {
    return closedByRoom.computeIfAbsent(room, _ -> new ArrayDeque<>());
  }

  private static long room(long entries) {
    return Math.max(SMALLEST, Long.highestOneBit(entries - 1) << 1);
  }
}
