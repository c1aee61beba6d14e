package io.pindown.it.verbs;

import static io.pindown.it.verbs.Link.WAIT;
import static io.pindown.it.verbs.Link.assertFails;
import static io.pindown.it.verbs.Link.assertSameBytes;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegisterOptions;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;

/** What verbs endpoints do, on the fake and on Soft-RoCE alike. */
abstract class EndpointContract extends OperationContract {
  @Test
  void readsAndWritesAboveTheLargestMessageAreSplitAndASendIsRefused() {
    // More pieces than the queue has slots, and a last one that is short.
    EndpointOptions shallow = EndpointOptions.defaults().withSendQueueDepth(2);
    try (Link link = new Link(device() + "?maxMessageLength=5000", shallow)) {
      Region first = link.region(101_001);
      Region second = link.region(101_001);
      Region third = link.region(101_001);
      Transfer write = link.near.write(first, second.remote());
      Transfer read = link.near.read(second.remote(), third);
      assertThat(List.of(write.await(WAIT), read.await(WAIT))).containsOnly(101_001L);
      assertSameBytes(third, first);
      assertFails(Reason.TOO_LARGE, () -> link.near.send(first.slice(0, 5001)));
      Transfer receive = link.far.receive(second);
      link.near.send(first.slice(0, 5000)).await(WAIT);
      assertThat(receive.await(WAIT)).isEqualTo(5000);
    }
  }

  @Test
  void manyMessagesInFlightArriveInOrder() {
    int count = 300;
    EndpointOptions deep =
        EndpointOptions.defaults().withSendQueueDepth(1 << 20).withReceiveQueueDepth(1 << 20);
    try (Link link = new Link(device(), deep)) {
      Region source = link.region(count * 100);
      Region target = link.region(count * 100);
      List<Transfer> all = new ArrayList<>();
      // Every send is in flight before there is any receive.
      for (int index = 0; index < count; index++) {
        all.add(link.near.send(source.slice(index * 100L, 100)));
      }
      assertThat(all).noneMatch(Transfer::isDone);
      for (int index = 0; index < count; index++) {
        all.add(link.far.receive(target.slice(index * 100L, 100)));
      }
      assertThat(all).allMatch(transfer -> transfer.await(WAIT) == 100);
      assertSameBytes(target, source);
    }
  }

  @Test
  void aWriteDoesNotOvertakeTheReadThatFillsItsBuffer() {
    try (Link link = new Link(device())) {
      Region source = link.region(200_000);
      Region relay = link.region(200_000);
      Region target = link.region(200_000);
      link.near.read(source.remote(), relay);
      link.near.write(relay, target.remote()).await(WAIT);
      assertSameBytes(target, source);
    }
  }

  @Test
  void aSendBetweenTwoReadsSurvivesBeingRetried() {
    try (Link link = new Link(device())) {
      Region large = link.region(1 << 21);
      Region small = link.region(64);
      link.near.read(large.remote(), large);
      Transfer send = link.near.send(small);
      Transfer last = link.near.read(small.remote(), small);
      assertFails(Reason.TIMEOUT, () -> send.await(Duration.ofMillis(500)));
      link.far.receive(link.region(64));
      assertThat(List.of(send.await(WAIT), last.await(WAIT))).containsOnly(64L);
    }
  }

  @Test
  void virtualThreadsShareAnEndpoint() throws Exception {
    try (Link link = new Link(device());
        var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      Region source = link.region(100 * 512);
      Region target = link.region(100 * 512);
      List<Future<Long>> reads = new ArrayList<>();
      for (long offset = 0; offset < source.length(); offset += 512) {
        RemoteRegion from = source.remote().slice(offset, 512);
        Region to = target.slice(offset, 512);
        reads.add(threads.submit(() -> link.near.read(from, to).await(WAIT)));
      }
      for (Future<Long> read : reads) {
        assertThat(read.get()).isEqualTo(512);
      }
      assertSameBytes(target, source);
    }
  }

  @Test
  void keysKnowTheirBytesByTheIova() {
    try (Link link = new Link(device())) {
      RegisterOptions options =
          RegisterOptions.defaults().withIova(1L << 40).withRelaxedOrdering(true);
      Region moved =
          link.domain.register(link.arena.allocate(8192, 65536), Link.READ_WRITE, options);
      Region source = link.region(8192);
      Region target = link.region(8192);
      link.near.write(source, new RemoteRegion(1L << 40, 8192, moved.remoteKey())).await(WAIT);
      link.near.write(moved, target.remote()).await(WAIT);
      assertSameBytes(target, source);
    }
  }

