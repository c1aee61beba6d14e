package io.pindown.it.verbs;

import static io.pindown.it.verbs.Link.WAIT;
import static io.pindown.it.verbs.Link.assertFails;
import static io.pindown.it.verbs.Link.assertSameBytes;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Connection;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.WorkCompletion.Kind;
import io.pindown.WorkQueue;
import io.pindown.testsupport.FakeDevice;
import io.pindown.testsupport.FakeVerbs;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What reaches the provider: chains, signals and inline data, and the sizes of queues. */
class FakeQueueTest {
  @RegisterExtension static final FakeVerbs VERBS = new FakeVerbs();

  private FakeDevice card;

  @BeforeEach
  void addCard() {
    card = VERBS.add("ib0");
  }

  @Test
  void postsLeaveInChainsOfWhichFewAreSignalled() {
    try (Link link = new Link("ib0")) {
      Queues queues = new Queues(link, 0);
      Connection client = queues.connect().client();
      Region source = link.region(40 * 8);
      Region target = link.region(40 * 8);
      // The progress thread may flush in the middle of a round, so the best round counts.
      List<List<Long>> rounds = new ArrayList<>();
      while (rounds.size() < 100 && !rounds.contains(List.of(2L, 3L))) {
        long doorbells = card.calls("doorbell").size();
        long signals = signalled();
        for (long index = 0; index < 40; index++) {
          client.read(source.remote(), 8 * index, target, 8 * index, 8, index);
        }
        assertThat(Queues.take(queues.clients, 40))
            .map(Queues.Done::token)
            .isEqualTo(LongStream.range(0, 40).boxed().toList());
        rounds.add(List.of(card.calls("doorbell").size() - doorbells, signalled() - signals));
      }
      assertSameBytes(target, source);
      assertThat(rounds).as("doorbells and signals").contains(List.of(2L, 3L));
    }
  }

  @ParameterizedTest
  @CsvSource({"828, 96", "64, 48", "0, 0"})
  void asMuchGoesInlineAsTheDeviceTakes(int limit, int longestInline) {
    card.set("max_inline", limit);
    try (Link link = new Link("ib0")) {
      for (int length : new int[] {1, 48, 49, 96, 97}) {
        Region source = link.pooled(length);
        Region target = link.region(length);
        link.near.write(source, target.remote()).await(WAIT);
        assertSameBytes(target, source);
        assertThat(card.calls("post_send").getLast())
            .contains(length <= longestInline ? "inline=1" : "inline=0");
      }
    }
  }

  @Test
  void aConnectionThatClosesPostsNothingThatItHadGathered() {
    try (Link link = new Link("ib0")) {
      Queues queues = new Queues(link, 0);
      Connection closed = queues.connect().client();
      Connection open = queues.connect().client();
      Region region = link.region(16);
      closed.write(region, 0, region.remote(), 8, 1, 0);
      closed.close();
      card.set("stalled", 1);
      int before = card.calls("post_send").size();
      open.write(region, 0, region.remote(), 8, 2, 0);
      queues.clients.flush();
      assertThat(card.calls("post_send"))
          .hasSize(before + 1)
          .last()
          .asString()
          .contains("length=2");
    }
  }

  @Test
  void workThatTheProviderRejectedIsNotCoveredByALaterSuccess() {
    try (Link link = new Link("ib0")) {
      Queues queues = new Queues(link, 0);
      Region region = link.region(16);
      // The progress thread may end the connection before the second post, so try several.
      for (int round = 0; round < 20; round++) {
        Connection client = queues.connect().client();
        card.fail("post_send", 22);
        client.read(region.remote(), 0, region, 8, 8, 1);
        queues.clients.flush();
        card.fail("post_send", 0);
        client.read(region.remote(), 0, region, 8, 8, 2);
        queues.clients.flush();

        assertThat(Queues.take(queues.clients, 2))
            .map(Queues.Done::failure)
            .containsExactly("CONNECTION_LOST", "CONNECTION_LOST");
      }
    }
  }

