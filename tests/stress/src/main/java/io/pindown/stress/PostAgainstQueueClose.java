package io.pindown.stress;

import io.pindown.PindownException.Reason;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.Expect;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.ZI_Result;

/** Once a queue's close has returned, it holds no region, whatever its own thread was doing. */
@JCStressTest
@Outcome(
    id = "true, 0",
    expect = Expect.ACCEPTABLE,
    desc = "Later calls were refused; nothing is held.")
@Outcome(
    expect = Expect.FORBIDDEN,
    desc = "Work was accepted after the close, or a region stayed held.")
@State
public class PostAgainstQueueClose {
  private final QueueRace race = new QueueRace();

  @Actor
  public void post(ZI_Result result) {
    result.r1 = race.postUntilRefused(Reason.CLOSED, false) && !race.postedAfterTheClose;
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