  @Test
  void aClosedRegionsKeyFailsItsTransferAndThenTheOthers() {
    try (Link link = new Link(device())) {
      Region local = link.region(64);
      Region gone = link.region(64);
      RemoteRegion stale = gone.remote();
      gone.close();
      Transfer receive = link.near.receive(local);
      assertFails(Reason.ACCESS_DENIED, link.near.read(stale, local))
          .hasMessageContaining("key 0x%x", stale.key());
      assertFails(Reason.CONNECTION_LOST, receive);
      assertFails(Reason.CONNECTION_LOST, () -> link.near.send(local).await(WAIT));
    }
  }

  @Test
  void aKeyGrantsNeitherMoreBytesNorMoreRightsNorItsLow32Bits() {
    for (int wrong = 0; wrong < 3; wrong++) {
      try (Link link = new Link(device())) {
        MemorySegment memory = link.arena.allocate(128);
        Access access = wrong == 0 ? Access.REMOTE_READ : Access.REMOTE_WRITE;
        RemoteRegion right = link.domain.register(memory.asSlice(0, 64), access).remote();
        RemoteRegion forged =
            new RemoteRegion(
                right.address() + (wrong == 1 ? 1 : 0),
                64,
                right.key() + (wrong == 2 ? 1L << 32 : 0));
        assertFails(Reason.ACCESS_DENIED, link.near.write(link.region(64), forged));
        assertSameBytes(memory, link.arena.allocate(128));
      }
    }
  }

  @Test
  void aMessageLongerThanItsReceiveIsNeverCut() {
    try (Link link = new Link(device() + "?peerTimeoutMs=500")) {
      Transfer receive = link.far.receive(link.region(63));
      Transfer send = link.near.send(link.region(64));
      assertFails(Reason.TOO_LARGE, receive);
      assertFails(Reason.TOO_LARGE, send);
    }
  }

  @Test
  void aPeerThatClosesFailsASendThatWaitsForItsReceive() {
    try (Link link = new Link(device() + "?peerTimeoutMs=500")) {
      Transfer send = link.near.send(link.region(64));
      assertFails(Reason.TIMEOUT, () -> send.await(Duration.ofMillis(100)));
      link.far.close();
      assertFails(Reason.CONNECTION_LOST, send).hasMessageContaining("does not answer");
    }
  }

  @Test
  void heartbeatsLeaveALivePeerAloneAndFindADeadOne() {
    try (Link link =
        new Link(device() + "?peerTimeoutMs=500&heartbeatMs=20&connectTimeoutMs=200")) {
      Region buffer = link.region(64);
      Transfer theirs = link.far.receive(buffer);
      Transfer ours = link.near.receive(buffer);
      assertFails(Reason.TIMEOUT, () -> ours.await(Duration.ofMillis(500)));
      assertThat(theirs.isDone()).isFalse();
      link.far.close();
      assertFails(Reason.CONNECTION_LOST, ours).hasMessageContaining("heartbeat");
    }
  }

  @Test
  void aReceiveWaitsForAPeerThatIsSlowToConnect() {
    try (Link link = new Link(device() + "?peerTimeoutMs=50&heartbeatMs=10")) {
      Endpoint early = link.domain.newEndpoint();
      Endpoint late = link.domain.newEndpoint();
      Transfer receive = early.receive(link.region(64));
      early.connect(late.address());
      assertFails(Reason.TIMEOUT, () -> receive.await(Duration.ofMillis(400)));
      late.connect(early.address());
      late.send(link.region(10));
      assertThat(receive.await(WAIT)).isEqualTo(10);
    }
  }

  @Test
  void closingAnArenaFailsItsTransfersInFlightWithoutThePeer() {
    try (Link link = new Link(device())) {
      List<Transfer> stuck;
      try (Arena doomed = Arena.ofShared()) {
        Region region = link.domain.register(doomed.allocate(4096), Access.LOCAL_WRITE);
        stuck = List.of(link.near.send(region), link.near.receive(region));
      }
      for (Transfer transfer : stuck) {
        assertThat(transfer.completion())
            .failsWithin(WAIT)
            .withThrowableThat()
            .withCauseInstanceOf(PindownException.class);
      }
      assertThat(link.domain.stats().registrations()).isZero();
    }
  }

  @Test
  void closingTheDeviceUnderTrafficEndsEveryTransferAndItsThread() throws InterruptedException {
    List<Transfer> transfers = new ArrayList<>();
    List<Thread> threads;
    try (Link link = new Link(device())) {
      Region source = link.region(1 << 18);
      Region target = link.region(1 << 18);
      threads = progressThreads();
      for (int index = 0; index < 20; index++) {
        transfers.add(link.near.read(source.remote(), target));
      }
      source.close();
      target.close();
      link.device.close();
    }
    assertThat(transfers).allMatch(Transfer::isDone);
    assertThat(threads).isNotEmpty();
    for (Thread thread : threads) {
      assertThat(thread.join(WAIT)).isTrue();
    }
  }

  static List<Thread> progressThreads() {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> thread.getName().startsWith("pindown-progress-"))
        .toList();
  }
}
