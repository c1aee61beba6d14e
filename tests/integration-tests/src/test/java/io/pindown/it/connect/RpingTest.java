package io.pindown.it.connect;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Listener;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.RunningProcess;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.CsvSource;

/** The unmodified {@code rping -V} as the peer. Its address picks its device: .2 is Soft-iWARP. */
@Tag("guest")
@ParameterizedClass
@CsvSource({
  "rxe0, 192.0.2.1",
  "siw0, 192.0.2.2",
  "fabric:tcp, 192.0.2.2",
  "fabric:tcp?crc=true, 192.0.2.2"
})
@SuppressWarnings("AddressSelection") // Each literal has one address.
class RpingTest extends OnDevice {
  private static final int ROUNDS = 10;

  /** A port that has just been used may still be taken. */
  private static final AtomicInteger PORTS = new AtomicInteger(7174);

  private final InetSocketAddress address;

  RpingTest(String name, String host) {
    super(name);
    address = new InetSocketAddress(host, PORTS.getAndIncrement());
  }

  private List<String> rping(String side) {
    return List.of(
        "rping %s -V -v -a %s -p %d -C %d -S %d"
            .formatted(side, address.getHostString(), address.getPort(), ROUNDS, Rping.LENGTH)
            .split(" "));
  }

  @Test
  void asItsServer() {
    try (Rping ours = new Rping(server);
        Listener listener = ours.listen(address)) {
      var theirs = elsewhere(() -> Command.run(rping("-c")));
      ours.serve(listener, ROUNDS);

      assertThat(await(theirs).succeeded())
          .contains("rdma-ping-" + (ROUNDS - 1))
          .doesNotContain("mismatch");
    }
  }

  @Test
  void asItsClient() throws Exception {
    try (RunningProcess theirs = new RunningProcess(rping("-s"))) {
      var output = elsewhere(() -> endOf(theirs));
      String listening = "rdma resource show cm_id | grep -q 'LISTEN.*:" + address.getPort() + "'";
      Command.run(List.of("sh", "-c", "until " + listening + "; do sleep 0.1; done")).succeeded();
      try (Rping ours = new Rping(client)) {
        ours.ping(address, ROUNDS);
      }

      assertThat(await(output).succeeded().split("server ping data", -1)).hasSize(ROUNDS + 1);
    }
  }

  private static Command endOf(RunningProcess process) {
    try {
      return process.awaitEnd();
    } catch (InterruptedException e) {
      throw new AssertionError(e);
    }
  }
}
