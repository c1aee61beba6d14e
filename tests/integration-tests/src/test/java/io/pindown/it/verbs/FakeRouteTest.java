package io.pindown.it.verbs;

import static io.pindown.it.verbs.Link.PINDOWN;
import static io.pindown.it.verbs.Link.WAIT;
import static io.pindown.it.verbs.Link.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Device;
import io.pindown.DeviceEvent;
import io.pindown.DeviceInfo;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.Listener;
import io.pindown.PindownException.Reason;
import io.pindown.Port;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.testsupport.FakeDevice;
import io.pindown.testsupport.FakeVerbs;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Choosing a path that works, naming our own side when it stops working, and seeing the ports. */
class FakeRouteTest {
  @RegisterExtension static final FakeVerbs VERBS = new FakeVerbs();

  @ParameterizedTest
  @CsvSource({"roce0, port=2 .* gid=2", "roce0?gidIndex=0, port=1 .* gid=0"})
  void theHandshakeTakesTheGidThatThePeerReachedUnlessOneWasChosen(String name, String path) {
    FakeDevice card = VERBS.add("roce0").set("ports", 2).roce(1, 0, "127.0.0.1", 2);
    card.roce(2, 0, "127.0.0.3", 2).roce(2, 1, "127.0.0.2", 1).roce(2, 2, "127.0.0.2", 2);
    InetSocketAddress second = new InetSocketAddress(InetAddress.ofLiteral("127.0.0.2"), 0);
    try (Device device = PINDOWN.open(name);
        Listener listener = device.newDomain().listen(second)) {
      device.newDomain().connect(listener.address(), Link.WAIT);
      // The server connects its end first.
      assertThat(card.calls("to_rtr").getFirst()).containsPattern(path);
    }
  }

  private FakeDevice card;

  @BeforeEach
  void addCard() {
    card = VERBS.add("ib0");
  }

  @Test
  void openTakesTheDeviceWhosePortIsActive() {
    card.set("port1.state", 1);
    VERBS.add("ib1");
    assertThat(PINDOWN.devices())
        .filteredOn(DeviceInfo::isHardware)
        .map(device -> device.ports().getFirst().state())
        .containsExactly(Port.State.DOWN, Port.State.ACTIVE);
    try (Device device = PINDOWN.open()) {
      assertThat(device.name()).isEqualTo("ib1");
    }
  }

  @Test
  void portsShowTheirRateMtuAndAddresses() {
    card.set("ports", 2).sysfs("ports/1/rate", "2.5 Gb/sec (1X SDR)\n").set("port2.mtu", 3);
    card.roce(2, 0, "192.0.2.7", 1).roce(2, 1, "192.0.2.7", 2);
    try (Device device = PINDOWN.open("ib0")) {
      Port first = device.ports().getFirst();
      assertThat(first.linkLayer()).isEqualTo(Port.LinkLayer.INFINIBAND);
      assertThat(first.bitsPerSecond()).hasValue(2_500_000_000L);
      assertThat(first.addresses()).containsExactly("LID 36865", "fe80:0:0:0:0:0:0:1");
      Port second = device.ports().getLast();
      assertThat(second.linkLayer()).isEqualTo(Port.LinkLayer.ETHERNET);
      assertThat(second.bitsPerSecond()).isEmpty();
      assertThat(second.mtu()).isEqualTo(1024);
      assertThat(second.addresses()).containsExactly("192.0.2.7");
    }
  }

  @Test
  void portEventsAreReportedButNeverTakenFromAnAdoptedContext() throws InterruptedException {
    BlockingQueue<DeviceEvent> events = new LinkedBlockingQueue<>();
    List<DeviceEvent> stolen = new ArrayList<>();
    try (Link link = new Link("ib0");
        Domain adopted = PINDOWN.adopt(link.domain.nativeHandle().orElseThrow())) {
      adopted.newEndpoint();
      adopted.device().onEvent(stolen::add);
      link.device.onEvent(events::add);
      for (int change = 0; change < 8; change++) {
        card.changePort(1, change % 2 == 1);
        DeviceEvent event = events.poll(30, TimeUnit.SECONDS);
        assertThat(event.kind())
            .isEqualTo(change % 2 == 1 ? DeviceEvent.Kind.PORT_UP : DeviceEvent.Kind.PORT_DOWN);
        assertThat(event.port()).hasValue(1);
      }
    }
    assertThat(stolen).isEmpty();
  }