  @Test
  void aReceiveDoesNotTakeTheMessageOfOneThatTheProviderRejected() {
    try (Link link = new Link("ib0")) {
      Queues queues = new Queues(link, 0);
      Region region = link.region(16);
      for (int round = 0; round < 20; round++) {
        Connection server = queues.connect().server();
        card.fail("post_recv", 12);
        server.receive(region, 0, 8, 1);
        card.fail("post_recv", 0);
        int posts = card.calls("post_recv").size();
        server.receive(region, 8, 8, 2);

        assertThat(card.calls("post_recv")).hasSize(posts);
        assertThat(Queues.take(queues.servers, 2))
            .map(Queues.Done::failure)
            .containsExactly("CONNECTION_LOST", "CONNECTION_LOST");
      }
    }
  }

  @Test
  void aNewConnectionGetsNoCompletionOfTheOneWhosePlaceItTook() {
    try (Link link = new Link("ib0")) {
      Queues queues = new Queues(link, 0);
      queues.connect();
      Region region = link.region(16);
      Queues.Pair old = queues.connect();
      old.server().receive(region, 0, 8, 1);
      card.set("late", 1);
      old.client().send(region, 8, 8, 0);
      queues.clients.flush();
      old.server().close();

      Queues.Pair young = queues.connect();
      young.server().receive(region, 0, 8, 2);
      card.set("late", 0);
      young.client().send(region, 8, 5, 0);
      queues.clients.flush();
      assertThat(Queues.take(queues.servers, 2))
          .contains(new Queues.Done(Kind.RECEIVE, 2, 5, young.server(), ""));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void aSharedReceiveThatEndsAsItsConnectionClosesIsPostedAgain(int dropsCompletions) {
    card.set("cleans_cq", dropsCompletions);
    try (Link link = new Link("ib0")) {
      Queues queues = new Queues(link, 1);
      Queues.Pair doomed = queues.connect();
      Queues.Pair other = queues.connect();
      Region region = link.region(16);
      queues.servers.receive(region, 0, 8, 7);
      card.set("late", 1);
      doomed.client().send(region, 8, 8, 0);
      queues.clients.flush();
      doomed.server().close();

      card.set("late", 0);
      other.client().send(region, 8, 5, 0);
      queues.clients.flush();
      assertThat(Queues.take(queues.servers, 1))
          .containsExactly(new Queues.Done(Kind.RECEIVE, 7, 5, other.server(), ""));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {8192, 300})
  void noCompletionQueueOverflowsWhenEveryConnectionIsFull(int pinnableEntries) {
    card.set("pinnable_cqe", pinnableEntries);
    try (Link link = new Link("ib0")) {
      Queues queues = new Queues(link, 0);
      Region region = link.region(16);
      for (int count = 0; count < 10; count++) {
        Queues.Pair pair = queues.connect();
        for (int index = 0; index < 128; index++) {
          pair.server().receive(region, 0, 8, 0);
          pair.client().send(region, 8, 8, 0);
        }
      }
      // The fake aborts at an overflow.
      assertThat(Queues.take(queues.clients, 1280)).allMatch(done -> done.failure().isEmpty());
      assertThat(Queues.take(queues.servers, 1280)).allMatch(done -> done.bytes() == 8);
    }
  }

  @Test
  void completionQueuesGrowFourfoldAndAnEndpointsIsExact() {
    try (Link link = new Link("ib0")) {
      WorkQueue queue = link.domain.newWorkQueue();
      for (int count = 0; count < 40; count++) {
        queue.newConnection();
      }
      assertThat(card.calls("create_cq"))
          .map(each -> Integer.parseInt(each.substring("entries=".length())))
          .containsExactly(256, 256, 1024, 4096, 8192);
    }
  }

  @Test
  void capabilitiesAndRefusalsFollowTheDevicesLimits() {
    card.set("max_sge_rd", 4).set("max_srq_wr", 100);
    VERBS.add("plain").set("max_srq_wr", 0).set("atomic_cap", 0);
    try (Link link = new Link("ib0");
        Link plain = new Link("plain?maxMessageRegions=1000")) {
      assertThat(link.device.capabilities().maxMessageRegions()).isEqualTo(4);
      assertFails(Reason.TOO_LARGE, () -> new Queues(link, 101)).hasMessageContaining("allows 100");
      assertThat(plain.device.capabilities().maxMessageRegions()).isEqualTo(30);
      assertThat(plain.device.capabilities().atomics()).isFalse();
      assertFails(Reason.UNSUPPORTED, () -> new Queues(plain, 1));
    }
  }

  private long signalled() {
    return card.calls("post_send").stream().filter(each -> each.contains("signalled=1")).count();
  }
}
