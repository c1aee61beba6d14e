package io.pindown.it.fabric;

import static io.pindown.it.fabric.Pair.WAIT;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Admission;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.ListenOptions;
import io.pindown.Listener;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Facilities;
import io.pindown.testsupport.RunningProcess;
import java.lang.foreign.Arena;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingStream;
import org.junit.jupiter.api.Test;

/** What a recording with default settings says of a server whose process is stopped. */
class FrozenPeerTest {
  private static final String DEVICE = "fabric:tcp?peerTimeoutMs=60000&heartbeatMs=200";

  @Test
  void aRecordingNamesThePeerOfAReadAndOfAWaitForAReply() throws Exception {
    Facilities.requireLinux();
    BlockingQueue<RecordedEvent> events = new LinkedBlockingQueue<>();
    try (RunningProcess server = new RunningProcess(ChildJvm.of(FrozenPeerTest.class));
        Device device = Pair.pindown().open(DEVICE);
        RecordingStream stream = new RecordingStream()) {
      int port = Integer.parseInt(server.await("port \\d+").replaceAll("\\D", ""));
      Domain domain = device.newDomain();
      Endpoint reader =
          domain.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), WAIT);
      Endpoint waiter =
          domain.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), WAIT);
      Region buffer = domain.register(Arena.ofAuto().allocate(64), Access.LOCAL_WRITE);
      stream.setReuse(false);
      stream.onEvent("io.pindown.SlowTransfer", events::add);
      stream.startAsync();

      server.signal("STOP");
      Transfer read =
          reader.read(RemoteRegion.fromBytes(reader.peer().orElseThrow().greeting()), buffer);
      waiter.receive(buffer);
      Map<String, String> peers = new HashMap<>();
      while (!peers.keySet().containsAll(List.of("read of 64 bytes", "heartbeat"))) {
        RecordedEvent event = events.poll(WAIT.toSeconds() / 2, TimeUnit.SECONDS);
        assertThat(event).as("an event after %s", peers).isNotNull();
        peers.put(event.getString("operation"), event.getString("peer"));
      }
      server.signal("CONT");

      assertThat(peers.values()).allMatch(peer -> peer.endsWith(":" + port));
      assertThat(read.await(WAIT)).isEqualTo(64);
    }
  }

  public static void main(String[] arguments) throws Exception {
    Domain domain = Pair.pindown().open(DEVICE).newDomain();
    byte[] key =
        domain.register(Arena.global().allocate(64), Access.REMOTE_READ).remote().toBytes();
    ListenOptions options = ListenOptions.defaults().withAdmission(_ -> Admission.accept(key));
    try (Listener listener =
        domain.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), options)) {
      System.out.println("port " + listener.address().getPort());
      var _ = listener.accept(WAIT);
      var _ = listener.accept(WAIT);
      var _ = System.in.read();
    }
  }
}
