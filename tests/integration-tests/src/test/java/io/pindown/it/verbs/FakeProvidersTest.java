package io.pindown.it.verbs;

import static io.pindown.it.verbs.Link.PINDOWN;
import static io.pindown.it.verbs.Link.WAIT;
import static io.pindown.it.verbs.Link.assertFails;
import static io.pindown.it.verbs.Link.assertSameBytes;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Connection;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.testsupport.FakeDevice;
import io.pindown.testsupport.FakeDevice.Profile;
import io.pindown.testsupport.FakeVerbs;
import java.util.ArrayList;
import java.util.List;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Requests that one provider builds or reports otherwise than the rest. */
class FakeProvidersTest {
  @RegisterExtension static final FakeVerbs VERBS = new FakeVerbs();

  @ParameterizedTest
  @EnumSource(names = {"IRDMA", "MTHCA"})
  void anIdleConnectionSurvivesItsHeartbeatsAndTheyStillFindADeadPeer(Profile profile)
      throws InterruptedException {
    FakeDevice card = VERBS.add("dev0").profile(profile);
    try (Link link = new Link("dev0?heartbeatMs=10")) {
      Region region = link.region(4096);
      link.near.write(region, region.remote()).await(WAIT);
      Transfer receive = link.near.receive(link.region(8));
      int before = card.calls("post_send").size();
      long deadline = System.nanoTime() + WAIT.toNanos();
      while (card.calls("post_send").size() < before + 10 && !receive.isDone()) {
        assertThat(deadline - System.nanoTime()).as("time left for heartbeats").isPositive();
        Thread.sleep(10);
      }
      assertThat(receive.isDone()).isFalse();
      link.far.close();
      assertFails(Reason.CONNECTION_LOST, receive).hasMessageContaining("does not answer");
    }
  }

  @Test
  void mthcaSendsNoHeartbeatToAnAdapterThatOffersNoByteForIt() throws InterruptedException {
    FakeDevice old = VERBS.add("old").profile(Profile.MTHCA);
    FakeDevice modern = VERBS.add("modern").profile(Profile.MLX5);
    try (var one = PINDOWN.open("old?heartbeatMs=10");
        var other = PINDOWN.open("modern?heartbeatMs=10")) {
      Endpoint near = one.newDomain().newEndpoint();
      Endpoint far = other.newDomain().newEndpoint();
      near.connect(far.address());
      far.connect(near.address());
      Transfer receive = far.receiveScattered(List.of());
      near.sendGathered(List.of()).await(WAIT);
      receive.await(WAIT);
      receive = near.receiveScattered(List.of());
      far.sendGathered(List.of()).await(WAIT);
      receive.await(WAIT);
      // Only an end that waits for a message probes its peer.
      near.receiveScattered(List.of());
      far.receiveScattered(List.of());
      long deadline = System.nanoTime() + WAIT.toNanos();
      while (modern.calls("post_send").size() < 10) {
        assertThat(deadline - System.nanoTime()).as("time left for heartbeats").isPositive();
        Thread.sleep(10);
      }
      assertThat(old.calls("post_send")).hasSize(1);
    }
  }

  @Test
  void onIrdmaAnEmptyReceiveDoesNotOfferTheBufferOfTheOneBefore() {
    VERBS.add("dev0").profile(Profile.IRDMA);
    try (Link link = new Link("dev0")) {
      Region inbox = link.region(8);
      Transfer first = link.far.receive(inbox);
      link.near.send(link.region(8));
      first.await(WAIT);
      inbox.segment().fill((byte) 1);
      Transfer empty = link.far.receiveScattered(List.of());
      link.near.send(link.region(8));
      assertFails(Reason.TOO_LARGE, empty);
      assertThat(inbox.segment().toArray(JAVA_BYTE)).containsOnly(1);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"IRDMA", "BNXT_RE"})
  void theWriteWithTheBadKeyIsTheOneThatIsRefused(Profile profile) {
    VERBS.add("dev0").profile(profile);
    try (Link link = new Link("dev0")) {
      Queues queues = new Queues(link, 0);
      Region region = link.region(8);
      RemoteRegion good = region.remote();
      RemoteRegion bad = new RemoteRegion(good.address(), 8, good.key() ^ 1);
      // The progress thread may flush between two posts, which hides the fault in that round.
      for (int round = 0; round < 5; round++) {
        Connection client = queues.connect().client();
        client.write(region, 0, good, 0, 8, 1);
        client.write(region, 0, bad, 0, 8, 2);
        assertThat(Queues.take(queues.clients, 2))
            .map(Queues.Done::failure)
            .containsExactly("", "ACCESS_DENIED");
      }
    }
  }

