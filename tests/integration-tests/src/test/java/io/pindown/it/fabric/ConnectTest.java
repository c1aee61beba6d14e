package io.pindown.it.fabric;

import static io.pindown.it.fabric.Pair.WAIT;
import static io.pindown.it.fabric.Pair.failure;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.Endpoint;
import io.pindown.EndpointAddress;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.Transfer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Opening {@code fabric:tcp}, and connecting its endpoints. */
@Isolated("It counts the descriptors of the whole process")
class ConnectTest {
  @ParameterizedTest
  @ValueSource(strings = {"", "address=127.0.0.1", "address=localhost", "interface=lo"})
  void theDeviceUsesLoopbackByDefaultAndByName(String options) {
    try (Pair pair = new Pair(options)) {
      assertThat(pair.device.description()).contains("TCP on 127.0.0.1");
      assertThat(pair.device.ports().getFirst().addresses()).containsExactly("127.0.0.1");
      assertThat(pair.near.read(pair.region(8).remote(), pair.region(8)).await(WAIT)).isEqualTo(8);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "fabric:tcp?address=0.0.0.0, INVALID_ARGUMENT, 127.0.0.1 on lo",
    "fabric:tcp?address=192.0.2.77, INVALID_ARGUMENT, one address of this host",
    "fabric:tcp?interface=nosuch0, INVALID_ARGUMENT, 127.0.0.1 on lo",
    "fabric:tcp?interface=lo&address=127.0.0.1, INVALID_ARGUMENT, not both",
    "fabric:tcp?timeout=1, INVALID_ARGUMENT, peerTimeoutMs",
    "fabric:shm, UNSUPPORTED, use fabric:tcp",
    "fabric:verbs, UNSUPPORTED, by its own name",
    "fabric:udp, NOT_FOUND, fabric:tcp and fabric:efa",
    "fabric, NOT_FOUND, fabric:tcp and fabric:efa",
    "fabric:efa?adapter=nosuch0, UNAVAILABLE, finds no EFA adapter nosuch0"
  })
  void whatCannotBeOpenedSaysWhatCan(String name, Reason reason, String remedy) {
    var pindown = Pair.pindown();

    var refusal = assertThrows(PindownException.class, () -> pindown.open(name));

    assertThat(refusal.reason()).isEqualTo(reason);
    assertThat(refusal).hasMessageContaining(remedy);
  }

  @Test
  void aDamagedAddressIsRefusedAndTheEndpointStillConnects() {
    try (Pair pair = new Pair();
        Endpoint one = pair.domain.newEndpoint();
        Endpoint two = pair.domain.newEndpoint()) {
      byte[] good = two.address().payload();
      for (byte[] bad : new byte[][] {{1}, Arrays.copyOf(good, good.length - 1)}) {
        var refusal =
            assertThrows(PindownException.class, () -> one.connect(EndpointAddress.ofPayload(bad)));
        assertThat(refusal.reason()).isEqualTo(Reason.INVALID_ARGUMENT);
      }

      one.connect(two.address());
      two.connect(one.address());
      assertThat(one.read(pair.region(8).remote(), pair.region(8)).await(WAIT)).isEqualTo(8);
    }
  }

  /** Which side dials depends on random tokens, so each of these is tried several times. */
  @Test
  void workWaitsForAPeerThatConnectsLater() throws InterruptedException {
    try (Pair pair = new Pair()) {
      for (int i = 0; i < 8; i++) {
        try (Endpoint early = pair.domain.newEndpoint();
            Endpoint late = pair.domain.newEndpoint()) {
          early.connect(late.address());
          Transfer read = early.read(pair.region(8).remote(), pair.region(8));
          Thread.sleep(20);
          assertThat(read.isDone()).isFalse();

          late.connect(early.address());

          assertThat(read.await(WAIT)).isEqualTo(8);
        }
      }
    }
  }

