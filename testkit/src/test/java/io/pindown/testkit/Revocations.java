package io.pindown.testkit;

import io.pindown.spi.DriverRegion;
import io.pindown.spi.Work;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;

/** How a broken domain revokes a key while peers are at work. */
final class Revocations {
  private static final long LONG = 1 << 20;
  private static final Duration TRANSFER_TIME = Duration.ofMillis(100);

  private final Defect defect;
  private volatile CompletableFuture<Void> underWay = CompletableFuture.completedFuture(null);
  private volatile int count;

  Revocations(Defect defect) {
    this.defect = defect;
  }

  /** Returns how many keys have been revoked. */
  int count() {
    return count;
  }

  synchronized void revoke(DriverRegion region) {
    count++;
    if (underWay.isDone()) {
      region.deregister();
    } else {
      var _ = underWay.thenRun(region::deregister);
    }
  }

  /** Runs work that, with the right defect, is slow and checks its key only at its start. */
  void run(Work work, Runnable transfer) {
    boolean slow =
        work.length() >= LONG
            && defect
                == (work.opcode() == Work.Opcode.WRITE
                    ? Defect.WRITE_UNDER_WAY_GOES_ON
                    : Defect.READ_UNDER_WAY_GOES_ON);
    if (!slow) {
      transfer.run();
      return;
    }
    CompletableFuture<Void> done = new CompletableFuture<>();
    underWay = done;
    LockSupport.parkNanos(TRANSFER_TIME.toNanos());
    transfer.run();
    done.complete(null);
  }
}
