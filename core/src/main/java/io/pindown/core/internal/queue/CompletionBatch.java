package io.pindown.core.internal.queue;

import io.pindown.Connection;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.WorkCompletion;
import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.spi.internal.queue.Operation;
import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * The completions that one poll has taken under the lock and hands to the user outside it, and the
 * view of the current one. Only the polling thread uses it.
 */
@SuppressWarnings({"ReferenceEquality", "EnumOrdinal"})
final class CompletionBatch implements WorkCompletion {
  /** The most that one poll takes. */
  static final int MAX_SIZE = 1024;

  private static final Kind[] KINDS = Kind.values();

  private static final class Entry {
    /** An ordinal, since storing a reference costs more. */
    int kind;

    long token;
    long bytes;
    boolean hasImmediate;
    int immediate;
    @Nullable Connection connection;
    @Nullable PindownException failure;
  }

  private Entry[] entries = {new Entry()};
  private int size;
  private int next;
  private int current;
  private @Nullable AbstractRegion[] toRelease = new AbstractRegion[1];

  /** The regions in {@link #toRelease}. A thread that closes the queue waits until it is 0. */
  private final AtomicInteger releases = new AtomicInteger();

  boolean isEmpty() {
    return next == size;
  }

  int size() {
    return size;
  }

  void clear() {
    size = 0;
    next = 0;
  }

  /**
   * Makes room for one more entry and the release of this many regions, so that adding cannot fail.
   */
  void reserve(int regions) {
    if (size == entries.length) {
      Entry[] larger = Arrays.copyOf(entries, 2 * size);
      for (int index = size; index < larger.length; index++) {
        larger[index] = new Entry();
      }
      entries = larger;
    }
    if (releases.getPlain() + regions > toRelease.length) {
      toRelease = Arrays.copyOf(toRelease, 2 * (releases.getPlain() + regions));
    }
  }

  void addNews(Kind kind, Connection connection) {
    Entry entry = add(kind, connection, null);
    entry.token = 0;
    entry.bytes = 0;
    entry.hasImmediate = false;
    entry.immediate = 0;
  }

  /** Adds an operation that is done, and gives up its holds. */
  void add(
      Operation operation,
      @Nullable Connection connection,
      @Nullable PindownException failure,
      RegionHolds holds) {
    Entry entry = add(kindOf(operation), connection, failure);
    entry.token = operation.token;
    entry.bytes = failure == null ? operation.bytes() : 0;
    entry.hasImmediate = failure == null && operation.receivedImmediate();
    entry.immediate = entry.hasImmediate ? operation.immediate() : 0;
    for (int buffer = 0; buffer < operation.tags(); buffer++) {
      AbstractRegion region = holds.giveUp(operation.tag(buffer));
      if (region != null) {
        toRelease[releases.getPlain()] = region;
        releases.setPlain(releases.getPlain() + 1);
      }
    }
  }

  private Entry add(
      Kind kind, @Nullable Connection connection, @Nullable PindownException failure) {
    Entry entry = entries[size++];
    entry.kind = kind.ordinal();
    if (entry.connection != connection) {
      entry.connection = connection;
    }
    if (entry.failure != failure) {
      entry.failure = failure;
    }
    return entry;
  }

  private static Kind kindOf(Operation operation) {
    return switch (operation.opcode()) {
      case READ -> Kind.READ;
      case WRITE -> Kind.WRITE;
      case SEND -> Kind.SEND;
      case RECEIVE -> Kind.RECEIVE;
      case FETCH_AND_ADD -> Kind.FETCH_AND_ADD;
      case COMPARE_AND_SWAP -> Kind.COMPARE_AND_SWAP;
      case PROBE -> throw new IllegalStateException("A heartbeat is no operation of the user's.");
    };
  }

  /** Releases the regions whose last operations were added. No lock is held. */
  void releaseRegions() {
    int count = releases.getPlain();
    for (int index = 0; index < count; index++) {
      RegionHolds.release(Objects.requireNonNull(toRelease[index]));
      toRelease[index] = null;
    }
    releases.setRelease(0);
  }

  /** Returns whether a poll has regions left to release. Any thread may ask. */
  boolean isReleasing() {
    return releases.get() > 0;
  }

  /** Makes the view show the next entry. */
  void advance() {
    current = next++;
  }

  @Override
  public Kind kind() {
    return KINDS[entries[current].kind];
  }

  @Override
  public long token() {
    return entries[current].token;
  }

  @Override
  public Connection connection() {
    Connection connection = entries[current].connection;
    if (connection == null) {
      throw new PindownException(
          Reason.INVALID_STATE,
          "This shared receive failed before any connection took it. Check succeeded() first.");
    }
    return connection;
  }

  @Override
  public boolean succeeded() {
    return entries[current].failure == null;
  }

  @Override
  public Optional<PindownException> failure() {
    return Optional.ofNullable(entries[current].failure);
  }

  @Override
  public long bytes() {
    return entries[current].bytes;
  }

  @Override
  public boolean hasImmediate() {
    return entries[current].hasImmediate;
  }

  @Override
  public int immediate() {
    return entries[current].immediate;
  }

  @Override
  public String toString() {
    return "WorkCompletion[%s, token %d, %s]"
        .formatted(
            kind(), token(), failure().map(Throwable::getMessage).orElse(bytes() + " bytes"));
  }
}
