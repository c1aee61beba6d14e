package io.pindown.it.verbs;

import static io.pindown.it.verbs.Link.WAIT;
import static io.pindown.it.verbs.Link.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.DeviceEvent;
import io.pindown.Endpoint;
import io.pindown.PindownException.Reason;
import io.pindown.Port;
import io.pindown.Region;
import io.pindown.testsupport.Command;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * A link that goes down. A device may not recover from that, so the test makes one of its own, on
 * an interface that exists only in the guest.
 */
@Tag("guest")
class SoftRocePortTest {
  @Test
  void aPortThatGoesDownIsReportedAndNamedAsTheCause() throws InterruptedException {
    shell(
        "ip link add flap0 type dummy; ip addr add 192.0.2.9/32 dev flap0; ip link set flap0 up;"
            + " rdma link add rxz0 type rxe netdev flap0; sleep 1");
    BlockingQueue<DeviceEvent> events = new LinkedBlockingQueue<>();
    try (Link link = new Link("rxz0?peerTimeoutMs=500")) {
      Region region = link.region(64);
      link.near.write(region, region.remote()).await(WAIT);
      Endpoint unconnected = link.domain.newEndpoint();
      link.device.onEvent(events::add);
      assertThat(link.device.ports().getFirst().addresses()).contains("192.0.2.9");

      shell("ip link set flap0 down");
      DeviceEvent down = events.poll(30, TimeUnit.SECONDS);
      assertThat(down.kind()).isEqualTo(DeviceEvent.Kind.PORT_DOWN);
      assertThat(down.port()).hasValue(1);
      assertThat(link.device.ports().getFirst().state()).isEqualTo(Port.State.DOWN);
      assertFails(Reason.CONNECTION_LOST, link.near.send(region))
          .hasMessageContaining("our own port 1 of rxz0 is down");
      assertFails(Reason.UNAVAILABLE, () -> unconnected.connect(link.far.address()));

      events.clear();
      shell("ip link set flap0 up");
      assertThat(events.poll(30, TimeUnit.SECONDS).kind()).isEqualTo(DeviceEvent.Kind.PORT_UP);
    } finally {
      shell("rdma link del rxz0; ip link del flap0");
    }
  }

  private static void shell(String script) {
    Command.run(List.of("/bin/sh", "-ec", "PATH=/usr/sbin:/sbin:$PATH; " + script)).succeeded();
  }
}
