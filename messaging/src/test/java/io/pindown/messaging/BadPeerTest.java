package io.pindown.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** Clients that break the protocol or take no replies, beside one that behaves. */
class BadPeerTest extends OnEachDevice {
  private final AtomicInteger largeReplies = new AtomicInteger();

  /** Answers an empty request with 1 MiB, and echoes any other. */
  private final Handler handler =
      message -> {
        if (message.bytes().length > 0) {
          return message.segment();
        }
        largeReplies.incrementAndGet();
        return MemorySegment.ofArray(new byte[1 << 20]);
      };

  @Test
  void aMalformedMessageEndsItsOwnConnectionOnly() {
    InetSocketAddress server = serve(handler);
    Session good = connect(server);
    byte[] unknownKey = new RemoteRegion(4096, 100_000, 0x7777).toBytes();
    List<Consumer<RawPeer>> faults =
        List.of(
            peer -> peer.send(bytes(1, 0, 0)),
            peer -> peer.send(bytes(99, 0, 0, 0, 0, 0, 0, 0, 0, 0)),
            peer -> peer.send(MemorySegment.ofArray(noise(Frame.MAX_BYTES + 1))),
            peer -> peer.send(new Frame(Frame.Type.REQUEST, true, 0, new byte[3])),
            peer -> peer.send(new Frame(Frame.Type.REQUEST, true, 0, unknownKey)),
            peer -> peer.send(Frame.of(Frame.Type.REPLY, 0)),
            peer -> peer.send(Frame.of(Frame.Type.TAKEN, 0)),
            // With no receive posted, the receipts soon run ahead of what the server could send.
            peer -> {
              for (int id = 0; id < 100; id++) {
                peer.send(Frame.of(Frame.Type.REQUEST, id));
                peer.send(Frame.of(Frame.Type.TAKEN, id));
              }
            },
            peer -> {
              for (int id = 0; id < 100; id++) {
                peer.send(new Frame(Frame.Type.REQUEST, false, id, new byte[1]));
              }
            });
    for (Consumer<RawPeer> fault : faults) {
      try (RawPeer peer = new RawPeer(clientDomain, server)) {
        try {
          fault.accept(peer);
        } catch (PindownException _) {
          // The connection may end under the send.
        }
        peer.awaitEnd();
      }
      assertThat(good.call(bytes(5), LONG)).containsExactly(5);
    }
  }

  @Test
  void randomFramesInAnyOrderLeakNothingAndHarmNoOtherSession() {
    InetSocketAddress server = serve(handler);
    Session good = connect(server);
    RemoteRegion lent =
        closing(clientDomain.register(arena.allocate(50_000), Access.REMOTE_READ)).remote();
    List<Frame.Type> types = List.of(Frame.Type.values());
    SplittableRandom random = new SplittableRandom(23);
    for (int session = 0; session < 50; session++) {
      try (RawPeer peer = new RawPeer(clientDomain, server)) {
        for (int frame = 0; frame < 12; frame++) {
          // Mostly calls, so that the other types find something to act on.
          Frame.Type type = types.get(random.nextInt(random.nextBoolean() ? 3 : types.size()));
          boolean large = type.compareTo(Frame.Type.REPLY) <= 0 && random.nextBoolean();
          long id = type.compareTo(Frame.Type.REPLY) < 0 ? frame : random.nextInt(frame + 1);
          peer.send(new Frame(type, large, id, large ? lent.toBytes() : noise(random.nextInt(3))));
        }
      } catch (PindownException _) {
        // The connection may end under a send.
      }
      assertThat(good.call(noise(5000), LONG)).isEqualTo(noise(5000));
    }
  }

