package io.pindown.it.verbs;

import static io.pindown.it.verbs.Link.READ_WRITE;
import static io.pindown.it.verbs.Link.WAIT;
import static io.pindown.it.verbs.Link.assertFails;
import static io.pindown.it.verbs.Link.assertSameBytes;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Connection;
import io.pindown.Endpoint;
import io.pindown.EndpointAddress;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every operation beyond a plain read, write and send, on the fake and on Soft-RoCE alike. */
abstract class OperationContract {
  /** Returns the name of a device that is ready to open. */
  abstract String device();

  @Test
  void atomicsReturnTheOldValueAndNeedTheirRight() {
    try (Link link = new Link(device())) {
      MemorySegment word = link.arena.allocateFrom(JAVA_LONG, 1L << 40);
      RemoteRegion remote = link.domain.register(word, Access.REMOTE_ATOMIC).remote();
      Region previous = link.domain.register(link.arena.allocate(JAVA_LONG), Access.LOCAL_WRITE);
      link.near.fetchAndAdd(remote, -2, previous).await(WAIT);
      assertThat(previous.segment().get(JAVA_LONG, 0)).isEqualTo(1L << 40);
      link.near.compareAndSwap(remote, 5, 6, previous).await(WAIT);
      assertThat(word.get(JAVA_LONG, 0)).isEqualTo((1L << 40) - 2);
      link.near.compareAndSwap(remote, (1L << 40) - 2, 6, previous).await(WAIT);
      assertThat(previous.segment().get(JAVA_LONG, 0)).isEqualTo((1L << 40) - 2);
      assertThat(word.get(JAVA_LONG, 0)).isEqualTo(6);
      RemoteRegion noRight = link.domain.register(word, READ_WRITE).remote();
      assertFails(Reason.ACCESS_DENIED, link.near.fetchAndAdd(noRight, 1, previous));
    }
  }

  @Test
  void immediateDataComesWithAWriteASendOrNothing() {
    try (Link link = new Link(device())) {
      Region source = link.region(4096);
      Region target = link.region(4096);
      List<Transfer> receives =
          List.of(
              link.far.receive(link.region(64)),
              link.far.receive(link.region(64)),
              link.far.receiveScattered(List.of()),
              link.far.receive(link.region(64)));
      link.near.write(source, target.remote(), 0x80000001);
      link.near.send(source.slice(0, 20), 2);
      link.near.sendGathered(List.of(), 0);
      link.near.sendGathered(List.of());
      assertThat(receives).map(each -> each.await(WAIT)).containsExactly(0L, 20L, 0L, 0L);
      assertThat(receives)
          .map(each -> each.immediate().orElse(-1))
          .containsExactly(0x80000001, 2, 0, -1);
      assertSameBytes(target, source);
    }
  }

  @Test
  void aMessageAReadAndAWriteGatherAndScatter() {
    try (Link link = new Link(device())) {
      // Short enough to go inline, and not.
      for (int length : new int[] {24, 9000}) {
        Region source = link.pooled(length);
        List<Region> parts =
            List.of(source.slice(0, 1), source.slice(1, 10), source.slice(11, length - 11));
        Region inbox = link.region(length);
        Region middle = link.region(length);
        Region copy = link.region(length);
        Transfer receive = link.far.receiveScattered(halves(inbox));
        link.near.sendGathered(parts);
        link.near.writeGathered(parts, middle.remote());
        link.near.readScattered(middle.remote(), halves(copy)).await(WAIT);
        assertThat(receive.await(WAIT)).isEqualTo(length);
        assertSameBytes(inbox, source);
        assertSameBytes(copy, source);
      }
    }
  }

  @Test
  void aShortWriteTakesItsBytesOnlyAfterTheReadThatFillsThem() {
    try (Link link = new Link(device())) {
      Queues queues = new Queues(link, 0);
      Connection client = queues.connect().client();
      Region source = link.region(16);
      Region relay = link.pooled(16);
      Region target = link.region(16);
      client.read(source.remote(), 0, relay, 0, 16, 1);
      client.write(relay, 0, target.remote(), 0, 16, 2);
      Queues.take(queues.clients, 2);
      assertSameBytes(target, source);
    }
  }

  @Test
  void aWriteCompletesWhileTheSendPostedWithItWaitsForAReceive() {
    try (Link link = new Link(device())) {
      Queues queues = new Queues(link, 0);
      Connection client = queues.connect().client();
      Region region = link.region(16);
      client.write(region, 0, region.remote(), 8, 8, 1);
      client.send(region, 0, 8, 2);
      assertThat(Queues.take(queues.clients, 1).getFirst().token()).isEqualTo(1);
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {1 << 20, 1L << 32})
  void whatWasPostedWithABadKeyAndBeforeItSucceeds(long damage) {
    try (Link link = new Link(device())) {
      Queues queues = new Queues(link, 0);
      Connection client = queues.connect().client();
      Region region = link.region(16);
      RemoteRegion good = region.remote();
      RemoteRegion bad = new RemoteRegion(good.address(), 16, good.key() ^ damage);
      for (RemoteRegion target : List.of(good, good, bad, good)) {
        client.write(region, 0, target, 8, 8, 0);
      }
      assertThat(Queues.take(queues.clients, 4))
          .map(Queues.Done::failure)
          .containsExactly("", "", "ACCESS_DENIED", "CONNECTION_LOST");
    }
  }

  @Test
  void sharedReceivesNameTheirConnectionAndOutliveOneThatTookThem() {
    try (Link link = new Link(device())) {
      Queues queues = new Queues(link, 3);
      Queues.Pair first = queues.connect();
      Queues.Pair doomed = queues.connect();
      Queues.Pair last = queues.connect();
      Region message = link.region(16);
      for (int token = 0; token < 3; token++) {
        queues.servers.receive(link.region(16), 0, 16, token);
      }
      first.client().send(message, 0, 1, 0);
      doomed.client().send(message, 0, 2, 0);
      Queues.take(queues.clients, 2);
      doomed.server().close();
      last.client().send(message, 0, 3, 0);
      last.client().send(message, 0, 4, 0);
      queues.clients.flush();

      // The closed connection's message is reported, or else its receive is used again.
      List<Queues.Done> received = Queues.take(queues.servers, 3);
      assertThat(received).map(Queues.Done::token).containsExactlyInAnyOrder(0L, 1L, 2L);
      Map<Long, Connection> senders =
          Map.of(1L, first.server(), 2L, doomed.server(), 3L, last.server(), 4L, last.server());
      assertThat(received).allMatch(done -> done.connection().equals(senders.get(done.bytes())));
    }
  }

  @Test
  void aReadFromAPeerThatServesNoneIsRefusedAndWritesStillWork() {
    try (Link link = new Link(device())) {
      Endpoint near = link.domain.newEndpoint();
      Endpoint far = link.domain.newEndpoint();
      byte[] noReads = far.address().payload();
      noReads[5] = 0;
      near.connect(EndpointAddress.ofPayload(noReads));
      far.connect(near.address());
      Region region = link.region(16);
      assertFails(Reason.UNSUPPORTED, () -> near.read(region.remote(), region).await(WAIT))
          .hasMessageContaining("serves none");
      assertThat(near.write(region, region.remote()).await(WAIT)).isEqualTo(16);
    }
  }

  private static List<Region> halves(Region region) {
    long half = region.length() / 2;
    return List.of(region.slice(0, half), region.slice(half, half));
  }
}