  @Test
  void aGidOfUnknownVersionRanksBelowVersion2AndAboveVersion1() {
    card.roce(1, 1, "198.51.100.1", 1).roce(1, 2, "198.51.100.2", 2);
    card.set("port1.gid0.low", 0xffff_c633_6403L).set("port1.gid3.low", 0xffff_c633_6403L);
    new Link("ib0").close();
    assertThat(card.calls("to_rtr").getLast()).contains("gid=2");
    card.set("port1.gid2.low", 0).set("port1.gid0.low", 0);
    new Link("ib0").close();
    assertThat(card.calls("to_rtr").getLast()).contains("gid=3");
  }

  @Test
  void anAddressOfThisProcessGoesBeforeThoseOfOtherNamespaces() {
    card.roce(1, 0, "198.51.100.1", 2).roce(1, 1, "127.0.0.1", 2).roce(1, 2, "198.51.100.2", 2);
    new Link("ib0").close();
    assertThat(card.calls("to_rtr").getLast()).contains("gid=1");
  }

  @Test
  void theFirstPartitionOfWhichThePortIsAFullMemberIsTaken() {
    card.set("port1.pkey0", 0x7fff).set("port1.pkey1", 0x8000).set("port1.pkey2", 0x8005);
    try (Link link = new Link("ib0")) {
      assertThat(card.calls("to_init")).containsOnly("port=1 pkey=2");
      assertThat(write(link, 8).await(WAIT)).isEqualTo(8);
    }
    try (Link link = new Link("ib0?pkeyIndex=0")) {
      assertFails(Reason.CONNECTION_LOST, write(link, 8)).hasMessageContaining("partition");
    }
  }

  @Test
  void theMtuOptionOfEitherEndGetsThroughANarrowPath() {
    card.set("path_mtu", 1024);
    try (Link wide = new Link("ib0");
        Link narrow = new Link("ib0?mtu=1K")) {
      assertFails(Reason.CONNECTION_LOST, write(wide, 4000)).hasMessageContaining("mtu option");
      Endpoint near = wide.domain.newEndpoint();
      Endpoint far = narrow.domain.newEndpoint();
      near.connect(far.address());
      far.connect(near.address());
      assertThat(near.write(wide.region(4000), narrow.region(4000).remote()).await(WAIT))
          .isEqualTo(4000);
    }
    assertFails(Reason.INVALID_ARGUMENT, () -> PINDOWN.open("ib0?mtu=1500"))
        .hasMessageContaining("carries 1024");
  }

  @Test
  void ourOwnPortIsNamedWhenItIsDownAndThePeerOtherwise() {
    try (Link link = new Link("ib0")) {
      link.far.close();
      assertFails(Reason.CONNECTION_LOST, write(link, 8))
          .hasMessageContainingAll("does not answer", "LID 36865");
    }
    try (Link link = new Link("ib0")) {
      card.set("port1.state", 1);
      assertFails(Reason.CONNECTION_LOST, write(link, 8))
          .hasMessageContaining("our own port 1 of ib0 is down")
          .hasMessageNotContaining("does not answer");
    }
  }

  @ParameterizedTest
  @CsvSource({
    "port1.state, 2, waiting for a subnet manager",
    "port1.lid, 7, changed its LID",
    "port1.mtu, 3, lowered its MTU to 1024",
    "port1.gid0.low, 9, no longer has"
  })
  void connectRefusesARouteThatHasChangedSinceItWasChosen(String knob, long value, String why) {
    try (Link link = new Link("ib0")) {
      Endpoint near = link.domain.newEndpoint();
      Endpoint far = link.domain.newEndpoint();
      card.set(knob, value);
      assertFails(Reason.UNAVAILABLE, () -> near.connect(far.address())).hasMessageContaining(why);
    }
  }

  @Test
  void aRefusedHeartbeatNamesTheRemedy() {
    card.set("qp_access", 0);
    try (Link link = new Link("ib0?heartbeatMs=10&connectTimeoutMs=0")) {
      assertFails(Reason.CONNECTION_LOST, link.near.receive(link.region(8)))
          .hasMessageContaining("heartbeatMs=0");
    }
  }

  @Test
  void theSideWhoseKeyWasRefusedHearsWhyItsConnectionBroke() {
    card.set("flushes", 1);
    // The flush races with the event that says why, so try many times.
    for (int round = 0; round < 200; round++) {
      try (Link link = new Link("ib0?heartbeatMs=0")) {
        Transfer receive = link.far.receive(link.region(8));
        assertFails(
            Reason.ACCESS_DENIED, link.near.write(link.region(8), new RemoteRegion(4096, 8, 1)));
        assertFails(Reason.CONNECTION_LOST, receive)
            .hasMessageContaining("our device refused a key");
      }
    }
  }

  private static Transfer write(Link link, int length) {
    return link.near.write(link.region(length), link.region(length).remote());
  }
}
