package io.pindown.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.PindownException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

class JobTest extends OnEachDevice {
  /** A thread that wakes from a future may run what is chained on it, beside the loop. */
  @Test
  void nothingButItsCallerIsChainedOnAJobThatIsAwaited() throws Exception {
    OpenSession session = (OpenSession) connect(serve(_ -> null));
    CountDownLatch started = new CountDownLatch(1);
    Job<String> job =
        new Job<>(session, 0, LONG) {
          @Override
          void start() {
            started.countDown();
          }

          @Override
          void abandon(PindownException cause) {
            fail(cause);
          }
        };
    FutureTask<String> result = new FutureTask<>(job::run);
    Thread caller = Thread.ofPlatform().start(result);
    started.await();
    eventually(() -> caller.getState() == Thread.State.WAITING);

    int chained = session.loop.call(job.done::getNumberOfDependents);
    session.loop.invoke(() -> job.succeed("done"));

    assertThat(chained).isOne();
    assertThat(result.get()).isEqualTo("done");
  }
}
