package io.pindown.messaging;

import static io.pindown.messaging.Intercepted.wrap;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Connection;
import io.pindown.Domain;
import io.pindown.ListenSocket;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.WorkQueue;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Batches, and the leases that they use. */
class BatchTest extends OnEachDevice {
  private static final int BLOCK = 1000;
  private static final Access READ_WRITE = Access.REMOTE_READ.and(Access.REMOTE_WRITE);

  private final CountDownLatch gate = new CountDownLatch(1);
  private Session client;
  private Session server;

  @BeforeEach
  void connectBoth() {
    CompletableFuture<Session> serverSide = new CompletableFuture<>();
    Handler handler =
        Handler.blocking(message -> {
          if (!serverSide.complete(message.session())) {
            gate.await();
          }
          return null;
        });
    client = connect(serve(MessengerOptions.defaults().withMaxLeases(400), handler));
    client.send(bytes(), LONG).join();
    server = serverSide.join();
  }

  @Test
  void refusedKeysFailTheirOwnItemsAndNothingElseOfTheSession() {
    int count = 300;
    MemorySegment theirs = arena.allocateFrom(JAVA_BYTE, noise(count * BLOCK));
    Region ours = local(count * BLOCK);
    var call = client.callAsync(bytes(), LONG);
    List<Operation> batch = new ArrayList<>();
    for (long i = 0; i < count; i++) {
      Lease lease = server.lease(theirs.asSlice(i * BLOCK, BLOCK), READ_WRITE, LONG);
      Region block = ours.slice(i * BLOCK, BLOCK);
      batch.add(
          i % 2 == 0
              ? Operation.read(lease.remote(), block)
              : Operation.write(block, lease.remote()));
      if (i % 37 < 2) {
        lease.close();
      }
    }

    List<Result> results = client.transfer(batch, LONG);

    for (int i = 0; i < count; i++) {
      boolean refused = i % 37 < 2;
      assertThat(reason(results.get(i)))
          .as("item %d", i)
          .isEqualTo(refused ? Optional.of(Reason.ACCESS_DENIED) : Optional.empty());
      long offset = (long) i * BLOCK;
      long mismatch = theirs.asSlice(offset, BLOCK).mismatch(ours.slice(offset, BLOCK).segment());
      assertThat(mismatch >= 0).as("item %d differs", i).isEqualTo(refused);
    }
    gate.countDown();
    assertThat(call.join()).isEmpty();
  }

  @Test
  void atomicOperationsAmongRefusedKeysRunExactlyOnce() {
    MemorySegment word = arena.allocate(JAVA_LONG);
    RemoteRegion counter = server.lease(word, Access.REMOTE_ATOMIC, LONG).remote();
    Lease dead = server.lease(arena.allocate(8), Access.REMOTE_READ, LONG);
    dead.close();
    List<Operation> batch = new ArrayList<>();
    for (int i = 0; i < 5; i++) {
      batch.add(Operation.read(dead.remote(), local(8)));
      batch.add(Operation.fetchAndAdd(counter, 10));
    }
    batch.add(Operation.compareAndSwap(counter, 50, 7));

    List<Result> results = client.transfer(batch, LONG);

    assertThat(results.stream().filter(Result::succeeded).map(Result::previous))
        .containsExactly(0L, 10L, 20L, 30L, 40L, 50L);
    assertThat(word.get(JAVA_LONG, 0)).isEqualTo(7);
  }

  @Test
  void aBadLocalRegionFailsItsOwnItem() {
    RemoteRegion remote = server.lease(arena.allocate(8), Access.REMOTE_READ, LONG).remote();
    Region closed = local(8);
    List<Operation> batch =
        List.of(Operation.read(remote, closed), Operation.read(remote, local(8)));
    closed.close();
    assertThat(client.transfer(batch, LONG).stream().map(BatchTest::reason))
        .containsExactly(Optional.of(Reason.CLOSED), Optional.empty());
    assertFails(Reason.OUT_OF_BOUNDS, () -> Operation.read(remote, local(7)));
    assertFails(Reason.UNSUPPORTED, () -> server.transfer(batch, LONG));
  }

  @Test
  @SuppressWarnings("MustBeClosedChecker") // closing it is what is tested
  void aLeaseDiesAtItsDeadlineOnReleaseAndWithItsArena() {
    Arena other = Arena.ofShared();
    List<Lease> leases =
        List.of(
            server.lease(arena.allocate(8), Access.REMOTE_READ, SHORT),
            server.lease(arena.allocate(8), Access.REMOTE_READ, LONG),
            server.lease(other.allocate(8), Access.REMOTE_READ, LONG),
            server.lease(arena.allocate(8), Access.REMOTE_READ, Duration.ofDays(1 << 30)));
    CompletableFuture<Boolean> aliveAtEnd = new CompletableFuture<>();
    leases.get(0).onEnd(() -> aliveAtEnd.complete(leases.get(0).isAlive()));

    assertThat(aliveAtEnd.join()).isFalse();
    client.release(List.of(leases.get(1).remote()), LONG).join();
    other.close();

    assertThat(leases).extracting(Lease::isAlive).containsExactly(false, false, false, true);
    List<Operation> reads = leases.stream().map(l -> Operation.read(l.remote(), local(8))).toList();
    assertThat(client.transfer(reads, LONG))
        .extracting(Result::succeeded)
        .containsExactly(false, false, false, true);
  }

