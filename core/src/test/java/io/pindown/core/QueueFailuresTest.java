package io.pindown.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.Access;
import io.pindown.Connection;
import io.pindown.DeviceEvent;
import io.pindown.Disconnect;
import io.pindown.Disconnect.Cause;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.WorkQueueOptions;
import io.pindown.core.internal.connect.Connectable;
import io.pindown.spi.ConnectionLimits.Ordering;
import io.pindown.spi.Work.Opcode;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Ends and failures that only a driver can report or cause. */
class QueueFailuresTest extends OnScriptedQueue {
  private void openWithSharedReceives() {
    open(
        ScriptedQueue.ROOMY,
        WorkQueueOptions.defaults().withSharedReceiveDepth(2),
        EndpointOptions.defaults());
    assertThat(queue.receive(memory, 0, 8, 1)).isTrue();
  }

  @ParameterizedTest
  @CsvSource({"READ, false", "RECEIVE, false", "SEND, true", "WRITE, true", "FETCH_AND_ADD, true"})
  void theDriversGoodbyeSaysWhetherThePeerMissesSomething(Opcode unfinished, boolean dropped) {
    open(4, 100, Ordering.FULL);
    post(Opcode.SEND, 1, 8);
    post(unfinished, 2, 8);
    script.succeed(0);
    connection.close();

    assertThat(script.calls)
        .containsExactly(dropped ? "goodbye, with work dropped" : "goodbye", "close connection 1");
  }

  @ParameterizedTest
  @CsvSource({"false, PEER_CLOSED", "true, PEER_ABORTED"})
  void thePeersGoodbyeExplainsTheLossThatCameWithIt(boolean dropped, Cause cause) {
    open(4, 100, Ordering.FULL);
    script.report(sink -> {
      sink.broken(1, Reason.CONNECTION_LOST, "the socket closed");
      sink.peerClosed(1, dropped);
    });

    assertThat(takeDone()).singleElement().asString().contains("the peer closed it");
    assertThat(connection.disconnection().orElseThrow().cause()).isEqualTo(cause);
  }

  @Test
  void aGoodbyeWhoseMessagesNeverComeIsNoOrderlyEnd() {
    open(4, 100, Ordering.FULL);
    post(Opcode.RECEIVE, 1, 8);
    ((Connectable) connection).peerClosed(2, false);
    script.receive(0, 8);

    eventually(() -> connection.disconnection().isPresent());
    assertThat(connection.disconnection().orElseThrow().cause()).isEqualTo(Cause.PEER_LOST);
    assertThat(takeDone().getFirst()).isEqualTo(1L);
  }

  @Test
  void aGoodbyeExplainsALossThatCameBeforeTheHandshakeHadFinished() {
    Endpoint endpoint = domain.newEndpoint();
    Connectable end = (Connectable) endpoint;
    end.beginSetUp(() -> {});
    end.runStep(_ -> {}, true);
    driver.queues.getFirst().report(sink -> sink.broken(1, Reason.CONNECTION_LOST, "it is gone"));
    CompletionStage<Disconnect> closed = endpoint.closed();
    end.peerClosed(0, false);
    end.setUpFailed(new PindownException(Reason.CONNECTION_REFUSED, "Too late."));

    assertThat(closed.thenApply(Disconnect::cause))
        .succeedsWithin(WAIT)
        .isEqualTo(Cause.PEER_CLOSED);
  }

  @Test
  void aSharedReceiveThatFailsWithNoConnectionNamesAClosedOne() {
    openWithSharedReceives();
    script.fail(0, Reason.CONNECTION_LOST, "its taker has gone");

    List<Connection> named = new ArrayList<>();
    assertThat(queue.poll(done -> named.add(done.connection()), 8, WAIT)).isOne();
    named.getFirst().close();
    assertThat(named.getFirst().disconnection().orElseThrow().cause()).isEqualTo(Cause.CLOSED);
    assertThat(connection.disconnection()).isEmpty();
    assertThat(queue.receive(memory, 0, 8, 2)).isTrue();
  }

