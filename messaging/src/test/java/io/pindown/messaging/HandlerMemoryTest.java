package io.pindown.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.PindownException.Reason;
import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What handlers and their replies may hold. */
class HandlerMemoryTest extends OnEachDevice {
  private static final byte[] REPLY = noise(1 << 20);

  private final CountDownLatch started = new CountDownLatch(Frame.WINDOW);

  /** Makes a whole window of replies at once. */
  private final Handler together =
      Handler.blocking(_ -> {
        started.countDown();
        started.await();
        return MemorySegment.ofArray(REPLY);
      });

  private static MessengerOptions options(Duration peerTimeout) {
    return MessengerOptions.defaults()
        .withMaxMessageBytes(REPLY.length)
        .withPeerTimeout(peerTimeout);
  }

  @Test
  void aClientThatTakesItsRepliesGetsAllOfThoseThatFinishTogether() {
    Session session = connect(serve(options(Duration.ofMinutes(5)), together));
    var replies =
        IntStream.range(0, Frame.WINDOW).mapToObj(_ -> session.callAsync(bytes(), LONG)).toList();
    replies.forEach(reply -> assertThat(reply.join()).isEqualTo(REPLY));
  }

  @Test
  void repliesAboveTheLimitAreDroppedIfThePeerTakesNone() {
    InetSocketAddress server = serve(options(Duration.ofSeconds(10)), together);
    RawPeer peer = closing(new RawPeer(clientDomain, server));
    for (int id = 0; id < Frame.WINDOW; id++) {
      peer.send(Frame.of(Frame.Type.REQUEST, id));
    }
    assertThat(IntStream.range(0, Frame.WINDOW).mapToObj(_ -> peer.receive()).toList())
        .filteredOn(Frame::lent)
        .hasSize(8);
  }

  @Test
  void aReplyThatIsPartOfItsRequestCountsAsAllOfIt() {
    AtomicInteger handled = new AtomicInteger();
    Handler head =
        message -> {
          handled.incrementAndGet();
          return message.segment().asSlice(0, 5000);
        };
    InetSocketAddress server = serve(MessengerOptions.defaults().withPeerTimeout(LONG), head);
    RawPeer peer = closing(new RawPeer(clientDomain, server));
    MemorySegment request = arena.allocate(Budget.PER_SESSION);
    byte[] key = closing(clientDomain.register(request, Access.REMOTE_READ)).remote().toBytes();
    peer.send(new Frame(Frame.Type.REQUEST, true, 0, key));
    assertThat(peer.receive().type()).isEqualTo(Frame.Type.REPLY);

    peer.send(Frame.of(Frame.Type.REQUEST, 1));
    peer.send(Frame.of(Frame.Type.CANCEL, 1));

    assertThat(peer.receive().toException().reason()).isEqualTo(Reason.TIMEOUT);
    assertThat(handled).hasValue(1);
  }

  @Test
  void aSessionThatEndsWhileItWaitsForMemoryIsForgotten() {
    CountDownLatch gate = new CountDownLatch(1);
    List<WeakReference<Session>> callers = new CopyOnWriteArrayList<>();
    Handler stuck =
        Handler.blocking(message -> {
          callers.add(new WeakReference<>(message.session()));
          if (message.segment().byteSize() > 0) {
            gate.await();
          }
          return null;
        });
    InetSocketAddress server = serve(MessengerOptions.defaults().withMaxBytes(1), stuck);
    MemorySegment large = MemorySegment.ofArray(REPLY);
    var _ = connect(server).callAsync(large, LONG.multipliedBy(2));
    closing(gate::countDown);
    eventually(() -> callers.size() == 1);

    try (Session waiting = connect(server)) {
      waiting.call(bytes(), LONG);
      assertFails(Reason.OUTCOME_UNKNOWN, () -> waiting.call(large, SHORT));
    }

    eventually(() -> {
      System.gc();
      return callers.getLast().refersTo(null);
    });
  }

  @Test
  void handlersThatOutliveTheirSessionKeepItsPlace() throws InterruptedException {
    CountDownLatch gate = new CountDownLatch(1);
    CountDownLatch ended = new CountDownLatch(1);
    Handler slow =
        Handler.blocking(message -> {
          var _ = message.session().closed().thenRun(ended::countDown);
          gate.await();
          return null;
        });
    InetSocketAddress server = serve(MessengerOptions.defaults().withMaxSessions(1), slow);
    try (RawPeer peer = new RawPeer(clientDomain, server)) {
      peer.send(Frame.of(Frame.Type.REQUEST, 0));
    }
    ended.await();

    assertFails(Reason.CONNECTION_REFUSED, () -> closing(new RawPeer(clientDomain, server)));

    gate.countDown();
    assertThat(connect(server).call(bytes(), LONG)).isEmpty();
  }
}
