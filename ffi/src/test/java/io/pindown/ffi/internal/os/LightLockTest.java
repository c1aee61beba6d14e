package io.pindown.ffi.internal.os;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

class LightLockTest {
  private final LightLock lock = new LightLock();
  private long count;

  @Test
  void itExcludesOtherThreadsUntilItsOutermostUnlock() throws InterruptedException {
    List<Thread> threads = new ArrayList<>();
    for (int thread = 0; thread < 8; thread++) {
      threads.add((thread % 2 == 0 ? Thread.ofVirtual() : Thread.ofPlatform()).start(this::add));
    }
    for (Thread thread : threads) {
      thread.join();
    }

    assertThat(count).isEqualTo(8 * 200);
  }

  private void add() {
    for (int turn = 0; turn < 200; turn++) {
      long outer = lock.lock();
      long before = count;
      lock.unlock(lock.lock());
      LockSupport.parkNanos(1);
      count = before + 1;
      lock.unlock(outer);
    }
  }
}
