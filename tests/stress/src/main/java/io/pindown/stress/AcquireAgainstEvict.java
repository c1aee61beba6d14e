package io.pindown.stress;

import io.pindown.Region;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.Expect;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.ZZI_Result;

/** An eviction never takes a key from a holder, however late the hold came. */
@JCStressTest
@Outcome(
    id = "true, true, 0",
    expect = Expect.ACCEPTABLE,
    desc = "Both threads' holds lived; no stray.")
@Outcome(expect = Expect.FORBIDDEN, desc = "A key died under a holder, or leaked.")
@State
public class AcquireAgainstEvict {
  private final Race race = new Race();

  @Actor
  public void acquire(ZZI_Result result) {
    result.r1 = race.hitUntilDone();
  }

  @Actor
  public void evict(ZZI_Result result) {
    try (Region region = race.acquire(race.other)) {
      result.r2 = region.isAlive();
    }
    race.done = true;
  }

  @Arbiter
  public void count(ZZI_Result result) {
    result.r3 = race.strays();
  }
}
