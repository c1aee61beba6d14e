package io.pindown.core.internal.queue;

import io.pindown.PindownException.Reason;
import io.pindown.spi.CompletionSink;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Matches what a driver's poll reports to operations. A report of something unknown is ignored. */
final class Reports implements CompletionSink {
  private final Queue queue;

  /** The key that the message of the next report has invalidated, if any. */
  private OptionalLong invalidated = OptionalLong.empty();

  Reports(Queue queue) {
    this.queue = queue;
  }

  private @Nullable QueueConnection open(int number) {
    QueueConnection connection = queue.connections.get(number);
    return connection == null || connection.hasEnded() ? null : connection;
  }

  private void reported(QueueConnection connection) {
    connection.markReady();
    if (connection.isBlocked()) {
      queue.listUnblocked(connection.number);
    }
  }

  @Override
  public void succeeded(long id) {
    QueueConnection connection = open(WorkIds.connection(id));
    if (connection != null) {
      connection.sends.succeeded(WorkIds.sequence(id));
      reported(connection);
    }
  }

  @Override
  public void succeededThrough(long id) {
    QueueConnection connection = open(WorkIds.connection(id));
    if (connection != null) {
      connection.sends.succeededThrough(WorkIds.sequence(id));
      reported(connection);
    }
  }

  @Override
  public void invalidated(long remoteKey) {
    invalidated = OptionalLong.of(remoteKey);
  }

  @Override
  public void received(long id, int number, long bytes, boolean hasImmediate, int immediate) {
    OptionalLong key = invalidated;
    if (key.isPresent()) {
      invalidated = OptionalLong.empty();
    }
    QueueConnection connection = open(number);
    if (connection == null) {
      failed(id, NO_CONNECTION, Reason.CONNECTION_LOST, "its connection had ended");
      return;
    }
    Operation receive = receiveOf(id, connection);
    if (receive != null) {
      receive.received(bytes, hasImmediate, immediate, key);
      connection.end.messagesIn++;
      connection.receives.advanceDone();
      reported(connection);
    }
  }

  private @Nullable Operation receiveOf(long id, QueueConnection connection) {
    if (WorkIds.connection(id) == WorkIds.SHARED) {
      return queue.shared == null ? null : queue.shared.moveTo(connection, WorkIds.sequence(id));
    }
    Operation receive = connection.receives.ownerOf(WorkIds.sequence(id));
    if (receive != null) {
      connection.receives.inDevice--;
    }
    return receive;
  }

  @Override
  public void failed(long id, int number, Reason reason, String why) {
    boolean shared = WorkIds.connection(id) == WorkIds.SHARED;
    QueueConnection connection = open(shared ? number : WorkIds.connection(id));
    int sequence = WorkIds.sequence(id);
    if (connection == null) {
      if (shared && queue.shared != null) {
        queue.shared.fail(sequence, Failure.of(reason, why));
      }
    } else if (WorkIds.isReceive(id)) {
      connection.fail(receiveOf(id, connection), Failure.of(reason, why));
    } else if (connection.sends.isProbe(sequence)) {
      connection.fail(null, Failure.of(Reason.CONNECTION_LOST, "a heartbeat failed: " + why));
    } else {
      connection.fail(connection.sends.ownerOf(sequence), Failure.of(reason, why));
    }
  }

  @Override
  public void broken(int number, Reason reason, String why) {
    QueueConnection connection = open(number);
    if (connection != null) {
      connection.fail(null, Failure.of(reason, why));
    }
  }

  @Override
  public void peerClosed(int number, boolean dropped) {
    QueueConnection connection = open(number);
    if (connection != null) {
      Failure how = dropped ? Failure.PEER_ABORTED : Failure.PEER_CLOSED;
      connection.end.peerEnded(how, 0, "");
      connection.fail(null, how);
    }
  }
}