  @Test
  void aReceiveShowsTheKeyThatItsMessageInvalidatedAndTheNextDoesNot() {
    open(4, 100, Ordering.FULL);
    try (Region granted = own.register(arena.allocate(8), Access.REMOTE_WRITE)) {
      long key = granted.remoteKey();
      post(Opcode.RECEIVE, 1, 8);
      post(Opcode.RECEIVE, 2, 8);
      script.report(sink -> {
        sink.invalidated(key);
        sink.received(script.posted.getFirst().id(), 1, 8, false, 0);
      });
      script.receive(1, 8);

      List<OptionalLong> keys = new ArrayList<>();
      eventually(() -> queue.poll(done -> keys.add(done.invalidatedKey()), 1) + keys.size() > 2);
      assertThat(keys).containsExactly(OptionalLong.of(key), OptionalLong.empty());
      assertThat(driver.live).doesNotContainKey(key);
    }
  }

  @Test
  void anExceptionFromOnePostBreaksOnlyItsConnection() {
    open(4, 100, Ordering.FULL);
    Connection other = connect(EndpointOptions.defaults());
    script.beforePost =
        () -> {
          throw new IllegalStateException("bad memory");
        };
    post(Opcode.WRITE, 1, 8);

    assertThat(takeDone()).hasSize(2).allMatch(done -> done.toString().contains("bad memory"));
    assertThat(other.disconnection()).isEmpty();
  }

  @Test
  void workKeepsItsMemoryUntilAnErrorNoLongerKeepsTheDriverFromClosing() {
    open(4, 100, Ordering.FULL);
    post(Opcode.READ, 1, 8);
    memory.close();
    script.beforeClose =
        () -> {
          throw new OutOfMemoryError("planted");
        };
    assertThatThrownBy(connection::close).hasMessage("planted");
    assertThatThrownBy(this::takeDone).hasMessage("planted");
    assertThat(driver.live).hasSize(1);

    script.beforeClose = () -> {};
    assertThat(takeDone()).hasSize(2);
    assertThat(script.calls).containsExactly("goodbye", "close connection 1");
    assertThat(driver.live).isEmpty();
  }

  @Test
  void anErrorEndsEveryConnectionBeforeTheSharedReceivesAndLeavesTheQueueUsable() {
    openWithSharedReceives();
    Connection other = connect(EndpointOptions.defaults());
    script.beforePost =
        () -> {
          throw new OutOfMemoryError("planted");
        };
    assertThatThrownBy(() -> post(Opcode.SEND, 2, 8)).hasMessage("planted");
    script.beforePost = () -> {};

    assertThat(other.disconnection().orElseThrow().message()).contains("planted");
    assertThat(script.calls)
        .containsExactly("close connection 1", "close connection 2", "cancel shared receives");
    assertThat(takeDone()).hasSize(4);
    connection = connect(EndpointOptions.defaults());
    post(Opcode.SEND, 3, 8);
    script.succeed(1);
    assertThat(takeDone()).containsExactly(3L);
  }

  @Test
  void busyVirtualThreadsHoldUpNeitherADeregistrationNorTheNewsOfALostDevice() {
    Endpoint endpoint = domain.newEndpoint();
    try (Region closedInFlight = domain.register(arena.allocate(8), Access.LOCAL_WRITE)) {
      endpoint.receive(closedInFlight);
    }
    CompletableFuture<DeviceEvent> heard = new CompletableFuture<>();
    device.onEvent(heard::complete);
    int carriers = Runtime.getRuntime().availableProcessors();
    AtomicInteger busy = new AtomicInteger();
    long deadline = System.nanoTime() + 2 * WAIT.toNanos();
    try {
      for (int index = 0; index < carriers; index++) {
        Thread.startVirtualThread(() -> {
          busy.incrementAndGet();
          while (busy.get() > 0 && deadline - System.nanoTime() > 0) {
            Thread.onSpinWait();
          }
        });
      }
      eventually(() -> busy.get() == carriers);

      driver.queues.getFirst().receive(0, 8);
      eventually(driver.live::isEmpty);
      driver.sink.deviceLost();
      assertThat(heard).succeedsWithin(WAIT);
    } finally {
      busy.set(-carriers);
    }
  }
}
