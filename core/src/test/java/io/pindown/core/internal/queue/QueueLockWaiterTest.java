package io.pindown.core.internal.queue;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class QueueLockWaiterTest {
  private static final class Lock extends QueueLock {
    @Override
    void recover(Error error) {}

    @Override
    void afterThrow(Throwable cause) {}
  }

  /** Every later caller would delay for a waiter that is listed and gone. */
  @Test
  void aThreadThatHasLeftIsNotListedAsAWaiter() {
    Lock lock = new Lock();
    long listed =
        IntStream.range(0, 2_000_000)
            .parallel()
            .filter(_ -> {
              var _ = lock.locked(() -> true);
              return Thread.currentThread().equals(lock.waiter);
            })
            .count();
    assertThat(listed).isZero();
  }
}
