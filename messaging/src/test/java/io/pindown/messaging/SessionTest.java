package io.pindown.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.ConnectOptions;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.ListenOptions;
import io.pindown.Pindown;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Connecting, tenants, reconnecting and closing. */
class SessionTest extends OnEachDevice {
  @Test
  void aClientWaitsForItsServerAndFollowsItsRestart() {
    Messenger first = closing(Messenger.open(serverDomain));
    InetSocketAddress address = first.listen(ANY_PORT, _ -> bytes(1)).address();
    Client client = closing(Messenger.open(clientDomain)).connect(address);
    Session old = client.session(LONG);
    assertThat(old.call(bytes(), LONG)).containsExactly(1);

    first.close();
    old.closed().toCompletableFuture().join();
    assertFails(Reason.TIMEOUT, () -> client.session(SHORT)).hasMessageContaining("no session");

    closing(Messenger.open(serverDomain)).listen(address, _ -> bytes(2));
    assertThat(client.session(LONG).call(bytes(), LONG)).containsExactly(2);
    assertFails(Reason.CLOSED, () -> old.call(bytes(), LONG));

    client.close();
    assertFails(Reason.CLOSED, () -> client.session(LONG));
  }

  @Test
  @SuppressWarnings("MustBeClosedChecker") // closing does
  void aCallIsNeverRepeatedWhenItsSessionIsLost() throws InterruptedException {
    Semaphore runs = new Semaphore(0);
    CountDownLatch gate = new CountDownLatch(1);
    Handler handler =
        Handler.blocking(_ -> {
          runs.release();
          gate.await();
          return null;
        });
    // A domain that is closed under a session may report its buffers, so this one is not checked.
    Device unchecked = closing(Pindown.load().open(deviceName));
    Domain doomed = closing(unchecked.newDomain());
    Domain lasting = closing(unchecked.newDomain());
    Messenger server = closing(Messenger.open(lasting));
    Optional<Tenant> first = Optional.of(new Tenant(doomed, handler));
    Optional<Tenant> second = Optional.of(new Tenant(lasting, handler));
    InetSocketAddress address =
        server
            .listen(ANY_PORT, ListenOptions.defaults(), _ -> gate.getCount() > 0 ? first : second)
            .address();
    Client client = closing(Messenger.open(clientDomain)).connect(address);
    var call = client.session(LONG).callAsync(bytes(), LONG);
    runs.acquire();

    doomed.close();
    assertFails(Reason.OUTCOME_UNKNOWN, call::join);

    gate.countDown();
    assertThat(client.session(LONG).call(bytes(), LONG)).isEmpty();
    assertThat(runs.availablePermits()).isOne();
  }

  @Test
  void closingEitherSideDeliversWhatWasAccepted() {
    for (boolean serverCloses : new boolean[] {true, false}) {
      Messenger server = closing(Messenger.open(serverDomain));
      Messenger client = closing(Messenger.open(clientDomain));
      CountDownLatch gate = new CountDownLatch(1);
      Semaphore entered = new Semaphore(0);
      Handler slow =
          Handler.blocking(message -> {
            entered.release();
            gate.await();
            return message.segment();
          });
      Session session = client.connect(server.listen(ANY_PORT, slow).address()).session(LONG);
      List<CompletableFuture<byte[]>> replies =
          IntStream.range(0, 20)
              .mapToObj(i -> session.callAsync(MemorySegment.ofArray(noise(i * 30_000)), LONG))
              .toList();
      entered.acquireUninterruptibly(5);
      Thread.startVirtualThread(() -> {
        eventually(() -> !session.isOpen());
        gate.countDown();
      });
      // Starts after the calls above, so none of them is still on its way to the loop.
      var _ = session.transfer(List.of(), LONG);

      (serverCloses ? server : client).close();

      for (int i = 0; i < replies.size(); i++) {
        assertThat(replies.get(i).join()).isEqualTo(noise(i * 30_000));
      }
      assertFails(Reason.CLOSED, () -> session.call(noise(100_000), LONG));
    }
  }

  @Test
  void onePortAndOneThreadServeTenantsWhoseKeysDoNotCross() {
    Set<Thread> threads = ConcurrentHashMap.newKeySet();
    List<Tenant> tenants =
        IntStream.range(0, 2)
            .mapToObj(number -> {
              MemorySegment secret = arena.allocate(64).fill((byte) (number + 1));
              Handler lend =
                  message -> {
                    threads.add(Thread.currentThread());
                    Lease lease = message.session().lease(secret, Access.REMOTE_READ, LONG);
                    return MemorySegment.ofArray(lease.remote().toBytes());
                  };
              return new Tenant(device.newDomain(), lend);
            })
            .toList();
    InetSocketAddress address =
        closing(Messenger.open(serverDomain))
            .listen(
                ANY_PORT,
                ListenOptions.defaults(),
                peer -> Optional.of(peer.greeting().length).filter(n -> n < 2).map(tenants::get))
            .address();
    Messenger messenger = closing(Messenger.open(clientDomain));
    List<Client> clients =
        IntStream.range(0, 3)
            .mapToObj(n ->
                messenger.connect(address, ConnectOptions.defaults().withGreeting(new byte[n])))
            .toList();
    Session session = clients.get(1).session(LONG);
    RemoteRegion foreign = RemoteRegion.fromBytes(clients.get(0).session(LONG).call(bytes(), LONG));
    RemoteRegion own = RemoteRegion.fromBytes(session.call(bytes(), LONG));
    Region target = closing(clientDomain.register(arena.allocate(128), Access.LOCAL_WRITE));

    List<Result> results =
        session.transfer(
            List.of(Operation.read(foreign, target), Operation.read(own, target.slice(64, 64))),
            LONG);

    assertThat(results).extracting(Result::succeeded).containsExactly(false, true);
    assertThat(target.segment().mismatch(arena.allocate(128))).isEqualTo(64);
    assertThat(threads).hasSize(1);
    eventually(() -> refusal(clients.get(2)).contains("no tenant"));
  }

  @Test
  void aClientAboveTheLimitIsToldSoAndGetsInWhenAnotherLeaves() {
    InetSocketAddress address = serve(MessengerOptions.defaults().withMaxSessions(1), _ -> null);
    Messenger messenger = closing(Messenger.open(clientDomain));
    Client first = messenger.connect(address);
    assertThat(first.session(LONG).call(bytes(), LONG)).isEmpty();
    Client second = messenger.connect(address);
    eventually(() -> refusal(second).contains("limit of 1 sessions"));

    first.close();

    assertThat(second.session(LONG).call(bytes(), LONG)).isEmpty();
  }

  @Test
  void aServerOfAnotherKindIsNamedAsSuch() {
    Client client =
        closing(Messenger.open(clientDomain))
            .connect(closing(serverDomain.listen(ANY_PORT)).address());
    eventually(() -> refusal(client).contains("is no Messenger"));
  }

  private static String refusal(Client client) {
    return assertFails(Reason.TIMEOUT, () -> client.session(Duration.ZERO)).actual().getMessage();
  }
}
