package io.pindown.core.internal.queue;

import io.pindown.PindownException;
import io.pindown.spi.Work.Opcode;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** How an operation ended: what a work queue's completion and an endpoint's transfer both show. */
abstract class Outcome {
  long bytes;
  boolean hasImmediate;
  int immediate;
  @Nullable PindownException failure;

  /** Whether {@link #finish} has something to do. */
  boolean unfinished;

  private boolean hasInvalidatedKey;
  private long invalidatedKey;

  /**
   * Takes the result of an operation that is done, under the queue's lock.
   *
   * @param deferred whether the release of one of its regions was deferred
   */
  @SuppressWarnings("ReferenceEquality")
  void complete(Operation operation, @Nullable PindownException why, boolean deferred) {
    // Skip a redundant write, since the collector's barrier costs as much as a lock.
    if (failure != why) {
      failure = why;
    }
    boolean received = operation.is(Opcode.RECEIVE) && why == null;
    bytes = why == null ? operation.bytes() : 0;
    hasImmediate = received && operation.carriesImmediate();
    immediate = hasImmediate ? operation.immediate() : 0;
    hasInvalidatedKey = received && operation.hasInvalidatedKey;
    if (hasInvalidatedKey) {
      invalidatedKey = operation.remoteKey();
    }
    unfinished = deferred || hasInvalidatedKey;
  }

  /** Makes it an outcome of no operation. */
  final void completeEmpty(@Nullable PindownException why) {
    failure = why;
    bytes = 0;
    hasImmediate = false;
    immediate = 0;
    hasInvalidatedKey = false;
    unfinished = false;
  }

  /** Does what must precede the user's seeing it, and may deregister. No lock is held. */
  final void finish(Queue queue) {
    queue.references.releaseDeferred();
    if (hasInvalidatedKey) {
      queue.references.domain.endKey(invalidatedKey);
    }
  }

  final OptionalLong keyInvalidated() {
    return hasInvalidatedKey ? OptionalLong.of(invalidatedKey) : OptionalLong.empty();
  }
}