  @Test
  void aPeerThatTakesNoReplyHoldsItsShareAndNoMore() {
    InetSocketAddress server = serve(MessengerOptions.defaults().withPeerTimeout(LONG), handler);
    RawPeer greedy = closing(new RawPeer(clientDomain, server));
    for (int id = 0; id < Frame.WINDOW; id++) {
      greedy.send(Frame.of(Frame.Type.REQUEST, id));
    }
    eventually(() -> largeReplies.get() >= 4);

    assertThat(connect(server).call(noise(1 << 20), LONG)).hasSize(1 << 20);
    assertThat(largeReplies).hasValue(4);

    greedy.send(Frame.of(Frame.Type.TAKEN, greedy.receive().id()));
    eventually(() -> largeReplies.get() == 5);
  }

  @Test
  void stalledPeersThatFillTheTotalAreDroppedAndTheOthersServed() {
    InetSocketAddress server = serve(forTwoReplies(Duration.ofSeconds(2)), handler);
    Session good = connect(server);
    RawPeer stalled = closing(new RawPeer(clientDomain, server));
    for (int id = 0; id < 10; id++) {
      stalled.send(Frame.of(Frame.Type.REQUEST, id));
    }
    eventually(() -> largeReplies.get() >= 2);

    assertThat(good.call(bytes(5), LONG)).containsExactly(5);

    stalled.awaitEnd();
    assertThat(largeReplies).hasValue(2);
  }

  @Test
  void smallCallsDoNotWaitForTheTotalThatStalledPeersFill() {
    InetSocketAddress server = serve(forTwoReplies(Duration.ofHours(1)), handler);
    Session good = connect(server);
    assertThat(good.call(bytes(4), LONG)).containsExactly(4);
    stall(server);
    stall(server);

    assertThat(good.call(bytes(5), LONG)).containsExactly(5);
  }

  @Test
  void theLaterOfTheStalledPeersMakeRoomBeforeTheTimeoutOfAny() {
    InetSocketAddress server = serve(forTwoReplies(Duration.ofSeconds(15)), handler);
    Session good = connect(server);
    RawPeer earlier = stall(server);
    RawPeer later = stall(server);

    assertThat(good.call(bytes(), LONG)).hasSize(1 << 20);

    later.awaitEnd();
    earlier.send(Frame.of(Frame.Type.TAKEN, 0));
    earlier.send(new Frame(Frame.Type.REQUEST, false, 1, new byte[1]));
    assertThat(earlier.receive().id()).isOne();
  }

  @Test
  void aStalledPeerThatHoldsUpNobodyIsDroppedAtTheTimeout() {
    RawPeer peer = closing(new RawPeer(clientDomain, serve(forTwoReplies(SHORT), handler)));
    peer.send(Frame.of(Frame.Type.REQUEST, 0));
    peer.awaitEnd();
  }

  private static MessengerOptions forTwoReplies(Duration peerTimeout) {
    return MessengerOptions.defaults().withMaxBytes(2 << 20).withPeerTimeout(peerTimeout);
  }

  /** Returns a peer that has been lent a large reply, and does not take it. */
  private RawPeer stall(InetSocketAddress server) {
    RawPeer peer = closing(new RawPeer(clientDomain, server));
    peer.send(Frame.of(Frame.Type.REQUEST, 0));
    assertThat(peer.receive().lent()).isTrue();
    return peer;
  }

  @Test
  void theKeyOfAReplyDiesOnceItIsTaken() {
    RawPeer peer = closing(new RawPeer(clientDomain, serve(handler)));
    Region target = closing(clientDomain.register(arena.allocate(1 << 20), Access.LOCAL_WRITE));
    peer.send(Frame.of(Frame.Type.REQUEST, 1));
    RemoteRegion reply = peer.receive().remote();
    assertThat(peer.endpoint.read(reply, target).await(LONG)).isEqualTo(1 << 20);

    peer.send(Frame.of(Frame.Type.TAKEN, 1));
    peer.send(new Frame(Frame.Type.REQUEST, false, 2, new byte[1]));
    assertThat(peer.receive().id()).isEqualTo(2);

    assertFails(
        PindownException.Reason.ACCESS_DENIED, () -> peer.endpoint.read(reply, target).await(LONG));
  }
}
