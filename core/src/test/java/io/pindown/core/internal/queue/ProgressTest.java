package io.pindown.core.internal.queue;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.PindownException.Reason;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.ConnectionLimits.Ordering;
import io.pindown.spi.Work.Opcode;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ProgressTest {
  private EngineRig queue;

  private void start(Duration heartbeat, Duration connectTimeout) {
    queue =
        new EngineRig(new ConnectionLimits(4, 4, 100, Ordering.FULL, heartbeat, connectTimeout));
    queue.engine.start(queue);
    queue.engine.progress.signalled();
  }

  @AfterEach
  void stop() {
    queue.engine.destroy();
  }

  private void completeUnpolled(int index) throws InterruptedException {
    queue.report(sink -> sink.succeeded(queue.posted.get(index).id()));
    assertThat(queue.arrivals.tryAcquire(30, TimeUnit.SECONDS)).isTrue();
  }

  @Test
  void aQueueThatCallersStopPollingIsServedAndThenLeftAlone() throws InterruptedException {
    start(Duration.ZERO, Duration.ZERO);
    queue.submit(Opcode.READ, 1, false, 8);
    queue.engine.lock();
    queue.engine.advanceForCaller();
    queue.engine.unlock();
    completeUnpolled(0);
    assertThat(queue.takeDone()).containsExactly(1L);

    Thread.sleep(200);
    int polls = queue.polls.get();
    Thread.sleep(200);
    assertThat(queue.polls.get() - polls).isLessThan(5);
  }

  @Test
  void theThreadSurvivesAnErrorAndTellsTheOwnerAgain() throws InterruptedException {
    start(Duration.ZERO, Duration.ZERO);
    queue.onArrival =
        () -> {
          queue.onArrival = () -> {};
          throw new StackOverflowError("planted");
        };
    queue.submit(Opcode.READ, 1, false, 8);
    completeUnpolled(0);

    assertThat(queue.takeDone()).containsExactly(1L);
  }

  @Test
  void aSilentPeerIsProbedWhileAReceiveWaitsAndAFailedProbeFailsIt() throws InterruptedException {
    start(Duration.ofMillis(5), Duration.ZERO);
    Thread.sleep(50);
    assertThat(queue.posted).isEmpty();
    queue.submit(Opcode.RECEIVE, 1, false, 8);
    while (queue.posted.size() < 2) {
      Thread.sleep(1);
    }
    assertThat(queue.posted.get(1).opcode()).isEqualTo(Opcode.PROBE);
    queue.report(
        sink -> sink.failed(queue.posted.get(1).id(), 1, Reason.CONNECTION_LOST, "no answer"));

    assertThat(queue.takeDone())
        .singleElement()
        .asString()
        .contains("a heartbeat failed: no answer");
  }

  @Test
  void aPeerThatMayNotHaveConnectedYetIsNotProbed() throws InterruptedException {
    start(Duration.ofMillis(5), Duration.ofHours(1));
    queue.submit(Opcode.RECEIVE, 1, false, 8);
    Thread.sleep(100);

    assertThat(queue.posted).hasSize(1);
  }
}
