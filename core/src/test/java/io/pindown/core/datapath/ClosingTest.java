package io.pindown.core.datapath;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Connection;
import io.pindown.Disconnect.Cause;
import io.pindown.Endpoint;
import io.pindown.Listener;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.WorkCompletion;
import io.pindown.WorkCompletion.Kind;
import io.pindown.WorkQueue;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** What a close means for the sends that were posted, on both sides of a listener's connection. */
class ClosingTest extends OnSimulator {
  private static final int MESSAGES = 16;
  private static final Duration BRIEFLY = Duration.ofMillis(20);

  private final Listener listener = server.listen(LOOPBACK);
  private final Region message = region(client, 8);
  private final Region inbox = region(server, 8);

  private Endpoint endpointWithSendsWaiting() {
    Endpoint sender = client.connect(listener.address(), WAIT);
    for (int index = 0; index < MESSAGES; index++) {
      sender.send(message);
    }
    return sender;
  }

  private Connection connectionWithSendsWaiting(WorkQueue queue) {
    Connection sender = queue.connect(listener.address(), WAIT);
    for (int index = 0; index < MESSAGES; index++) {
      assertThat(sender.send(message, 0, 8, index)).isTrue();
    }
    return sender;
  }

  private void receiveAllAndAnOrderlyEnd(Endpoint reader) {
    for (int index = 0; index < MESSAGES; index++) {
      assertThat(reader.receive(inbox).await(WAIT)).isEqualTo(8);
    }
    assertThat(await(reader.closed()).cause()).isEqualTo(Cause.PEER_CLOSED);
  }

  @Test
  void aCloseThatDropsSendsIsNoOrderlyEnd() {
    endpointWithSendsWaiting().close();

    assertThat(await(listener.accept(WAIT).closed()).cause()).isEqualTo(Cause.PEER_ABORTED);
  }

  @Test
  void anEndpointFinishesItsSendsAndTakesNoMoreMeanwhile() {
    Endpoint sender = endpointWithSendsWaiting();
    CompletableFuture<Cause> closing =
        asleepIn(() -> {
          sender.closeAfterSends(WAIT);
          return await(sender.closed()).cause();
        });
    refused(Reason.CLOSED, () -> sender.send(message));

    receiveAllAndAnOrderlyEnd(listener.accept(WAIT));
    assertThat(await(closing)).isEqualTo(Cause.CLOSED);
  }

  @Test
  void anEndpointThatCannotFinishInTimeSaysWhyAndCloses() {
    Endpoint sender = endpointWithSendsWaiting();

    assertThat(refused(Reason.TIMEOUT, () -> sender.closeAfterSends(BRIEFLY)))
        .contains("waits behind a send of 8 bytes", "closed all the same");
    assertThat(await(listener.accept(WAIT).closed()).cause()).isEqualTo(Cause.PEER_ABORTED);
  }

  @Test
  void anEndpointWhosePeerLeavesFirstReportsTheLostSends() {
    Endpoint sender = endpointWithSendsWaiting();
    listener.accept(WAIT).close();

    assertThat(refused(Reason.CONNECTION_LOST, () -> sender.closeAfterSends(WAIT)))
        .contains("Not all that was posted has arrived");
  }

  @Test
  void aConnectionFinishesItsSendsThoughNobodyPolls() {
    WorkQueue queue = client.newWorkQueue();
    connectionWithSendsWaiting(queue).closeAfterSends(FOREVER);

    receiveAllAndAnOrderlyEnd(listener.accept(WAIT));
    List<Done> done = take(queue, MESSAGES + 1);
    assertThat(done.subList(0, MESSAGES)).extracting(Done::failure).containsOnlyNulls();
    assertThat(done.getLast().failure()).isEqualTo(Reason.CLOSED);
  }

  @Test
  void aConnectionThatCannotFinishInTimeFailsItsSends() {
    WorkQueue queue = client.newWorkQueue();
    connectionWithSendsWaiting(queue).closeAfterSends(BRIEFLY);

    assertThat(take(queue, MESSAGES + 1)).extracting(Done::failure).containsOnly(Reason.CLOSED);
    assertThat(await(listener.accept(WAIT).closed()).cause()).isEqualTo(Cause.PEER_ABORTED);
  }

  @Test
  void whatAHandlerPostsAfterThePeerHasLeftCompletesBeforeDisconnected() {
    WorkQueue queue = client.newWorkQueue();
    Connection near = queue.connect(listener.address(), WAIT);
    assertThat(near.receive(message, 0, 8, 1)).isTrue();
    queue.flush();
    try (Endpoint far = listener.accept(WAIT)) {
      far.send(inbox).await(WAIT);
    }
    eventually(() -> near.disconnection().isPresent());

    List<Kind> seen = new ArrayList<>();
    Consumer<WorkCompletion> handler =
        done -> {
          seen.add(done.kind());
          assertThat(!done.succeeded() || near.receive(message, 0, 8, 2)).isTrue();
        };
    eventually(() -> queue.poll(handler, 64) == 0);
    assertThat(seen).containsExactly(Kind.RECEIVE, Kind.RECEIVE, Kind.DISCONNECTED);
    refused(Reason.CONNECTION_LOST, () -> near.receive(message, 0, 8, 3));
  }

  @Test
  void aHandlerThatPostsAgainAfterEveryFailureStillGetsDisconnectedLast() {
    WorkQueue queue = client.newWorkQueue();
    Connection near = queue.connect(listener.address(), WAIT);
    assertThat(near.receive(message, 0, 8, 1)).isTrue();
    listener.accept(WAIT).close();
    eventually(() -> near.disconnection().isPresent());

    List<Object> seen = new ArrayList<>();
    Consumer<WorkCompletion> handler =
        done -> seen.add(done.token() == 0 ? done.kind() : near.receive(message, 0, 8, 2));
    eventually(() -> queue.poll(handler, 64) == 0);
    assertThat(seen).containsExactly(false, Kind.DISCONNECTED);
  }
}
