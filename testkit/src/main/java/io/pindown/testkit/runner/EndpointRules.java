package io.pindown.testkit.runner;

import static io.pindown.testkit.runner.Violation.require;
import static io.pindown.testkit.runner.Violation.requireEqual;
import static io.pindown.testkit.runner.Violation.requireRefusal;
import static io.pindown.testkit.runner.Violation.requireSame;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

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
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** The rules on connections. */
final class EndpointRules extends Trial {
  private static final int MESSAGES = 32;
  private static final long SLOT = 64;
  private static final Duration HEARTBEAT = Duration.ofMillis(20);

  /** A length that no driver's address is likely to have. */
  private static final int FOREIGN_ADDRESS_BYTES = 251;

  @Checks(rule = 15, title = "Transfers keep their order and length")
  void order() {
    part(() -> {
      Region source = buffer(MESSAGES * SLOT);
      Region target = buffer(MESSAGES * SLOT);
      MemorySegment expected = copy(target.segment());
      List<Transfer> sends = new ArrayList<>();
      List<Transfer> receives = new ArrayList<>();
      // All sends come first, so that they have to wait for their receives.
      for (int i = 0; i < MESSAGES; i++) {
        Region message = source.slice(i * SLOT, i + 1);
        sends.add(near().send(message));
        expected.asSlice(i * SLOT).copyFrom(message.segment());
      }
      for (int i = 0; i < MESSAGES; i++) {
        receives.add(far().receive(target.slice(i * SLOT, SLOT)));
      }
      for (int i = 0; i < MESSAGES; i++) {
        requireEqual(i + 1L, await(sends.get(i)), "The length of send " + (i + 1));
        requireEqual(i + 1L, await(receives.get(i)), "The length of receive " + (i + 1));
      }
      requireSame(expected, target.segment(), "The receives");
    });
    part(() -> {
      needRights(Access.REMOTE_WRITE);
      Region earlier = buffer(SLOT);
      Region later = buffer(SLOT);
      Region shared = register(allocate(SLOT), Access.REMOTE_WRITE);
      near().write(earlier, shared.remote());
      await(near().write(later, shared.remote()));
      requireSame(later, shared, "The later of two writes");
    });
  }

  @Checks(rule = 16, title = "A broken connection fails its transfers")
  void breakage() {
    Reason lost = Reason.CONNECTION_LOST;
    part(() -> {
      Region target = buffer(2 * SHORT);
      MemorySegment beyond = copy(target.segment().asSlice(SHORT));
      Transfer receive = far().receive(target.slice(0, SHORT));
      Transfer send = near().send(buffer(2 * SHORT));
      requireFails("A receive of too long a message", receive, Reason.TOO_LARGE);
      requireFails("A send above its receive", send, Reason.TOO_LARGE, lost);
      requireSame(beyond, target.segment().asSlice(SHORT), "What follows the receive");
      requireRefusal("A send on a broken connection", () -> await(near().send(target)), lost);
    });
    part(() -> {
      Region buffer = buffer(SLOT);
      Transfer receive = far().receive(buffer);
      far().close();
      requireFails("A receive of a closed endpoint", receive, Reason.CLOSED, lost);
      requireRefusal("A send to a closed peer", () -> await(near().send(buffer)), lost);
    });
  }

  @Checks(rule = 30, title = "A heartbeat is never seen")
  void heartbeat() {
    Link link = connect(domain, EndpointOptions.defaults().withHeartbeat(HEARTBEAT));
    // A peer that has never answered is not probed at first.
    requireDelivers(link.near(), link.far(), "A message before the heartbeats");
    requireDelivers(link.far(), link.near(), "An answer before the heartbeats");
    // Only an end that waits for a message probes its peer.
    Region source = buffer(SLOT);
    Region target = buffer(SLOT);
    Transfer receive = link.far().receive(target);
    Transfer answer = link.near().receive(buffer(SLOT));
    pause(6 * HEARTBEAT.toMillis());
    require(!receive.isDone() && !answer.isDone(), "A receive ended with nothing but heartbeats.");
    await(link.near().send(source));
    await(receive);
    requireSame(source, target, "A message after heartbeats");
  }

  @Checks(rule = 31, title = "Peers connect by address and through a listener")
  void connecting() {
    needEndpoints();
    part(() -> {
      Endpoint near = own(domain.newEndpoint());
      Endpoint far = own(domain.newEndpoint());
      Runnable misdial =
          () -> near.connect(EndpointAddress.ofPayload(new byte[FOREIGN_ADDRESS_BYTES]));
      requireRefusal("Connecting to another driver's address", misdial, Reason.INVALID_ARGUMENT);
      near.connect(EndpointAddress.fromBytes(far.address().toBytes()));
      far.connect(EndpointAddress.fromBytes(near.address().toBytes()));
      requireDelivers(near, far, "A message, after an address was refused");
    });
    part(() -> {
      Domain servers = newDomain(device);
      InetSocketAddress loopback = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
      ListenOptions patient = ListenOptions.defaults().withHandshakeTimeout(timeout());
      Listener listener = own(servers.listen(loopback, patient));
      MemorySegment greeting = allocate(SLOT);
      ConnectOptions options = ConnectOptions.defaults().withGreeting(greeting.toArray(JAVA_BYTE));
      Endpoint client = own(domain.connect(listener.address(), timeout(), options));
      Region request = buffer(SLOT);
      // Both sides are connected by now, so the client need not wait for the accept.
      Transfer send = client.send(request);
      Endpoint server = own(listener.accept(timeout()));
      byte[] heard = server.peer().orElseThrow().greeting();
      requireSame(greeting, MemorySegment.ofArray(heard), "The greeting");
      Region inbox = own(servers.register(allocate(SLOT), Access.LOCAL_WRITE));
      await(server.receive(inbox));
      await(send);
      requireSame(request, inbox, "The first message");
      client.close();
      Disconnect end = await(server.closed().toCompletableFuture(), "News of the client's close");
      String what = "The cause of a client's orderly close (%s)".formatted(end.message());
      requireEqual(Disconnect.Cause.PEER_CLOSED, end.cause(), what);
    });
  }
}
