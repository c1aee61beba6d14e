package io.pindown.testkit.internal;

import static io.pindown.testkit.internal.Probe.await;
import static io.pindown.testkit.internal.Probe.bytes;
import static io.pindown.testkit.internal.Violation.require;
import static io.pindown.testkit.internal.Violation.requireRefusal;
import static io.pindown.testkit.internal.Violation.requireSame;

import io.pindown.Access;
import io.pindown.ConnectOptions;
import io.pindown.Disconnect;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.EndpointAddress;
import io.pindown.EndpointOptions;
import io.pindown.ListenOptions;
import io.pindown.Listener;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.Transfer;
import io.pindown.testkit.internal.Probe.Endpoints;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** The rules on connections. */
final class EndpointRules {
  private static final int MESSAGES = 32;
  private static final int SLOT = 64;
  private static final Duration HEARTBEAT = Duration.ofMillis(20);

  /** A length that no driver's address is likely to have. */
  private static final int FOREIGN_ADDRESS_BYTES = 251;

  private EndpointRules() {}

  static void order(Trial trial) {
    trial.onDevice(probe -> {
      Endpoints link = probe.link();
      Region source = probe.buffer(MESSAGES * SLOT);
      Region target = probe.buffer(MESSAGES * SLOT);
      byte[] expected = bytes(target.segment());
      List<Transfer> sends = new ArrayList<>();
      List<Transfer> receives = new ArrayList<>();
      // All sends come first, so that they have to wait for their receives.
      for (int i = 0; i < MESSAGES; i++) {
        sends.add(link.near().send(source.slice((long) i * SLOT, i + 1)));
        System.arraycopy(bytes(source.segment()), i * SLOT, expected, i * SLOT, i + 1);
      }
      for (int i = 0; i < MESSAGES; i++) {
        receives.add(link.far().receive(target.slice((long) i * SLOT, SLOT)));
      }
      for (int i = 0; i < MESSAGES; i++) {
        long sent = await(sends.get(i));
        long received = await(receives.get(i));
        require(
            sent == i + 1 && received == sent,
            "Message %d of as many bytes was sent as %d and received as %d.",
            i + 1,
            sent,
            received);
      }
      requireSame(expected, bytes(target.segment()), "The receives");
    });
    trial.onDevice(probe -> {
      probe.needRights(Access.REMOTE_WRITE);
      Endpoints link = probe.link();
      Region source = probe.buffer(2 * SLOT);
      Region shared = probe.register(probe.allocate(SLOT), Access.REMOTE_WRITE);
      link.near().write(source.slice(0, SLOT), shared.remote());
      await(link.near().write(source.slice(SLOT, SLOT), shared.remote()));
      requireSame(
          bytes(source.segment().asSlice(SLOT, SLOT)),
          bytes(shared.segment()),
          "The later of two writes");
    });
  }

  static void breakage(Trial trial) {
    trial.onDevice(probe -> {
      Endpoints link = probe.link();
      Region target = probe.buffer(SLOT);
      byte[] beyond = bytes(target.segment().asSlice(SLOT / 2));
      Transfer receive = link.far().receive(target.slice(0, SLOT / 2));
      Transfer send = link.near().send(probe.buffer(SLOT));
      requireRefusal("A receive of too long a message", () -> await(receive), Reason.TOO_LARGE);
      requireRefusal(
          "A send above its receive", () -> await(send), Reason.TOO_LARGE, Reason.CONNECTION_LOST);
      requireSame(beyond, bytes(target.segment().asSlice(SLOT / 2)), "What follows the receive");
      requireRefusal(
          "A send on a broken connection",
          () -> await(link.near().send(target)),
          Reason.CONNECTION_LOST);
    });
    trial.onDevice(probe -> {
      Endpoints link = probe.link();
      Region buffer = probe.buffer(SLOT);
      Transfer receive = link.far().receive(buffer);
      link.far().close();
      requireRefusal(
          "A receive of a closed endpoint",
          () -> await(receive),
          Reason.CLOSED,
          Reason.CONNECTION_LOST);
      requireRefusal(
          "A send to a closed peer", () -> await(link.near().send(buffer)), Reason.CONNECTION_LOST);
    });
  }

  static void heartbeat(Trial trial) {
    trial.onDevice(probe -> {
      EndpointOptions eager = EndpointOptions.defaults().withHeartbeat(HEARTBEAT);
      Endpoints link = probe.connect(probe.domain, eager);
      // A peer that has never answered is not probed at first.
      probe.requireDelivers(link.near(), link.far(), "A message before the heartbeats");
      probe.requireDelivers(link.far(), link.near(), "An answer before the heartbeats");
      // Only an end that waits for a message probes its peer.
      Region source = probe.buffer(SLOT);
      Region target = probe.buffer(SLOT);
      Transfer receive = link.far().receive(target);
      Transfer answer = link.near().receive(probe.buffer(SLOT));
      Probe.pause(6 * HEARTBEAT.toMillis());
      require(
          !receive.isDone() && !answer.isDone(),
          "A receive ended although nothing but heartbeats was sent.");
      await(link.near().send(source));
      await(receive);
      requireSame(bytes(source.segment()), bytes(target.segment()), "A message after heartbeats");
    });
  }

  static void connecting(Trial trial) {
    trial.onDevice(probe -> {
      Endpoint near = probe.endpoint(probe.domain, EndpointOptions.defaults());
      Endpoint far = probe.endpoint(probe.domain, EndpointOptions.defaults());
      EndpointAddress foreign = EndpointAddress.ofPayload(new byte[FOREIGN_ADDRESS_BYTES]);
      requireRefusal(
          "Connecting to another driver's address",
          () -> near.connect(foreign),
          Reason.INVALID_ARGUMENT);
      near.connect(EndpointAddress.fromBytes(far.address().toBytes()));
      far.connect(EndpointAddress.fromBytes(near.address().toBytes()));
      probe.requireDelivers(near, far, "A message, after an address was refused");
    });
    trial.onDevice(probe -> {
      probe.needEndpoints();
      byte[] greeting = bytes(probe.allocate(SLOT));
      InetSocketAddress loopback = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
      ConnectOptions options = ConnectOptions.defaults().withGreeting(greeting);
      try (Domain servers = trial.device().newDomain();
          Listener listener =
              servers.listen(
                  loopback, ListenOptions.defaults().withHandshakeTimeout(Probe.timeout()));
          Probe server = new Probe(servers, 1)) {
        Endpoint client = probe.domain.connect(listener.address(), Probe.timeout(), options);
        Region request = probe.buffer(SLOT);
        // Both sides are connected by now, so the client need not wait for the accept.
        Transfer send = client.send(request);
        Endpoint accepted = listener.accept(Probe.timeout());
        requireSame(greeting, accepted.peer().orElseThrow().greeting(), "The greeting");
        Region inbox = server.buffer(SLOT);
        await(accepted.receive(inbox));
        await(send);
        requireSame(bytes(request.segment()), bytes(inbox.segment()), "The first message");
        client.close();
        Disconnect end =
            await(accepted.closed().toCompletableFuture(), "News of the client's close");
        require(
            end.cause() == Disconnect.Cause.PEER_CLOSED,
            "A client closed in good order, and the server sees %s: %s",
            end.cause(),
            end.message());
      }
    });
  }
}