  @Test
  void anErrorInTheActionOfALeaseEndsNothingElse() {
    Lease lease = server.lease(arena.allocate(8), Access.REMOTE_READ, SHORT);
    CompletableFuture<Boolean> next = new CompletableFuture<>();
    lease.onEnd(() -> {
      throw new AssertionError("the application's own");
    });
    lease.onEnd(() -> next.complete(true));

    assertThat(next).succeedsWithin(LONG.dividedBy(3));
    gate.countDown();
    assertThat(client.call(bytes(), LONG)).isEmpty();
  }

  @Test
  void twoLeasesOfTheSameBytesEndApart() {
    MemorySegment shared = arena.allocate(8);
    Lease first = server.lease(shared, Access.REMOTE_READ, LONG);
    Lease second = server.lease(shared, Access.REMOTE_READ, LONG);
    client.release(List.of(first.remote()), LONG).join();
    List<Operation> reads =
        List.of(
            Operation.read(first.remote(), local(8)), Operation.read(second.remote(), local(8)));
    assertThat(client.transfer(reads, LONG))
        .extracting(Result::succeeded)
        .containsExactly(false, true);
  }

  @Test
  void leasesAreBoundedAndEndWithTheSessionWhoseKeysAreThenNeverTried() {
    MemorySegment memory = arena.allocate(8);
    List<Lease> leases =
        IntStream.range(0, 400).mapToObj(_ -> server.lease(memory, READ_WRITE, LONG)).toList();
    AtomicInteger ended = new AtomicInteger();
    leases.forEach(lease -> lease.onEnd(ended::incrementAndGet));
    assertFails(Reason.KEY_LIMIT, () -> server.lease(memory, READ_WRITE, LONG));
    client.release(leases.subList(0, 200).stream().map(Lease::remote).toList(), LONG).join();
    assertThat(ended).hasValue(200);

    client.close();
    server.closed().toCompletableFuture().join();

    assertThat(ended).hasValue(400);
    assertThat(leases).noneMatch(Lease::isAlive);
    Operation late = Operation.write(local(8), leases.getLast().remote());
    assertThat(reason(client.transfer(List.of(late), LONG).getFirst())).contains(Reason.CLOSED);
  }

  @Test
  void aBatchThatCannotConnectSaysWhy() {
    ListenSocket socket = closing(Messenger.open(serverDomain)).listen(ANY_PORT, _ -> null);
    Session session = connect(socket.address());
    socket.close();
    List<Operation> batch = List.of(Operation.read(new RemoteRegion(4096, 8, 1), local(8)));

    eventually(
        () -> session.transfer(batch, SHORT).getFirst().failure().orElseThrow().getCause() != null);

    assertThat(session.transfer(batch, SHORT).getFirst().failure().orElseThrow())
        .returns(Reason.TIMEOUT, PindownException::reason)
        .hasMessageContaining("Cannot connect to");
  }

  @Test
  void aConnectionForBatchesThatCannotBeStartedIsClosed() {
    List<Connection> made = new CopyOnWriteArrayList<>();
    Intercepted.Replacement refusal =
        _ -> {
          throw new PindownException(Reason.UNAVAILABLE, "No more threads.");
        };
    Intercepted.Replacement allButTheFirstRefuse =
        original -> {
          Connection real = (Connection) original.call();
          made.add(real);
          return made.size() == 1 ? real : wrap(Connection.class, real, "startConnect", refusal);
        };
    Intercepted.Replacement queue =
        real ->
            wrap(WorkQueue.class, (WorkQueue) real.call(), "newConnection", allButTheFirstRefuse);
    Domain domain = wrap(Domain.class, clientDomain, "newWorkQueue", queue);
    Session session = closing(Messenger.open(domain)).connect(serve(_ -> null)).session(LONG);
    List<Operation> batch = List.of(Operation.read(new RemoteRegion(4096, 8, 1), local(8)));

    assertThat(reason(session.transfer(batch, LONG).getFirst())).contains(Reason.UNAVAILABLE);

    eventually(() -> made.get(1).disconnection().isPresent());
  }

  private Region local(int length) {
    return closing(clientDomain.register(arena.allocate(length), Access.LOCAL_WRITE));
  }

  static Optional<Reason> reason(Result result) {
    return result.failure().map(PindownException::reason);
  }
}
