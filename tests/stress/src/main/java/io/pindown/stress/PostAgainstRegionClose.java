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
 * Work that was posted keeps its region's key through the region's close, and the last of it lets
 * the key go.
 */
@JCStressTest
@Outcome(
    id = "true, 0, 0",
    expect = Expect.ACCEPTABLE,
    desc = "All work succeeded; no key is left.")
@Outcome(expect = Expect.FORBIDDEN, desc = "Work lost its key, or the key was never released.")
@State
public class PostAgainstRegionClose {
  private final QueueRace race = new QueueRace();

  @Actor
  public void post(ZII_Result result) {
    result.r1 = race.postUntilRefused(Reason.CLOSED, false) && !race.postedAfterTheClose;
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
