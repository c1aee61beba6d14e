package io.pindown.it.connect;

import static io.pindown.it.connect.OnDevice.WAIT;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Admission;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.ListenOptions;
import io.pindown.Listener;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.Facilities;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/**
 * A client and a server on plain {@code fabric:tcp}, in network namespaces with no route between
 * them. A third namespace forwards one port, so nothing can dial the client.
 */
@SuppressWarnings("AddressSelection") // Each literal has one address.
class NamespacesTest {
  private static final int LENGTH = 200_000;
  private static final int VISITS = 16;

  /** Its arguments are the command that starts {@link #main}. All that it starts ends with it. */
  private static final String SCRIPT =
      """
      PATH=$PATH:/usr/sbin:/sbin
      mount -t tmpfs none /run
      join() {
        ip netns add $1
        ip link add $1 up type veth peer name eth0 netns $1
        ip addr add 10.9.$2.1/24 dev $1
        ip addr add fd09:$2::1/64 dev $1 nodad
        ip -n $1 addr add 10.9.$2.2/24 dev eth0
        ip -n $1 addr add fd09:$2::2/64 dev eth0 nodad
        ip -n $1 link set eth0 up
        ip -n $1 link set lo up
      }
      join server 1
      join client 2
      socat TCP4-LISTEN:9000,fork,nodelay TCP4:10.9.1.2:7471,nodelay &
      socat TCP6-LISTEN:9000,fork,nodelay,ipv6only 'TCP6:[fd09:1::2]:7471,nodelay' &
      mkfifo /run/listening
      ip netns exec server "$@" server > /run/listening &
      read -r _ < /run/listening
      until [ "$(ss -Hltn sport = 9000 | wc -l)" = 2 ]; do sleep 0.1; done
      ip netns exec client "$@" client
      """;

  @Test
  void oneForwardedPortCarriesEverythingOverBothFamilies() {
    Facilities.requirePrivileges();
    Facilities.requireProgram("socat");
    List<String> command =
        new ArrayList<>(List.of("unshare", "--net", "--mount", "--pid", "--kill-child"));
    command.addAll(List.of("sh", "-ec", SCRIPT, "sh"));
    command.addAll(ChildJvm.of(NamespacesTest.class));

    assertThat(Command.run(command).succeeded())
        .contains("10.9.2.1: 16 right", "fd09:2::1: 16 right");
  }

  public static void main(String[] args) {
    Domain domain = OnDevice.open(OnDevice.TCP).newDomain();
    byte[] bytes = new byte[LENGTH];
    new Random(1).nextBytes(bytes);
    MemorySegment expected = MemorySegment.ofArray(bytes);
    Region region = OnDevice.region(domain, LENGTH);
    if (args[0].equals("server")) {
      region.segment().copyFrom(expected);
      serve(domain, region);
      return;
    }
    for (String host : List.of("10.9.2.1", "fd09:2::1")) {
      int right = 0;
      for (int visit = 0; visit < VISITS; visit++) {
        try (Endpoint server = domain.connect(new InetSocketAddress(host, 9000), WAIT)) {
          region.segment().fill((byte) 0);
          RemoteRegion table = RemoteRegion.fromBytes(server.peer().orElseThrow().greeting());
          server.read(table, region).await(WAIT);
          server.write(region, table).await(WAIT);
          right += region.segment().mismatch(expected) < 0 ? 1 : 0;
        }
      }
      System.out.println(host + ": " + right + " right");
    }
  }

  private static void serve(Domain domain, Region table) {
    // Java's wildcard takes both families, and 0.0.0.0 only the one that it names.
    domain.listen(new InetSocketAddress("0.0.0.0", 7472));
    OnDevice.refused(
        Reason.CONNECTION_REFUSED, () -> domain.connect(new InetSocketAddress("::1", 7472), WAIT));
    Listener listener =
        domain.listen(
            new InetSocketAddress(7471),
            ListenOptions.defaults()
                .withHandshakeTimeout(WAIT)
                .withAdmission(_ -> Admission.accept(table.remote().toBytes())));
    System.out.println("listening");
    for (int visit = 0; visit < 2 * VISITS; visit++) {
      OnDevice.await(listener.accept(WAIT).closed());
    }
  }
}
