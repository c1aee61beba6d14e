package io.pindown.cli.internal.ping;

import io.pindown.Connection;
import io.pindown.Disconnect;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Promise;
import io.pindown.Region;
import io.pindown.WorkCompletion;
import io.pindown.WorkQueue;
import io.pindown.cli.internal.command.Failures;
import io.pindown.cli.internal.ping.PingProtocol.Operation;
import java.time.Duration;
import java.util.function.Consumer;

/** A client's connection to {@code ping --listen}, with one buffer to send from and one to fill. */
final class PingConnection {
  final Region outgoing;
  final Region incoming;
  final String server;
  final PingProtocol.Offer offer;

  private final WorkQueue queue;
  private final Connection connection;
  private final Duration timeout;
  private final Consumer<WorkCompletion> handler = this::handle;
  private final boolean confirmsWrites;
  private int inFlight;

  PingConnection(
      WorkQueue queue,
      Connection connection,
      String server,
      Region out,
      Region in,
      Duration timeout) {
    this.queue = queue;
    this.connection = connection;
    this.server = server;
    outgoing = out;
    incoming = in;
    this.timeout = timeout;
    Peer peer = connection.peer().orElseThrow();

    String stranger = "What listens at " + server + " is not 'pindown ping --listen'.";
    offer =
        PingProtocol.offerOf(peer)
            .orElseThrow(() -> new PindownException(Reason.CONNECTION_REFUSED, stranger));
    confirmsWrites = peer.lacks().contains(Promise.SUCCESS_MEANS_DELIVERED);
  }

  /** Runs one operation to its end. */
  void run(Operation operation, long size) {
    post(operation, size);
    if (operation == Operation.WRITE && confirmsWrites) {
      // The write succeeds as it leaves, so a read behind it makes the round trip.
      post(Operation.READ, 1);
    }
    awaitAtMost(0);
  }

  void post(Operation operation, long size) {
    try {
      switch (operation) {
        case READ -> count(connection.read(offer.buffer(), 0, incoming, 0, size, 0));
        case WRITE -> count(connection.write(outgoing, 0, offer.buffer(), 0, size, 0));
        case SEND -> {
          count(connection.receive(incoming, 0, size, 0));
          count(connection.send(outgoing, 0, size, 0));
        }
      }
    } catch (PindownException e) {
      throw connection.disconnection().isPresent() ? lost(e) : e;
    }
  }

  /** Waits until no more than this many requests are in flight. */
  void awaitAtMost(int requests) {
    while (inFlight > requests) {
      if (queue.poll(handler, Integer.MAX_VALUE, timeout) == 0) {
        String message =
            "The server at %s has not answered for %s s. If it still runs, then TCP reaches it but"
                + " the device does not: run 'pindown doctor' on both machines.";
        throw Failures.of(Reason.TIMEOUT, message, server, timeout.toMillis() / 1000.0);
      }
    }
  }

  private void handle(WorkCompletion done) {
    if (!done.succeeded()) {
      throw lost(done.failure().orElseThrow());
    }
    inFlight--;
  }

  private void count(boolean posted) {
    if (!posted) {
      throw Failures.of(
          Reason.QUEUE_FULL, "The device takes only %d requests at a time.", inFlight);
    }
    inFlight++;
  }

  private PindownException lost(PindownException cause) {
    // The connection's cause is more specific than that of the failed operation.
    String how = connection.disconnection().map(Disconnect::message).orElse(cause.getMessage());
    return new PindownException(cause.reason(), "Lost the server at " + server + ". " + how, cause);
  }
}
