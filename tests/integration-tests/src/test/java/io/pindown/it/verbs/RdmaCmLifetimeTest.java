package io.pindown.it.verbs;

import static io.pindown.it.verbs.Link.PINDOWN;
import static io.pindown.it.verbs.Link.WAIT;
import static io.pindown.it.verbs.RdmaCmContract.DIAL;
import static io.pindown.it.verbs.RdmaCmContract.LISTEN;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Admission;
import io.pindown.Connection;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.ListenOptions;
import io.pindown.Listener;
import io.pindown.WorkCompletion.Kind;
import io.pindown.WorkQueue;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.KernelObjects;
import io.pindown.testsupport.RunningProcess;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the kernel holds for connections through rdma_cm, and a device that goes away. */
@Tag("guest")
@Timeout(value = 8, unit = TimeUnit.MINUTES)
class RdmaCmLifetimeTest {
  /** Most of a connection's time is spent waiting in the kernel, so several are made at once. */
  private static final int LANES = 8;

  private static final EndpointOptions SHALLOW =
      EndpointOptions.defaults().withSendQueueDepth(1).withReceiveQueueDepth(1);

  @ParameterizedTest
  @CsvSource({"rxe0?gidIndex=1, 192.0.2.1", "siw0, 192.0.2.2"})
  void aThousandConnectionsLeaveNothingBehind(String name, String address) throws Exception {
    InetAddress host = InetAddress.ofLiteral(address);
    // librdmacm keeps its own context of a device open from its first use on.
    try (Device device = PINDOWN.open(name)) {
      churn(device.newDomain(), host, 1);
    }
    KernelObjects before = KernelObjects.now();
    try (Device device = PINDOWN.open(name);
        ExecutorService lanes = Executors.newFixedThreadPool(LANES)) {
      Domain domain = device.newDomain();
      Callable<Object> lane = Executors.callable(() -> churn(domain, host, 1000 / LANES));
      for (Future<Object> done : lanes.invokeAll(Collections.nCopies(LANES, lane))) {
        done.get();
      }
      KernelObjects listening = KernelObjects.now();
      assertThat(listening.identifiers()).isEqualTo(before.identifiers() + LANES);
      assertThat(listening.queuePairs()).isEqualTo(before.queuePairs());
    }
    assertThat(KernelObjects.now()).isEqualTo(before);
  }

  /** The two sides take turns to close first. The queues and the listener stay open. */
  private static void churn(Domain domain, InetAddress host, int count) {
    WorkQueue servers = domain.newWorkQueue();
    WorkQueue clients = domain.newWorkQueue();
    ListenOptions options =
        LISTEN.withAdmission(_ -> Admission.accept().on(servers.newConnection(SHALLOW)));
    InetSocketAddress address = servers.listen(new InetSocketAddress(host, 0), options).address();
    // These two keep the completion queues from being made anew each time.
    try (var _ = servers.newConnection(SHALLOW);
        var _ = clients.newConnection(SHALLOW)) {
      for (int made = 0; made < count; made++) {
        Connection client = clients.newConnection(SHALLOW);
        client.startConnect(address, WAIT, DIAL);
        await(clients, Kind.CONNECTED);
        Connection server = await(servers, Kind.CONNECTED);
        (made % 2 == 0 ? client : server).close();
        await(clients, Kind.DISCONNECTED);
        await(servers, Kind.DISCONNECTED);
      }
    }
  }

  private static Connection await(WorkQueue queue, Kind kind) {
    Connection[] found = new Connection[1];
    while (found[0] == null) {
      int count =
          queue.poll(done -> found[0] = done.kind() == kind ? done.connection() : null, 1, WAIT);
      assertThat(count).as("waiting for %s", kind).isPositive();
    }
    return found[0];
  }

  /**
   * The kernel finishes a removal only when the process has ended, so this needs one of its own.
   */
  @Test
  void aRemovedDeviceEndsItsConnectionsAndSaysSo() throws Exception {
    shell(
        "ip link add doomed type dummy; ip addr add 192.0.2.9/32 dev doomed; ip link set doomed up;"
            + " rdma link add doomed0 type rxe netdev doomed");
    try (RunningProcess user = new RunningProcess(ChildJvm.of(Doomed.class))) {
      user.await("Connected");
      var removal =
          CompletableFuture.runAsync(
              () -> shell("rdma link delete doomed0; ip link delete doomed"));
      assertThat(user.awaitEnd().succeeded()).contains("reset or removed", "DEVICE_LOST");
      removal.join();
    }
  }

  private static void shell(String script) {
    Command.run(List.of("sh", "-ec", "PATH=$PATH:/usr/sbin; " + script)).succeeded();
  }

  static final class Doomed {
    public static void main(String[] arguments) {
      try (Device device = PINDOWN.open("doomed0")) {
        CompletableFuture<Object> event = new CompletableFuture<>();
        device.onEvent(each -> event.complete(each.kind()));
        Domain domain = device.newDomain();
        Listener listener =
            domain.listen(new InetSocketAddress(InetAddress.ofLiteral("192.0.2.9"), 0), LISTEN);
        Endpoint client = domain.connect(listener.address(), WAIT, DIAL);
        System.out.println("Connected");
        System.out.println(client.closed().toCompletableFuture().join().message());
        System.out.println(event.join());
      }
    }
  }
}
