package io.pindown.it.verbs;

import static io.pindown.it.verbs.Link.PINDOWN;
import static io.pindown.it.verbs.Link.WAIT;
import static io.pindown.it.verbs.Link.assertFails;
import static io.pindown.it.verbs.Link.assertSameBytes;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.EndpointAddress;
import io.pindown.EndpointOptions;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.Transfer;
import io.pindown.testsupport.FakeDevice;
import io.pindown.testsupport.FakeVerbs;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Adds what Soft-RoCE cannot show: InfiniBand, several ports, small limits and a failing card. */
class FakeEndpointTest extends EndpointContract {
  @RegisterExtension static final FakeVerbs VERBS = new FakeVerbs();

  private FakeDevice card;

  @BeforeEach
  void addCard() {
    card = VERBS.add("ib0").set("max_qp_wr", 16);
  }

  @Override
  String device() {
    return "ib0";
  }

  @Test
  void infiniBandConnectsByLidOnTheFirstActivePort() {
    card.set("ports", 3).set("port1.state", 1);
    new Link("ib0?serviceLevel=3&pkeyIndex=2").close();
    assertThat(card.calls("to_init")).containsOnly("port=2 pkey=2");
    assertThat(card.calls("to_rtr"))
        .containsOnly("port=2 dlid=0x9002 global=0 gid=0 mtu=4096 sl=3 class=0");
    assertThat(card.calls("to_rts")).containsOnly("timeout=17 reads=16");
  }

  @Test
  void aConnectionTakesTheLesserLimitsOfItsTwoEnds() {
    VERBS
        .add("old")
        .set("port1.mtu", 3)
        .set("max_qp_rd_atom", 4)
        .set("port1.flags", 1)
        .set("max_msg_sz", 100);
    try (Link ours = new Link("ib0");
        Link theirs = new Link("old")) {
      Endpoint near = ours.domain.newEndpoint();
      Endpoint far = theirs.domain.newEndpoint();
      near.connect(far.address());
      far.connect(near.address());
      assertThat(card.calls("to_rtr").getLast()).contains("global=1", "mtu=1024");
      assertThat(card.calls("to_rts").getLast()).endsWith("reads=4");
      near.write(ours.region(250), theirs.region(250).remote()).await(WAIT);
      assertThat(card.calls("post_send"))
          .map(call -> call.split(" ", -1)[1])
          .containsExactly("length=100", "length=100", "length=50");
      assertFails(Reason.TOO_LARGE, () -> near.send(ours.region(101)));
    }
  }

  @Test
  void thePortsOwnLargestMessageSplitsARead() {
    card.set("max_msg_sz", 1000);
    try (Link link = new Link("ib0")) {
      assertThat(link.device.capabilities().maxMessageLength()).isEqualTo(1000);
      Region source = link.region(50_500);
      Region target = link.region(50_500);
      link.near.read(source.remote(), target).await(WAIT);
      assertSameBytes(target, source);
      assertThat(card.calls("post_send")).hasSize(51);
    }
  }

  @Test
  void roceTakesARoutableVersion2GidUnlessToldOtherwise() {
    card.roce(1, 0, "fe80::1", 1).roce(1, 1, "fe80::1", 2).roce(1, 2, "192.0.2.1", 1);
    card.roce(1, 3, "169.254.0.1", 2).roce(1, 4, "2001:db8::1", 2).roce(1, 6, "192.0.2.1", 2);
    new Link("ib0?trafficClass=106").close();
    assertThat(card.calls("to_rtr").getLast()).contains("global=1 gid=6", "class=106");
    new Link("ib0?gidIndex=1").close();
    assertThat(card.calls("to_rtr").getLast()).contains("gid=1");
    new Link("ib0?gidIndex=1", EndpointOptions.defaults().withGidIndex(4)).close();
    assertThat(card.calls("to_rtr").getLast()).contains("gid=4");
    try (Device device = PINDOWN.open("ib0?gidIndex=5")) {
      assertFails(Reason.INVALID_ARGUMENT, () -> device.newDomain().newEndpoint())
          .hasMessageContaining("6: 192.0.2.1 (RoCE v2)");
    }
  }

  @Test
  void unusablePortsAreNamedWithTheirState() {
    card.set("ports", 3).set("port1.state", 1).set("port2.state", 2).set("port3.link_layer", 2);
    try (Device device = PINDOWN.open("ib0")) {
      Domain domain = device.newDomain();
      assertFails(Reason.UNAVAILABLE, () -> domain.newEndpoint())
          .hasMessageContaining(
              "port 1 is down, port 2 is waiting for a subnet manager, port 3 has no GID");
      assertFails(
          Reason.INVALID_ARGUMENT,
          () -> domain.newEndpoint(EndpointOptions.defaults().withPort(4)));
    }
    assertFails(Reason.INVALID_ARGUMENT, () -> PINDOWN.open("ib0?port=4"))
        .hasMessageContaining("it has 3");
  }

