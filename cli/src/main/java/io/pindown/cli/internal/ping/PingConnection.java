package io.pindown.cli.internal.ping;

import io.pindown.ConnectOptions;
import io.pindown.Connection;
import io.pindown.Disconnect;
import io.pindown.Handshake;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Promise;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.WorkCompletion;
import io.pindown.WorkQueue;
import io.pindown.cli.internal.command.Failures;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A client's connection to {@code ping --listen}, with one buffer to send from and one to fill. */
final class PingConnection {
  private final Duration timeout;

  private final WorkQueue queue;
  private final Region outgoing;
  private final Region incoming;
  private final Connection connection;
  private final String server;
  private final String serverDevice;
  private final RemoteRegion serverBuffer;
  private final Consumer<WorkCompletion> handler = this::handle;
  private final boolean confirmsWrites;
  private int inFlight;
  private @Nullable PindownException failure;

  /** Connects. Closing the queue ends the connection. */
  PingConnection(
      WorkQueue queue,
      InetSocketAddress address,
      Handshake handshake,
      Region outgoing,
      Region incoming,
      Duration timeout) {
    this.queue = queue;
    this.outgoing = outgoing;
    this.incoming = incoming;
    this.timeout = timeout;
    server = SocketAddresses.format(address);
    byte[] greeting = PingProtocol.clientGreeting(outgoing.length());
    ConnectOptions options = ConnectOptions.defaults().withHandshake(handshake);
    connection = queue.connect(address, timeout, options.withGreeting(greeting));
    Peer peer = connection.peer().orElseThrow();
    PingProtocol.Offer offer =
        PingProtocol.offerOf(peer)
            .orElseThrow(() ->
                new PindownException(
                    Reason.CONNECTION_REFUSED,
                    "What listens at " + server + " is not 'pindown ping --listen'."));
    serverDevice = offer.device();
    serverBuffer = offer.buffer();
    confirmsWrites = peer.lacks().contains(Promise.SUCCESS_MEANS_DELIVERED);
  }

  String serverDevice() {
    return serverDevice;
  }

  MemorySegment outgoing(long size) {
    return outgoing.segment().asSlice(0, size);
  }

  MemorySegment incoming(long size) {
    return incoming.segment().asSlice(0, size);
  }

  /** Runs one operation to its end. */
  void run(PingOperation operation, long size) {
    post(operation, size);
    if (operation == PingOperation.WRITE && confirmsWrites) {
      // The write succeeds as it leaves, so a read behind it makes the round trip.
      post(PingOperation.READ, 1);
    }
    awaitAtMost(0);
  }

  void post(PingOperation operation, long size) {
    try {
      switch (operation) {
        case READ -> count(connection.read(serverBuffer, 0, incoming, 0, size, 0));
        case WRITE -> count(connection.write(outgoing, 0, serverBuffer, 0, size, 0));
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
        throw new PindownException(
            Reason.TIMEOUT,
            ("The server at %s has not answered for %s s. If it still runs, then TCP reaches it but"
                    + " the device does not: run 'pindown doctor' on both machines.")
                .formatted(server, timeout.toMillis() / 1000.0));
      }
      if (failure != null) {
        throw lost(failure);
      }
    }
  }

  private void handle(WorkCompletion done) {
    if (done.kind() != WorkCompletion.Kind.DISCONNECTED) {
      inFlight--;
    }
    if (failure == null && !done.succeeded()) {
      failure = done.failure().orElseThrow();
    }
  }

  private void count(boolean posted) {
    if (!posted) {
      throw new PindownException(
          Reason.QUEUE_FULL, "The device takes only " + inFlight + " requests at a time.");
    }
    inFlight++;
  }

  private PindownException lost(PindownException cause) {
    // The connection's cause is more specific than that of the failed operation.
    String how =
        connection.disconnection().map(Disconnect::message).orElse(Failures.message(cause));
    return new PindownException(cause.reason(), "Lost the server at " + server + ". " + how, cause);
  }
}
