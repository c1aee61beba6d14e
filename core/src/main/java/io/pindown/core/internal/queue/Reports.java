package io.pindown.core.internal.queue;

import io.pindown.PindownException.Reason;
import io.pindown.spi.CompletionSink;
import org.jspecify.annotations.Nullable;

/** Matches what a driver's poll reports to operations. A report of something unknown is ignored. */
final class Reports implements CompletionSink {
  private final QueueEngine engine;

  Reports(QueueEngine engine) {
    this.engine = engine;
  }

  private @Nullable ManagedConnection open(int number) {
    ManagedConnection connection = engine.connection(number);
    return connection == null || connection.hasEnded() ? null : connection;
  }

  @Override
  public void succeeded(long id) {
    ManagedConnection connection = open(WorkIds.connection(id));
    if (connection != null) {
      noteAnswer(connection, id);
      connection.sends.succeeded(WorkIds.sequence(id));
      engine.reported(connection);
    }
  }

  @Override
  public void succeededThrough(long id) {
    ManagedConnection connection = open(WorkIds.connection(id));
    if (connection != null) {
      noteAnswer(connection, id);
      connection.sends.succeededThrough(WorkIds.sequence(id));
      engine.reported(connection);
    }
  }

  /** The answer to a heartbeat does not put off the next one. */
  private static void noteAnswer(ManagedConnection connection, long id) {
    if (!connection.sends.isProbe(WorkIds.sequence(id))) {
      connection.heartbeat.heard = true;
    }
  }

  @Override
  public void received(long id, int number, long bytes, boolean hasImmediate, int immediate) {
    ManagedConnection connection = open(number);
    if (connection == null) {
      failed(id, NO_CONNECTION, Reason.CONNECTION_LOST, "its connection had ended");
      return;
    }
    Operation operation = receiveOf(id, connection);
    if (operation != null) {
      operation.received(bytes, hasImmediate, immediate);
      connection.received();
      engine.reported(connection);
    }
  }

  private @Nullable Operation receiveOf(long id, ManagedConnection connection) {
    if (WorkIds.connection(id) == WorkIds.SHARED) {
      return engine.shared == null
          ? null
          : engine.shared.moveTo(connection.receives, WorkIds.sequence(id));
    }
    Operation operation = connection.receives.ownerOf(WorkIds.sequence(id));
    if (operation != null) {
      connection.receives.inDevice--;
    }
    return operation;
  }

  @Override
  public void failed(long id, int number, Reason reason, String why) {
    boolean shared = WorkIds.connection(id) == WorkIds.SHARED;
    ManagedConnection connection = open(shared ? number : WorkIds.connection(id));
    int sequence = WorkIds.sequence(id);
    Failure failure = new Failure(reason, why, null);
    if (connection == null) {
      if (shared && engine.shared != null) {
        engine.shared.fail(sequence, failure);
      }
    } else if (WorkIds.isReceive(id)) {
      connection.fail(receiveOf(id, connection), failure);
    } else if (connection.sends.isProbe(sequence)) {
      connection.fail(
          null, new Failure(Reason.CONNECTION_LOST, "a heartbeat failed: " + why, null));
    } else {
      connection.fail(connection.sends.ownerOf(sequence), failure);
    }
  }

  @Override
  public void peerClosed(int number, boolean dropped) {
    ManagedConnection connection = open(number);
    if (connection != null) {
      connection.peerClosed(dropped);
    }
  }

  @Override
  public void broken(int number, Reason reason, String why) {
    ManagedConnection connection = open(number);
    if (connection != null) {
      connection.fail(null, new Failure(reason, why, null));
    }
  }
}
