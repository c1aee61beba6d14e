package io.pindown.it.efa;

import static io.pindown.it.efa.Host.WAIT;
import static io.pindown.it.efa.Host.bytes;
import static io.pindown.it.efa.Host.failure;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.Transfer;
import io.pindown.it.efa.Host.Pair;
import io.pindown.testsupport.FakeEfa;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * The peer is another process, which stops, dies or loses its network. {@link EfaTest} runs these.
 */
@Tag("efa")
class PeerCases {
  private static final EndpointOptions DEFAULTS = EndpointOptions.defaults();

  private final Host host = new Host(Host.PATIENT + "&heartbeatMs=0");
  private Target target;

  @BeforeEach
  void start() throws IOException {
    target = new Target();
  }

  @AfterEach
  void close() throws Exception {
    target.close();
    host.close();
    assertThat(FakeEfa.pinnedBytes()).isZero();
  }

  @Test
  void readsAndWritesSucceedWhileTheTargetRunsNoCode() throws IOException {
    assumeTrue(Host.WRITES, "needs an adapter that reads and writes");
    Endpoint near = connect(host, DEFAULTS);
    Region copy = host.zeros(Target.LENGTH);
    Region fresh = host.random(Target.LENGTH, 1);
    FakeEfa.stop(target.process);

    near.read(target.region, copy).await(WAIT);
    assertThat(bytes(copy)).isEqualTo(Host.randomBytes(Target.LENGTH, Target.SEED));
    near.write(fresh, target.region).await(WAIT);
    near.read(target.region, copy).await(WAIT);
    assertThat(bytes(copy)).isEqualTo(bytes(fresh));
  }

  @Test
  void aTargetThatNobodyPollsIsSignalledForTheReadsThatItsAdapterLacks() throws IOException {
    Endpoint near = connect(host, DEFAULTS);
    Region copy = host.zeros(64);
    long before = Long.parseLong(target.ask("signals"));

    for (int i = 0; i < 200; i++) {
      near.read(target.region.slice(0, 64), copy).await(WAIT);
    }

    long signals = Long.parseLong(target.ask("signals")) - before;
    assertThat(signals).isBetween(Host.READS ? 0L : 20L, Host.READS ? 5L : 1000L);
  }

  @Test
  void manyClientsOfAPausedServerOverflowNoQueueAndLoseNothing() throws IOException {
    List<Endpoint> clients = new ArrayList<>();
    for (int i = 0; i < 48; i++) {
      clients.add(connect(host, DEFAULTS));
    }
    Region message = host.random(4000, 2);
    FakeEfa.stop(target.process);

    List<Transfer> sends = new ArrayList<>();
    for (int i = 1; i < Target.RECEIVES; i++) {
      clients.forEach(client -> sends.add(client.send(message)));
    }
    assertThatThrownBy(() -> sends.getFirst().await(Duration.ofMillis(300)))
        .hasMessageContaining("not done");
    assertOthersWork();
    target.process.signal("CONT");

    sends.forEach(send -> send.await(WAIT));
    assertThat(target.ask("overflows")).isEqualTo("0");
    assertThat(FakeEfa.overflows()).isZero();
  }

  @Test
  void aDeadPeerIsNoticedAtTheNextHeartbeatAndNotAfterTheTimeout() throws IOException {
    Endpoint near = connect(host, DEFAULTS.withHeartbeat(Duration.ofMillis(20)));
    Transfer receive = near.receive(host.zeros(8));

    target.process.kill();

    assertThat(failure(Reason.CONNECTION_LOST, receive)).contains("its process has ended");
  }

  @Test
  void closingTakesAReadBackFromAnUnreachableHostAndSparesOtherConnections() throws IOException {
    Endpoint closed = connect(host, DEFAULTS);
    Endpoint kept = connect(host, DEFAULTS);
    Endpoint idle = connect(host, DEFAULTS);
    Region abandoned = host.zeros(Target.LENGTH);
    Region wanted = host.zeros(Target.LENGTH);
    var _ = target.ask("unplug");
    Transfer cancelled = closed.read(target.region, abandoned);
    Transfer read = kept.read(target.region, wanted);
    assertOthersWork();
    // After this close has waited in vain, the next does not wait, and so meets the writes below.
    idle.close();
    Pair healthy = host.pair(DEFAULTS.withOrdered(false));
    Region source = host.random(16 << 20, 4);
    Region written = host.zeros(16 << 20);
    List<Transfer> writes =
        Stream.generate(() -> healthy.near().write(source, written.remote())).limit(8).toList();

    closed.close();
    writes.forEach(write -> write.await(WAIT));
    var _ = failure(Reason.CLOSED, cancelled);
    var _ = target.ask("plug");

    read.await(WAIT);
    assertThat(bytes(wanted)).isEqualTo(Host.randomBytes(Target.LENGTH, Target.SEED));
    kept.read(target.region, wanted).await(WAIT);
    assertThat(bytes(abandoned)).containsOnly(0);
  }

