package io.pindown.core.datapath;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.pindown.Access;
import io.pindown.Connection;
import io.pindown.Disconnect;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.WorkCompletion.Kind;
import io.pindown.WorkQueue;
import io.pindown.WorkQueueOptions;
import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

@SuppressWarnings("MustBeClosedChecker") // Closing the arenas is what is tested.
class WorkQueueTest extends OnSimulator {
  private final WorkQueue queue = client.newWorkQueue();
  private final Connection near =
      queue.newConnection(EndpointOptions.defaults().withSendQueueDepth(3));
  private final Endpoint far = server.newEndpoint();
  private final Region local = region(client, 64);
  private final Region target = region(server, 64);
  private final RemoteRegion remote = target.remote();

  @BeforeEach
  void connect() {
    join(near, far);
  }

  private boolean read(long token) {
    return near.read(remote, 0, local, 0, 8, token);
  }

  @Test
  void offsetsPickTheBytesOnBothSides() {
    target.segment().setString(10, "hello");
    assertThat(near.read(remote, 11, local, 20, 5, 7)).isTrue();

    assertThat(take(queue, 1)).containsExactly(new Done(Kind.READ, 7, 5, null, near));
    assertThat(local.segment().getString(20)).isEqualTo("ello");
  }

  @Test
  void aFullConnectionTakesMoreAfterAPollAndEvenInsideItsHandler() {
    assertThat(List.of(read(1), read(2), read(3), read(4)))
        .containsExactly(true, true, true, false);
    queue.poll(_ -> assertThat(read(5)).isTrue(), 1, WAIT);

    assertThat(take(queue, 3)).extracting(Done::token).containsExactly(2L, 3L, 5L);
  }

  @Test
  void mistakesAreRefusedAndHoldNothing() {
    Region foreign = region(server, 8);
    Region readOnly = client.register(Arena.ofAuto().allocate(8), Access.LOCAL_READ);
    refused(Reason.OUT_OF_BOUNDS, () -> near.read(remote, 60, local, 0, 8, 1));
    refused(Reason.OUT_OF_BOUNDS, () -> near.read(remote, -1, local, 0, 8, 1));
    refused(Reason.OUT_OF_BOUNDS, () -> near.read(remote, 0, local, Long.MAX_VALUE, 8, 1));
    refused(Reason.OUT_OF_BOUNDS, () -> near.send(local, 0, -1, 1));
    assertThat(refused(Reason.OUT_OF_BOUNDS, () -> near.send(local, 0, 0, 1)))
        .contains("empty list");
    refused(Reason.ACCESS_DENIED, () -> near.send(foreign, 0, 8, 1));
    refused(
        Reason.ACCESS_DENIED,
        () -> near.readScattered(remote, 0, List.of(local.slice(0, 8), readOnly), 1));
    refused(Reason.INVALID_ARGUMENT, () -> near.fetchAndAdd(remote, 4, 1, local, 0, 1));
    refused(Reason.INVALID_STATE, () -> queue.receive(local, 0, 8, 1));
    refused(Reason.INVALID_STATE, () -> queue.newConnection().send(local, 0, 8, 1));
    refused(Reason.INVALID_ARGUMENT, () -> queue.poll(_ -> {}, 0));
    local.close();
    readOnly.close();

    assertThat(client.stats().registrations()).isZero();
    assertThat(queue.poll(_ -> {}, 8)).isZero();
  }

  @Test
  void aRegionClosedInFlightRefusesNewWorkAndGoesWithItsLastCompletion() {
    assertThat(List.of(read(1), read(2))).containsOnly(true);
    local.close();
    refused(Reason.CLOSED, () -> read(3));

    take(queue, 1);
    assertThat(client.stats().registrations()).isOne();
    queue.poll(_ -> assertThat(client.stats().registrations()).isZero(), 1, WAIT);
    assertThat(near.stats().reads()).isEqualTo(2);
  }

  @Test
  void aHandlerThatThrowsOrPollsLosesNoCompletion() {
    assertThat(List.of(read(1), read(2), read(3))).containsOnly(true);
    refused(Reason.INVALID_STATE, () -> queue.poll(_ -> queue.poll(_ -> {}, 1), 8, WAIT));

    assertThat(take(queue, 2)).extracting(Done::token).containsExactly(2L, 3L);
  }

  @Test
  void anArenaClosesWhileAHandlerBlocksAndBreaksOnlyItsOwnConnection() {
    Connection other = queue.newConnection();
    join(other, server.newEndpoint());
    Arena arena = Arena.ofShared();
    Region doomed = client.register(arena.allocate(8), Access.LOCAL_WRITE);
    assertThat(other.receive(doomed, 0, 8, 1)).isTrue();
    assertThat(read(2)).isTrue();
    queue.poll(_ -> await(CompletableFuture.runAsync(arena::close)), 1, WAIT);

    assertThat(client.stats().registrations()).isOne();
    assertThat(take(queue, 2))
        .extracting(Done::kind, Done::failure)
        .containsExactly(
            tuple(Kind.RECEIVE, Reason.ARENA_CLOSED),
            tuple(Kind.DISCONNECTED, Reason.CONNECTION_LOST));
    assertThat(other.disconnection().orElseThrow().cause()).isEqualTo(Disconnect.Cause.FAILED);
    assertThat(read(3)).isTrue();
    assertThat(take(queue, 1)).extracting(Done::failure).containsOnlyNulls();
  }

  @Test
  void aClosedConnectionFailsItsWorkAndThenReportsItsEndOnce() {
    assertThat(near.receive(local, 0, 8, 1)).isTrue();
    near.close();
    near.close();

    assertThat(take(queue, 2))
        .extracting(Done::kind, Done::failure)
        .containsExactly(
            tuple(Kind.RECEIVE, Reason.CLOSED), tuple(Kind.DISCONNECTED, Reason.CLOSED));
    assertThat(queue.poll(_ -> {}, 8)).isZero();
    refused(Reason.CLOSED, () -> read(2));
  }

