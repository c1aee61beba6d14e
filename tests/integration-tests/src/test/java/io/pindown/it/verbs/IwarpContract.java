package io.pindown.it.verbs;

import static io.pindown.it.verbs.Link.WAIT;
import static io.pindown.it.verbs.Link.assertFails;
import static io.pindown.it.verbs.Link.assertSameBytes;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Admission;
import io.pindown.ConnectOptions;
import io.pindown.Endpoint;
import io.pindown.ListenOptions;
import io.pindown.Listener;
import io.pindown.PindownException.Reason;
import io.pindown.Promise;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What an iWARP device does with the default handshake and with exchanged addresses. */
abstract class IwarpContract extends RdmaCmContract {
  @Override
  boolean isIwarp() {
    return true;
  }

  @Test
  void whatIwarpLacksIsKnownBeforehand() {
    assertThat(link.device.capabilities().lacks())
        .contains(Promise.FAILURE_NAMES_CAUSE, Promise.ATOMICS, Promise.IMMEDIATE_DATA)
        .doesNotContain(Promise.SEND_WAITS_FOR_RECEIVE, Promise.SUCCESS_MEANS_DELIVERED);
    assertThat(link.device.ports().getFirst().addresses()).contains(host());
    assertFails(Reason.UNSUPPORTED, () -> link.near.send(link.region(8), 1));
  }

  @Test
  void aWriteWithABadKeyNeverSucceeds() {
    Region region = link.region(8);
    RemoteRegion good = region.remote();
    assertFails(
            Reason.CONNECTION_LOST,
            link.near.write(region, new RemoteRegion(good.address(), 8, good.key() ^ 1)))
        .hasMessageContaining("refused a key");
  }

  @Test
  void sendsWaitForTheirReceivesAndHoldUpWhatFollows() {
    Region source = link.region(40);
    Region inbox = link.region(40);
    Region written = link.region(40);
    Transfer first = link.near.write(source, inbox.remote());
    List<Transfer> sends = new ArrayList<>();
    for (long at = 0; at < source.length(); at++) {
      sends.add(link.near.send(source.slice(source.length() - 1 - at, 1)));
    }
    Transfer write = link.near.write(source, written.remote());
    first.await(WAIT);
    assertFails(Reason.TIMEOUT, () -> sends.getFirst().await(Duration.ofMillis(50)));
    inbox.segment().fill((byte) 0);
    for (int at = 0; at < sends.size(); at++) {
      assertThat(write.isDone()).isFalse();
      link.far.receive(inbox.slice(source.length() - 1 - at, 1)).await(WAIT);
      sends.get(at).await(WAIT);
    }
    write.await(WAIT);
    assertSameBytes(inbox, source);
    assertSameBytes(written, source);
  }

  @Test
  void aReadFillsABufferThatHasNoRemoteRightAndLeavesItClosedToThePeer() {
    Region source = link.region(5000);
    Region target = link.domain.register(link.arena.allocate(5000), Access.LOCAL_WRITE);
    link.near.read(source.remote(), target).await(WAIT);
    assertSameBytes(target, source);
    RemoteRegion guessed = new RemoteRegion(target.segment().address(), 5000, target.localKey());
    assertFails(Reason.CONNECTION_LOST, link.far.write(link.region(5000), guessed));
    assertSameBytes(target, source);
  }

  @Test
  void eitherSideMayPostManyTransfersBeforeTheOtherConnects() {
    for (int round = 0; round < 2; round++) {
      List<Endpoint> both = List.of(link.domain.newEndpoint(), link.domain.newEndpoint());
      both.forEach(Endpoint::address);
      Endpoint early = both.get(round);
      Endpoint late = both.get(1 - round);
      Region source = link.region(100 * 8);
      Region target = link.region(100 * 8);
      RemoteRegion remote = target.remote();
      early.connect(late.address());
      List<Transfer> writes = new ArrayList<>();
      for (long at = 0; at < source.length(); at += 8) {
        writes.add(early.write(source.slice(at, 8), remote.slice(at, 8)));
      }
      late.connect(early.address());
      writes.forEach(write -> write.await(WAIT));
      assertSameBytes(target, source);
    }
  }

  @Test
  void aStrangerWhoDialsAnEndpointsPortIsTurnedAway() {
    Endpoint one = link.domain.newEndpoint();
    Endpoint other = link.domain.newEndpoint();
    boolean oneListens = port(one) > port(other);
    Endpoint listening = oneListens ? one : other;
    Endpoint dialling = oneListens ? other : one;
    listening.connect(dialling.address());
    InetSocketAddress door = new InetSocketAddress(anyPort().getAddress(), port(listening));
    assertFails(
            Reason.CONNECTION_REFUSED,
            () -> link.domain.connect(door, WAIT, DIAL.withGreeting(new byte[8])))
        .hasMessageContaining("another address");
    dialling.connect(listening.address());
    Region region = link.region(8);
    assertThat(listening.write(region, region.remote()).await(WAIT)).isEqualTo(8);
  }

  private static int port(Endpoint endpoint) {
    return ByteBuffer.wrap(endpoint.address().payload()).getChar(6);
  }

  @Test
  void theDefaultHandshakeCarriesLongGreetingsAndLetsTheServerSendFirst() {
    byte[] greeting = new byte[4096];
    ListenOptions options =
        ListenOptions.defaults()
            .withHandshakeTimeout(WAIT)
            .withAdmission(_ -> Admission.accept(greeting));
    Listener listener =
        link.domain.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), options);
    Endpoint client = link.domain.newEndpoint();
    Region inbox = link.region(8);
    Transfer receive = client.receive(inbox);
    client.connect(listener.address(), WAIT, ConnectOptions.defaults());
    assertThat(client.peer().orElseThrow().greeting()).isEqualTo(greeting);
    assertThat(client.peer().orElseThrow().lacks()).isEqualTo(link.device.capabilities().lacks());
    Region message = link.region(8);
    listener.accept(WAIT).send(message).await(WAIT);
    receive.await(WAIT);
    assertSameBytes(inbox, message);
  }
}