  @Test
  void onBnxtReAnEmptyMessageStaysEmptyBehindALongerOne() {
    VERBS.add("dev0").profile(Profile.BNXT_RE);
    try (Link link = new Link("dev0")) {
      Queues queues = new Queues(link, 0);
      Queues.Pair pair = queues.connect();
      Region region = link.region(8);
      for (int round = 0; round < 5; round++) {
        pair.server().receive(region, 0, 8, 0);
        pair.server().receive(region, 0, 8, 0);
        pair.client().send(region, 0, 8, 0);
        pair.client().sendGathered(List.of(), 0);
        assertThat(Queues.take(queues.clients, 2)).map(Queues.Done::failure).containsOnly("");
        assertThat(Queues.take(queues.servers, 2)).map(Queues.Done::bytes).containsExactly(8L, 0L);
      }
    }
  }

  @Test
  void onMlx5ADeepQueueOfWideRequestsIsCutToWhatFits() {
    FakeDevice card = VERBS.add("dev0").profile(Profile.MLX5).set("max_cqe", 1 << 16);
    EndpointOptions deep = EndpointOptions.defaults().withSendQueueDepth(4096);
    try (Link link = new Link("dev0?maxMessageRegions=30", deep)) {
      Region source = link.region(8);
      Region target = link.region(8);
      card.set("stalled", 1);
      for (int count = 1; count < 4096; count++) {
        link.near.write(source, target.remote());
      }
      card.set("stalled", 0);
      Transfer last = link.near.write(source, target.remote());
      link.far.receive(link.region(8)); // A post on the peer wakes the fake.
      last.await(WAIT);
      assertSameBytes(target, source);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aFailedCompletionQueueOrSharedReceiveQueueBreaksItsConnections(boolean completions) {
    FakeDevice card = VERBS.add("dev0");
    try (Link link = new Link("dev0?heartbeatMs=0")) {
      Queues queues = new Queues(link, 4);
      Connection server = queues.connect().server();
      server.send(link.region(8), 0, 8, 0);
      card.failQueue(completions);
      assertThat(Queues.take(queues.servers, 1).getFirst().failure()).isNotEmpty();
      assertFails(Reason.DEVICE_ERROR, queues.servers::newConnection)
          .hasMessageContaining(completions ? "completion queue" : "shared receive queue");
      Region other = link.region(8);
      assertThat(link.near.write(other, other.remote()).await(WAIT)).isEqualTo(8);
    }
  }

  @Test
  void aSendWithInvalidateThatTheAdapterReportsEndsTheKey() {
    FakeDevice card = VERBS.add("dev0");
    try (Link link = new Link("dev0")) {
      Region region = link.region(8);
      RemoteRegion ended = region.remote();
      card.set("invalidated_key", ended.key());
      Transfer receive = link.far.receive(link.region(8));
      link.near.send(region);
      receive.await(WAIT);
      assertThat(receive.invalidatedKey()).hasValue(ended.key());
      link.near.write(link.region(8), region.remote()).await(WAIT);
      assertFails(Reason.ACCESS_DENIED, link.near.write(link.region(8), ended));
    }
  }

  @Test
  void aPeerTimeoutThatIrdmaIgnoresIsWarnedOf() {
    VERBS.add("dev0").profile(Profile.IRDMA);
    List<String> warnings = new ArrayList<>();
    Logger logger = Logger.getLogger("io.pindown");
    logger.setFilter(entry -> !warnings.add(entry.getMessage()));
    try {
      PINDOWN.open("dev0").close();
      PINDOWN.open("dev0?peerTimeoutMs=100").close();
    } finally {
      logger.setFilter(null);
    }
    assertThat(warnings).singleElement().asString().contains("dev0", "peerTimeoutMs");
  }
}
