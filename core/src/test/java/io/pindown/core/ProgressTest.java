package io.pindown.core;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.EndpointOptions;
import io.pindown.PindownException.Reason;
import io.pindown.WorkQueueOptions;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.ConnectionLimits.Ordering;
import io.pindown.spi.Work.Opcode;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

/** What the progress thread does for a queue that nobody polls. */
class ProgressTest extends OnScriptedQueue {
  private static final Duration OFTEN = Duration.ofMillis(5);

  private void open(Duration heartbeat, Duration connectTimeout) {
    open(
        new ConnectionLimits(4, 4, 100, Ordering.FULL, heartbeat, connectTimeout),
        WorkQueueOptions.defaults(),
        EndpointOptions.defaults());
  }

  /** The progress thread polls at each heartbeat, so this proves that it has had its chances. */
  private void awaitHeartbeats() {
    int before = script.polls.get();
    eventually(() -> script.polls.get() > before + 40);
  }

  @Test
  void aQueueThatCallersStopPollingIsServedAndThenLeftAlone() {
    open(Duration.ZERO, Duration.ZERO);
    post(Opcode.READ, 1, 500);
    assertThat(takeDone()).isEmpty();
    script.succeed(0);

    eventually(() -> script.posted.size() == 5);
    eventually(() -> {
      int polls = script.polls.get();
      LockSupport.parkNanos(100_000_000);
      return script.polls.get() == polls;
    });
  }

  @Test
  void theThreadSurvivesAnErrorWhichEndsTheConnection() {
    open(Duration.ZERO, Duration.ZERO);
    post(Opcode.READ, 1, 8);
    script.report(_ -> {
      throw new StackOverflowError("planted");
    });

    eventually(() -> script.calls.contains("close connection 1"));
    assertThat(takeDone()).hasSize(2).allMatch(done -> done.toString().contains("planted"));
  }

  @Test
  void aSilentPeerIsProbedWhileAReceiveWaitsAndAFailedProbeFailsIt() {
    open(OFTEN, Duration.ZERO);
    awaitHeartbeats();
    assertThat(script.posted).isEmpty();
    post(Opcode.RECEIVE, 1, 8);
    eventually(() -> script.posted.size() == 2);
    assertThat(script.posted.get(1).opcode()).isEqualTo(Opcode.PROBE);
    script.fail(1, Reason.CONNECTION_LOST, "no answer");

    assertThat(takeDone().getFirst()).asString().contains("a heartbeat failed: no answer");
  }

  @Test
  void aPeerThatMayNotHaveConnectedYetIsNotProbed() {
    open(OFTEN, Duration.ofHours(1));
    post(Opcode.RECEIVE, 1, 8);
    awaitHeartbeats();

    assertThat(script.posted).hasSize(1);
  }

  @Test
  void aPeerThatTakesNoProbesGetsNoneWhateverTheOptionsSay() {
    open(OFTEN, Duration.ZERO);
    script.takesProbes = false;
    connection = connect(EndpointOptions.defaults().withHeartbeat(OFTEN));
    post(Opcode.RECEIVE, 1, 8);
    awaitHeartbeats();

    assertThat(script.posted).hasSize(1);
  }
}