  @Test
  void aCloseThatWaitsForAnotherWriteHoldsUpNobodyAndEndsWithItsOwnRead() throws Exception {
    assumeTrue(Host.WRITES, "needs an adapter that writes");
    try (Target other = new Target()) {
      Pair healthy = host.pair(DEFAULTS);
      Endpoint reader = connect(host, DEFAULTS);
      Endpoint idle = connect(host, DEFAULTS);
      Endpoint writer = other.connect(host.endpoint(DEFAULTS));
      writer.send(host.zeros(1)).await(WAIT);
      var _ = other.ask("unplug");
      var _ = target.ask("unplug");
      Transfer write = writer.write(host.zeros(8), other.region.slice(0, 8));

      FutureTask<Boolean> close = startAStuckClose(reader, idle);
      assertOthersWork();
      healthy.near().read(host.zeros(8).remote(), host.zeros(8)).await(WAIT);
      assertThat(close).isNotDone();
      var _ = target.ask("plug");

      assertThat(close.get()).as("the thread's interrupt").isTrue();
      var _ = other.ask("plug");
      write.await(WAIT);
      healthy.near().write(host.zeros(8), host.zeros(8).remote()).await(WAIT);
    }
  }

  @Test
  void aPeerThatWasGivenUpOnIsToldHoweverLongItHasNoReceive() throws Exception {
    assumeTrue(Host.WRITES, "one generation is enough");
    var _ = connect(host, DEFAULTS);
    try (Host hasty = new Host("peerTimeoutMs=1000&heartbeatMs=0")) {
      List<Endpoint> others = new ArrayList<>();
      for (int i = 0; i < 11; i++) {
        others.add(connect(hasty, DEFAULTS));
      }
      Endpoint near = connect(hasty, DEFAULTS);
      Region message = hasty.zeros(200_000);
      FakeEfa.stop(target.process);
      // Eight fill the peer's receives, two time out after this one, and one keeps the queue pair.
      others.subList(0, 8).forEach(other -> other.send(message));
      for (Endpoint each : List.of(near, others.get(8), others.get(9))) {
        var _ = failure(Reason.CONNECTION_LOST, each.send(hasty.zeros(1)));
      }
      target.process.signal("CONT");

      assertThat(target.ask("receive")).isEqualTo("CONNECTION_LOST");
    }
  }

  @Test
  void anUnreachableHostEndsItsConnectionAfterThePeerTimeout() throws Exception {
    // The target loads its classes for this connection, which has no limit on time.
    var _ = connect(host, DEFAULTS);
    try (Host hasty = new Host("peerTimeoutMs=2000&heartbeatMs=0")) {
      Endpoint near = connect(hasty, DEFAULTS);
      var _ = target.ask("unplug");

      Transfer write = near.write(hasty.zeros(64), target.region.slice(0, 64));

      assertThat(failure(Reason.CONNECTION_LOST, write)).contains("silent for 2000 ms");
    }
  }

  @Test
  void aPeerThatWasGivenUpOnWritesNothingWhenItComesBack() throws Exception {
    assumeTrue(Host.WRITES, "needs an adapter that writes");
    var _ = connect(host, DEFAULTS);
    try (Host hasty = new Host("peerTimeoutMs=2000&heartbeatMs=0")) {
      // The first connection keeps the queue pair and the address handle.
      var _ = connect(hasty, DEFAULTS);
      Endpoint near = connect(hasty, DEFAULTS);
      Region reused = hasty.zeros(64);
      String key = HexFormat.of().formatHex(reused.remote().toBytes());
      FakeEfa.stop(target.process);
      var _ = failure(Reason.CONNECTION_LOST, near.send(hasty.zeros(1)));
      target.process.signal("CONT");

      assertThat(target.ask("write " + key)).isEqualTo("CONNECTION_LOST");
      assertThat(bytes(reused)).containsOnly(0);
    }
  }

  @Test
  void manyUnreachablePeersLeaveRoomInTheQueuePairForOthers() throws IOException {
    assumeTrue(Host.WRITES, "one generation that reads is enough");
    EndpointOptions deep = DEFAULTS.withOrdered(false).withSendQueueDepth(256);
    List<Endpoint> stuck = new ArrayList<>();
    for (int peer = 0; peer < 8; peer++) {
      var _ = target.ask("move");
      stuck.addAll(List.of(connect(host, deep), connect(host, deep)));
    }
    Region copy = host.zeros(8);
    var _ = target.ask("unplug");

    for (int i = 0; i < 4096; i++) {
      var _ = stuck.get(i % 16).read(target.region.slice(0, 8), copy);
    }

    assertOthersWork();
    host.pair(DEFAULTS).near().read(host.zeros(8).remote(), copy).await(WAIT);
  }

  private Endpoint connect(Host from, EndpointOptions options) throws IOException {
    Endpoint near = target.connect(from.endpoint(options));
    near.send(from.zeros(1)).await(WAIT);
    return near;
  }

  /**
   * Closes an endpoint under a read from the unplugged target, on an interrupted thread. Returns
   * once that naps, with a task that tells whether it has kept its interrupt.
   */
  private FutureTask<Boolean> startAStuckClose(Endpoint reader, Endpoint idle) {
    var _ = reader.read(target.region.slice(0, 8), host.zeros(8));
    // After this close has waited in vain, the next waits only for writes.
    idle.close();
    FutureTask<Boolean> close =
        new FutureTask<>(() -> {
          Thread.currentThread().interrupt();
          reader.close();
          return Thread.interrupted();
        });
    Thread thread = Thread.ofPlatform().start(close);
    while (thread.isAlive() && thread.getState() != Thread.State.TIMED_WAITING) {
      LockSupport.parkNanos(1_000_000);
    }
    return close;
  }

  private void assertOthersWork() {
    Pair pair = host.pair(DEFAULTS);
    Region message = host.random(200_000, 3);
    Region inbox = host.zeros(200_000);
    var _ = pair.far().receive(inbox);
    pair.near().send(message).await(WAIT);
    assertThat(bytes(inbox)).isEqualTo(bytes(message));
  }
}