  @Test
  void theEndOfAConnectionCannotBeTakenForTheSuccessOfAnOperationWithTokenZero() {
    near.close();

    int count =
        queue.poll(
            done -> {
              assertThat(done.kind()).isEqualTo(Kind.DISCONNECTED);
              assertThat(done.succeeded()).isFalse();
              assertThat(done.failure().orElseThrow())
                  .hasMessage(done.connection().disconnection().orElseThrow().message());
            },
            8,
            WAIT);

    assertThat(count).isOne();
  }

  @Test
  void aSleepingPollEndsOnAMessageAWakeUpAndAClose() {
    assertThat(near.receive(local, 0, 64, 1)).isTrue();
    CompletableFuture<Integer> poll = asleepIn(() -> queue.poll(_ -> {}, 8, FOREVER));
    far.send(target).await(WAIT);
    assertThat(await(poll)).isOne();

    poll = asleepIn(() -> queue.poll(_ -> {}, 8, FOREVER));
    queue.wakeUp();
    assertThat(await(poll)).isZero();

    assertThat(near.receive(local, 0, 64, 2)).isTrue();
    local.close();
    poll = asleepIn(() -> queue.poll(_ -> {}, 8, FOREVER));
    queue.close();
    assertThat(await(poll)).isZero();
    assertThat(client.stats().registrations()).isZero();
  }

  @Test
  void oneThreadSleepsOnSeveralQueues() throws InterruptedException {
    Semaphore woken = new Semaphore(0);
    WorkQueue idle = client.newWorkQueue();
    near.attach("session");
    assertThat(near.receive(local, 0, 64, 1)).isTrue();
    assertThat(idle.notifyWhenReady(woken::release)).isTrue();
    assertThat(queue.notifyWhenReady(woken::release)).isTrue();

    far.send(target);
    assertThat(woken.tryAcquire(30, TimeUnit.SECONDS)).isTrue();
    eventually(() -> !queue.notifyWhenReady(() -> {}));
    assertThat(take(queue, 1).getFirst().connection().attachment()).isEqualTo("session");
    idle.close();
    assertThat(woken.tryAcquire()).isTrue();
  }

  @Test
  void anInterruptEndsTheWaitAndStaysSet() {
    Thread.currentThread().interrupt();
    refused(Reason.INTERRUPTED, () -> queue.poll(_ -> {}, 1, FOREVER));
    assertThat(Thread.interrupted()).isTrue();
    assertThat(queue.poll(_ -> {}, 1, FOREVER.negated())).isZero();
  }

  @Test
  void freeingASharedReceiveBreaksEveryConnectionAndLeavesTheQueueUsable() {
    WorkQueue sharing = client.newWorkQueue(WorkQueueOptions.defaults().withSharedReceiveDepth(2));
    join(sharing.newConnection(), server.newEndpoint());
    Arena arena = Arena.ofShared();
    assertThat(sharing.receive(client.register(arena.allocate(8), Access.LOCAL_WRITE), 0, 8, 1))
        .isTrue();
    assertThat(sharing.receive(local, 0, 64, 2)).isTrue();
    assertThat(sharing.receive(local, 0, 64, 3)).isFalse();
    arena.close();
    assertThat(take(sharing, 3))
        .extracting(Done::token, Done::failure)
        .containsExactlyInAnyOrder(
            tuple(1L, Reason.ARENA_CLOSED),
            tuple(2L, Reason.CONNECTION_LOST),
            tuple(0L, Reason.CONNECTION_LOST));

    Connection fresh = sharing.newConnection();
    Endpoint sender = server.newEndpoint();
    join(fresh, sender);
    refused(Reason.INVALID_STATE, () -> fresh.receive(local, 0, 8, 4));
    assertThat(sharing.receive(local, 0, 64, 5)).isTrue();
    sender.send(target).await(WAIT);
    assertThat(take(sharing, 1)).containsExactly(new Done(Kind.RECEIVE, 5, 64, null, fresh));
  }

  @Test
  void closingAnArenaStartsNoWorkThatWasNotFlushed() {
    Arena arena = Arena.ofShared();
    Region source = client.register(arena.allocate(8).fill((byte) 7), Access.LOCAL_READ);
    assertThat(near.write(source, 0, remote, 0, 8, 1)).isTrue();
    arena.close();

    assertThat(take(queue, 1)).extracting(Done::failure).containsExactly(Reason.ARENA_CLOSED);
    assertThat(target.segment().get(ValueLayout.JAVA_LONG, 0)).isZero();
  }

  @Test
  void aStreamOfReadsDoesNotStarveAReceive() {
    assertThat(near.receive(local, 0, 64, 1)).isTrue();
    far.send(target).await(WAIT);
    List<Done> done = new ArrayList<>();
    for (int turn = 0; turn < 3; turn++) {
      assertThat(read(2)).isTrue();
      done.addAll(take(queue, 1));
    }

    assertThat(done).extracting(Done::kind).contains(Kind.RECEIVE);
  }

  @Test
  void aMessageThatHasArrivedSurvivesTheCloseOfItsConnection() {
    assertThat(near.receive(local, 0, 64, 1)).isTrue();
    // A queue that was just polled is left to its caller for a while, so nothing else takes the
    // message.
    for (int turn = 0; turn < 3; turn++) {
      assertThat(read(2)).isTrue();
      take(queue, 1);
    }
    far.send(target).await(WAIT);
    near.close();

    assertThat(take(queue, 1)).containsExactly(new Done(Kind.RECEIVE, 1, 64, null, near));
  }
}
