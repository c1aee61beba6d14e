package io.pindown.core.internal.cache;

import io.pindown.Access;
import java.lang.foreign.MemorySegment.Scope;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A registration that is under way, for which other misses inside its range wait. The range is the
 * merged one, so a waiter looks again afterwards: the merge may have failed.
 */
final class PendingMiss extends IntervalTree.Node<PendingMiss> {
  final Scope scope;
  final Access access;

  /** The entries that were dropped because the new one contains them. */
  final List<Entry> replaced = new ArrayList<>();

  /** The entries that were dropped to make room for the new one. */
  final List<Entry> evicted = new ArrayList<>();

  /** Guarded by the index's monitor. */
  boolean invalidated;

  final CompletableFuture<@Nullable Void> done = new CompletableFuture<>();

  PendingMiss(long start, long end, Scope scope, Access access) {
    super(start, end);
    this.scope = scope;
    this.access = access;
  }
}
