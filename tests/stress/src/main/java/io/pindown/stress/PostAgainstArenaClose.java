package io.pindown.stress;

import io.pindown.PindownException.Reason;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.Expect;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.ZII_Result;

/**
 * An arena's close fails all work on its memory, with no poll needed, and none can be posted
 * afterwards.
 */
@JCStressTest
@Outcome(
    id = "true, 0, 0",
    expect = Expect.ACCEPTABLE,
    desc = "All work completed; no key is left.")
@Outcome(
    expect = Expect.FORBIDDEN,
    desc = "Work stayed posted on freed memory, or a key outlived its arena.")
@State
public class PostAgainstArenaClose {
  private final QueueRace race = new QueueRace();

  @Actor
  public void post(ZII_Result result) {
    result.r1 = race.postUntilRefused(Reason.ARENA_CLOSED, true) && !race.postedAfterTheClose;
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
