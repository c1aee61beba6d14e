package io.pindown.core.internal.queue;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.WorkCompletion.Kind;
import io.pindown.core.internal.queue.OpenConnection.Stage;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Moves what is done from the engine into a batch, in the order that the user is promised. Each
 * step makes its objects before it changes anything, so a full heap loses no completion. The caller
 * holds the engine's lock.
 */
final class CompletionCollector {
  private final QueueEngine engine;
  private final @Nullable SharedReceives shared;
  private final RegionHolds holds;
  private final CompletionBatch batch;

  CompletionCollector(QueueEngine engine, RegionHolds holds, CompletionBatch batch) {
    this.engine = engine;
    this.shared = engine.shared();
    this.holds = holds;
    this.batch = batch;
  }

  /** Fills the empty batch with at most this many completions, taking the connections in turn. */
  void collect(int limit) {
    batch.clear();
    if (!collectLone()) {
      int most = Math.min(limit, CompletionBatch.MAX_SIZE);
      if (shared != null) {
        collectFailed(shared, most);
      }
      collectInTurn(most);
    }
  }

  /**
   * Takes the engine's only completion, if it has just one and that is a plain success. The loops
   * below would cost more to set up than the completion does.
   */
  private boolean collectLone() {
    ManagedConnection managed = engine.onlyReady();
    Operation operation = managed == null ? null : managed.peekOnly();
    if (managed == null || operation == null || operation.failed()) {
      return false;
    }
    OpenConnection connection = (OpenConnection) Objects.requireNonNull(managed.attachment);
    if (connection.stage != Stage.KNOWN) {
      return false;
    }
    batch.add(operation, connection, null, holds);
    managed.take(operation);
    engine.removeReady(managed);
    return true;
  }

  private void collectInTurn(int limit) {
    while (batch.size() < limit) {
      ManagedConnection managed = engine.peekReady();
      if (managed == null) {
        return;
      }
      OpenConnection connection = (OpenConnection) Objects.requireNonNull(managed.attachment);
      boolean emptied = collect(connection, managed, limit);
      engine.removeReady(managed);
      if (!emptied) {
        managed.switchDirection();
        engine.listReady(managed);
      } else if (managed.isClosed()
          && connection.stage != Stage.KNOWN
          && connection.stage != Stage.CONNECTING) {
        engine.forget(managed);
      }
    }
  }

  /** Returns false if the batch filled up first. */
  private boolean collect(OpenConnection connection, ManagedConnection managed, int limit) {
    if (connection.stage == Stage.CONNECTING) {
      return true;
    }
    if (connection.stage == Stage.HIDDEN) {
      return !managed.isClosed() || collectUnclaimed(managed, limit);
    }
    if (connection.stage == Stage.ARRIVING) {
      batch.addNews(Kind.CONNECTED, connection, null);
      connection.stage = Stage.KNOWN;
      Objects.requireNonNull(connection.onArrival).run();
    }
    for (Operation operation = managed.peek(); operation != null; operation = managed.peek()) {
      if (batch.size() == limit) {
        return false;
      }
      batch.add(
          operation,
          connection,
          operation.failed() ? holds.failureOf(managed, operation) : null,
          holds);
      managed.take(operation);
    }
    if (managed.hasEnded() && connection.stage == Stage.KNOWN && connection.link.settleEnd()) {
      if (batch.size() == limit) {
        return false;
      }
      batch.addNews(Kind.DISCONNECTED, connection, connection.link.endAsFailure());
      connection.stage = Stage.REPORTED_ENDED;
    }
    return true;
  }

  /** Gives back the shared receives that a peer used up before its handshake failed. */
  private boolean collectUnclaimed(ManagedConnection managed, int limit) {
    for (Operation operation = managed.peek(); operation != null; operation = managed.peek()) {
      if (batch.size() == limit) {
        return false;
      }
      batch.add(
          operation,
          null,
          new PindownException(
              Reason.CONNECTION_LOST,
              "A shared receive was taken by a peer that did not finish connecting. Post it again."),
          holds);
      managed.take(operation);
    }
    return true;
  }

  private void collectFailed(SharedReceives shared, int limit) {
    for (Operation operation = shared.peekFailed();
        operation != null && batch.size() < limit;
        operation = shared.peekFailed()) {
      PindownException revoked = holds.revocationOf(operation);
      batch.add(operation, null, revoked != null ? revoked : shared.failureOf(operation), holds);
      shared.takeFailed();
    }
  }

  /** Abandons all operations of a closed engine, with no completion. */
  void discardAll() {
    for (int number = 0; number < engine.numberLimit(); number++) {
      ManagedConnection managed = engine.connection(number);
      if (managed != null) {
        for (Operation operation = managed.peek(); operation != null; operation = managed.peek()) {
          holds.abandon(operation);
          managed.take(operation);
        }
      }
    }
    if (shared != null) {
      for (Operation operation = shared.peekFailed();
          operation != null;
          operation = shared.peekFailed()) {
        holds.abandon(operation);
        shared.takeFailed();
      }
    }
  }
}