  @Test
  void anEndpointThatIsConnectedToAnotherServesNoThirdParty() {
    try (Pair pair = new Pair();
        Device impatient = Pair.pindown().open("fabric:tcp?peerTimeoutMs=100")) {
      var domain = impatient.newDomain();
      Region secret = pair.region(8);
      for (int i = 0; i < 8; i++) {
        try (Endpoint third = domain.newEndpoint()) {
          Region target = domain.register(pair.arena.allocate(8), Pair.ALL);
          third.connect(pair.far.address());

          var lost = failure(third.read(secret.remote(), target));

          assertThat(lost.reason()).isEqualTo(Reason.CONNECTION_LOST);
          assertThat(lost).hasMessageContaining("has not answered");
        }
      }
      assertThat(pair.near.read(secret.remote(), pair.region(8)).await(WAIT)).isEqualTo(8);
    }
  }

  @Test
  void peersTalkOverIpv6() throws IOException {
    assumeTrue(
        NetworkInterface.getByInetAddress(InetAddress.ofLiteral("::1")) != null, "needs IPv6");
    try (Pair pair = new Pair("address=::1")) {
      assertThat(pair.near.read(pair.region(8).remote(), pair.region(8)).await(WAIT)).isEqualTo(8);
    }
  }

  @Test
  void aSilentCallerDoesNotOutliveTheDevice() throws IOException {
    try (Socket caller = new Socket()) {
      try (Pair pair = new Pair()) {
        // The port follows a tag and a token.
        int port = ByteBuffer.wrap(pair.domain.newEndpoint().address().payload()).getChar(20);
        caller.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
        connectTwoEndpoints(pair.domain);
      }

      // The port would drop it by itself only after 5 seconds.
      caller.setSoTimeout(3000);
      assertThat(caller.getInputStream().read()).isEqualTo(-1);
    }
  }

  /** The port accepts in order, so it then has every earlier caller. */
  private static void connectTwoEndpoints(Domain domain) {
    try (Endpoint one = domain.newEndpoint();
        Endpoint two = domain.newEndpoint()) {
      one.connect(two.address());
      two.connect(one.address());
      var _ = two.receiveScattered(List.of());
      one.sendGathered(List.of()).await(WAIT);
    }
  }

  @Test
  void nothingCountsAsPinnedAndTheBudgetStillHolds() {
    try (Pair pair = new Pair();
        Domain small =
            pair.device.newDomain(DomainOptions.defaults().withMaxPinnedBytes(1 << 20))) {
      small.register(pair.arena.allocate(1 << 20, 1 << 16), Pair.ALL);

      assertThat(small.stats().pinnedBytes()).isZero();
      assertThat(small.stats().registeredBytes()).isEqualTo(1 << 20);
      var refusal =
          assertThrows(
              PindownException.class, () -> small.register(pair.arena.allocate(8), Pair.ALL));
      assertThat(refusal.reason()).isEqualTo(Reason.BUDGET_LIMIT);
    }
  }

  @Test
  void closingLeavesNoDescriptorBehind() throws Exception {
    useAndClose();
    long before = descriptors();

    for (int i = 0; i < 20; i++) {
      useAndClose();
    }

    // A socket that a handshake's thread is using stays open until that thread has run.
    long deadline = System.nanoTime() + WAIT.toNanos() / 2;
    while (descriptors() > before && System.nanoTime() - deadline < 0) {
      Thread.sleep(10);
    }
    assertThat(descriptors()).isLessThanOrEqualTo(before);
  }

  private static void useAndClose() {
    try (Pair pair = new Pair()) {
      pair.near.read(pair.region(8).remote(), pair.region(8)).await(WAIT);
      pair.domain.newEndpoint().connect(pair.domain.newEndpoint().address());
    }
  }

  private static long descriptors() throws IOException {
    try (Stream<Path> open = Files.list(Path.of("/proc/self/fd"))) {
      // The JVM itself opens files at any time.
      return open.filter(ConnectTest::isSocketOrSelector).count();
    }
  }

  private static boolean isSocketOrSelector(Path descriptor) {
    try {
      return Files.readSymbolicLink(descriptor).toString().matches("(socket|anon_inode):.*");
    } catch (IOException _) {
      return false;
    }
  }
}
