package io.pindown.stress;

import io.pindown.Access;
import io.pindown.Connection;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.WorkCompletion;
import io.pindown.WorkQueue;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * A work queue on which one thread posts and polls without a pause, while another closes something
 * under it.
 */
@SuppressWarnings("restricted")
final class QueueRace {
  private static final Device DEVICE = Pindown.load().open("sim?pinning=none&table=false");
  private static final MemorySegment MEMORY = Arena.global().allocate(4096, 4096);
  private static final int MOST_TURNS = 50_000;

  final Arena arena = Arena.ofShared();
  final Domain domain = DEVICE.newDomain();
  final Region contested =
      domain.register(MEMORY.asSlice(0, 64).reinterpret(arena, null), Access.LOCAL_WRITE);
  final Region source = domain.register(MEMORY.asSlice(64, 64), Access.REMOTE_READ);
  final WorkQueue queue = domain.newWorkQueue();
  final Connection near = queue.newConnection();
  final Connection far = queue.newConnection();
  final RemoteRegion remote = source.remote();

  /** Set once the poster is at work, so that the close meets it. */
  volatile boolean started;

  /** Set by the closing thread, once its close has returned. */
  volatile boolean done;

  // The poster's counts.
  int posted;
  int completed;
  int failed;
  private boolean postedAfterTheClose;
  private boolean disconnected;

  QueueRace() {
    near.connect(far.address());
    far.connect(near.address());
  }

  /**
   * Posts reads into the contested region, and polls, until the region or the queue refuses for
   * this reason. Returns false for another reason, or if a post got past the close.
   *
   * @param receives whether to post receives too. No message comes, so they stay in the device.
   */
  boolean postUntilRefused(Reason expected, boolean receives) {
    try {
      for (int turn = 0; turn < MOST_TURNS; turn++) {
        boolean late = done;
        started = true;
        if ((receives && turn % 64 == 63)
            ? far.receive(contested, 0, 64, turn)
            : near.read(remote, 0, contested, 0, 64, turn)) {
          posted++;
          postedAfterTheClose |= late;
        }
        if (turn % 3 == 0) {
          queue.poll(this::note, 8);
        }
      }
      return !postedAfterTheClose;
    } catch (PindownException e) {
      // A post after DISCONNECTED is refused for that, before its region is looked at.
      boolean lost = disconnected && e.reason() == Reason.CONNECTION_LOST;
      return (e.reason() == expected || lost) && !postedAfterTheClose;
    }
  }

  private void note(WorkCompletion completion) {
    if (completion.kind() == WorkCompletion.Kind.DISCONNECTED) {
      disconnected = true;
    } else {
      completed++;
      failed += completion.succeeded() ? 0 : 1;
    }
  }

  void closeOnceStarted(Runnable close) {
    while (!started) {
      Thread.onSpinWait();
    }
    close.run();
    done = true;
  }

  /** Returns how many operations were posted and never completed. */
  int lost() {
    while (queue.poll(this::note, 8) > 0) {}
    return posted - completed;
  }

  /** Returns how many registrations are left besides the source, and cleans up. */
  int strays() {
    source.close();
    int strays = (int) domain.stats().registrations();
    contested.close();
    domain.close();
    return strays;
  }
}