  @Test
  void aWrongOrUnreachableAddressLeavesTheEndpointUsable() {
    VERBS.add("roce0").roce(1, 0, "192.0.2.1", 2);
    try (Link link = new Link("ib0");
        Link roce = new Link("roce0")) {
      Endpoint near = link.domain.newEndpoint();
      Endpoint far = link.domain.newEndpoint();
      byte[] damaged = far.address().payload();
      damaged[4] = 9;
      for (byte[] payload : new byte[][] {{1, 2, 3}, damaged, roce.near.address().payload()}) {
        assertFails(
            Reason.INVALID_ARGUMENT, () -> near.connect(EndpointAddress.ofPayload(payload)));
      }
      card.fail("to_rtr", 110);
      assertFails(Reason.CONNECTION_LOST, () -> near.connect(far.address()))
          .hasMessageContaining("ETIMEDOUT");
      card.fail("to_rtr", 0);
      near.connect(far.address());
      far.connect(near.address());
      assertThat(near.write(link.region(8), link.region(8).remote()).await(WAIT)).isEqualTo(8);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "create_comp_channel, 24, DEVICE_ERROR",
    "create_cq, 12, OUT_OF_MEMORY",
    "create_qp, 95, UNSUPPORTED",
    "to_init, 22, DEVICE_ERROR"
  })
  void anEndpointThatCannotBeMadeLeavesNothingBehind(String call, int errno, Reason reason) {
    card.fail(call, errno);
    try (Device device = PINDOWN.open("ib0")) {
      assertFails(reason, () -> device.newDomain().newEndpoint()).hasMessageContaining("ib0");
      assertThat(card.unreleased()).doesNotContain("create_cq", "create_qp");
    }
  }

  @ParameterizedTest
  @CsvSource({"post_send", "poll_cq"})
  void aCardThatFailsAndFlushesNothingHangsNoTransfer(String call) {
    try (Link link = new Link("ib0?heartbeatMs=10")) {
      Region region = link.region(64);
      Transfer receive = link.near.receive(region);
      card.set("stalled", 1).fail(call, 5);
      assertFails(Reason.CONNECTION_LOST, link.near.write(region, region.remote()))
          .hasMessageContaining("ibv_" + call + " failed with EIO");
      assertFails(Reason.CONNECTION_LOST, receive);
      assertThat(card.calls("destroy_qp"))
          .as("the queue pair goes before its buffers are free")
          .isNotEmpty();
    }
  }

  @Test
  void aQueuePairThatCannotBeDestroyedNoLongerFillsItsBuffers() {
    try (Link link = new Link("ib0")) {
      Region buffer = link.region(64);
      MemorySegment before = link.arena.allocate(64).copyFrom(buffer.segment());
      link.near.receive(buffer);
      card.fail("destroy_qp", 16);
      link.near.close();
      card.fail("destroy_qp", 0);
      assertFails(Reason.CONNECTION_LOST, link.far.send(link.region(64)));
      assertSameBytes(buffer.segment(), before);
    }
    card.forgetCalls();
  }

  @Test
  void onlyWhatFollowsAReadIsFenced() {
    card.set("stalled", 1);
    try (Link link = new Link("ib0")) {
      Region region = link.region(8);
      link.near.write(region, region.remote());
      link.near.read(region.remote(), region);
      link.near.read(region.remote(), region);
      link.near.send(region);
      assertThat(card.calls("post_send"))
          .map(call -> call.endsWith("fence=1"))
          .containsExactly(false, false, false, true);
    }
  }

  @Test
  void theProgressThreadSleepsInTheKernelWhileATransferWaits() throws InterruptedException {
    try (Link link = new Link("ib0?heartbeatMs=0")) {
      Region region = link.region(8);
      link.near.write(region, region.remote()).await(WAIT);
      Transfer receive = link.near.receive(region);
      assertFails(Reason.TIMEOUT, () -> receive.await(Duration.ofMillis(200)));
      // A thread that polled would now run into this failure, and break the connection.
      card.fail("poll_cq", 5);
      Thread.sleep(100);
      card.fail("poll_cq", 0);
      link.far.send(region);
      assertThat(receive.await(WAIT)).isEqualTo(8);
      assertThat(progressThreads()).anyMatch(Thread::isDaemon);
    }
  }
}
