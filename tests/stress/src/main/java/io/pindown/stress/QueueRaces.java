package io.pindown.stress;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import io.pindown.PindownException.Reason;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.ZII_Result;
import org.openjdk.jcstress.infra.results.ZI_Result;

/** What may meet a post, on a {@link QueueRace}. */
public final class QueueRaces {
  private QueueRaces() {}

  /** An arena's close fails all work on its memory, with no poll, and none is posted later. */
  @JCStressTest
  @Outcome(id = "true, 0, 0", expect = ACCEPTABLE, desc = "All work completed; no key is left.")
  @Outcome(
      expect = FORBIDDEN,
      desc = "Work stayed posted on freed memory, or a key outlived its arena.")
  @State
  public static class PostAgainstArenaClose {
    private final QueueRace race = new QueueRace();

    @Actor
    public void post(ZII_Result result) {
      result.r1 = race.postUntilRefused(Reason.ARENA_CLOSED, true);
    }

    @Actor
    public void close() {
      race.closeOnceStarted(race.arena::close);
    }

    @Arbiter
    public void count(ZII_Result result) {
      result.r2 = race.lost();
      result.r3 = race.strays();
    }
  }

  /** Once a queue's close has returned, it holds no region, whatever its own thread was doing. */
  @JCStressTest
  @Outcome(id = "true, 0", expect = ACCEPTABLE, desc = "Later calls were refused; nothing is held.")
  @Outcome(expect = FORBIDDEN, desc = "Work was accepted after the close, or a region stayed held.")
  @State
  public static class PostAgainstQueueClose {
    private final QueueRace race = new QueueRace();

    @Actor
    public void post(ZI_Result result) {
      result.r1 = race.postUntilRefused(Reason.CLOSED, false);
    }

    @Actor
    public void close(ZI_Result result) {
      race.closeOnceStarted(race.queue::close);
      race.contested.close();
      result.r2 = (int) race.domain.stats().registrations() - 1;
    }

    @Arbiter
    public void cleanUp(ZI_Result result) {
      result.r2 += race.strays();
    }
  }

  /** Posted work keeps its key through the region's close, and the last of it ends the key. */
  @JCStressTest
  @Outcome(id = "true, 0, 0", expect = ACCEPTABLE, desc = "All work succeeded; no key is left.")
  @Outcome(expect = FORBIDDEN, desc = "Work lost its key, or the key was never released.")
  @State
  public static class PostAgainstRegionClose {
    private final QueueRace race = new QueueRace();

    @Actor
    public void post(ZII_Result result) {
      result.r1 = race.postUntilRefused(Reason.CLOSED, false);
    }

    @Actor
    public void close() {
      race.closeOnceStarted(race.contested::close);
    }

    @Arbiter
    public void count(ZII_Result result) {
      result.r2 = race.lost() + race.failed;
      result.r3 = race.strays();
    }
  }
}
