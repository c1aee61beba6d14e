package io.pindown.core.internal.queue;

import io.pindown.Connection;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.WorkCompletion;
import io.pindown.WorkCompletion.Kind;
import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.spi.Work;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The completions that one poll has taken under the lock and hands to the user outside it. Only the
 * polling thread uses it.
 */
@SuppressWarnings("ReferenceEquality")
final class CompletionBatch {
  /** The most that one poll takes. */
  static final int MAX_SIZE = 1024;

  /**
   * The kind of each opcode, in the order of the opcodes, and then the kinds of news. A heartbeat
   * has no completion.
   */
  private static final List<Kind> KINDS =
      Stream.concat(
              Arrays.stream(Work.Opcode.values())
                  .map(opcode ->
                      opcode == Work.Opcode.PROBE ? Kind.WRITE : Kind.valueOf(opcode.name())),
              Stream.of(Kind.CONNECTED, Kind.DISCONNECTED))
          .toList();

  private static final class Entry implements WorkCompletion {
    /** An index into {@link #KINDS}, since storing a reference costs more. */
    int kind;

    long token;
    long bytes;
    boolean hasImmediate;
    int immediate;
    @Nullable Connection connection;
    @Nullable PindownException failure;

    @Override
    public Kind kind() {
      return KINDS.get(kind);
    }

    @Override
    public long token() {
      return token;
    }

    @Override
    public Connection connection() {
      if (connection == null) {
        throw new PindownException(
            Reason.INVALID_STATE,
            "This shared receive failed before any connection took it. Check succeeded() first.");
      }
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
      return succeeded() ? bytes : 0;
    }

    @Override
    public boolean hasImmediate() {
      return succeeded() && hasImmediate;
    }

    @Override
    public int immediate() {
      return hasImmediate() ? immediate : 0;
    }

    @Override
    public String toString() {
      return "WorkCompletion[%s, token %d, %s]"
          .formatted(
              kind(), token(), failure().map(Throwable::getMessage).orElse(bytes() + " bytes"));
    }
  }

  private Entry[] entries = {new Entry()};
  private int size;
  private int next;
  private @Nullable AbstractRegion[] toRelease = new AbstractRegion[1];

  private int releases;

  /**
   * Whether {@link #toRelease} has regions. A thread that closes the queue waits until it has none.
   */
  private final AtomicBoolean releasing = new AtomicBoolean();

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

  /** Adds news of a connection. If it throws, nothing has changed. */
  void addNews(Kind kind, Connection connection, @Nullable PindownException failure) {
    Entry entry = add(KINDS.lastIndexOf(kind), connection, failure);
    entry.token = 0;
    entry.bytes = 0;
    entry.hasImmediate = false;
  }

  /** Adds an operation that is done, and gives up its holds. If it throws, nothing has changed. */
  void add(
      Operation operation,
      @Nullable Connection connection,
      @Nullable PindownException failure,
      RegionHolds holds) {
    int tags = operation.tags();
    if (releases + tags > toRelease.length) {
      toRelease = Arrays.copyOf(toRelease, 2 * (releases + tags));
    }
    Entry entry = add(operation.opcodeIndex(), connection, failure);
    entry.token = operation.token;
    entry.bytes = operation.bytes();
    entry.hasImmediate = operation.receivedImmediate();
    entry.immediate = operation.immediate();
    if (tags == 1) {
      releaseLater(holds.giveUp(operation.tag(0)));
    } else {
      for (int buffer = 0; buffer < tags; buffer++) {
        releaseLater(holds.giveUp(operation.tag(buffer)));
      }
    }
  }

  private void releaseLater(@Nullable AbstractRegion region) {
    if (region != null) {
      toRelease[releases++] = region;
      releasing.setPlain(true);
    }
  }

  private Entry add(int kind, @Nullable Connection connection, @Nullable PindownException failure) {
    if (size == entries.length) {
      grow();
    }
    Entry entry = entries[size++];
    entry.kind = kind;
    if (entry.connection != connection) {
      entry.connection = connection;
    }
    if (entry.failure != failure) {
      entry.failure = failure;
    }
    return entry;
  }

  private void grow() {
    Entry[] larger = Arrays.copyOf(entries, 2 * size);
    for (int index = size; index < larger.length; index++) {
      larger[index] = new Entry();
    }
    entries = larger;
  }

  /** Releases the regions whose last operations were added. No lock is held. */
  void releaseRegions() {
    if (releases > 0) {
      for (int index = 0; index < releases; index++) {
        RegionHolds.release(Objects.requireNonNull(toRelease[index]));
        toRelease[index] = null;
      }
      releases = 0;
      releasing.setRelease(false);
    }
  }

  /** Returns whether a poll has regions left to release. Any thread may ask. */
  boolean isReleasing() {
    return releasing.get();
  }

  /** Returns the next completion. It is valid until the batch is filled again. */
  WorkCompletion next() {
    return entries[next++];
  }
}
