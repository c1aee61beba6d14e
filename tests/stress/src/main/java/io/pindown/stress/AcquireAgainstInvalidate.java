package io.pindown.stress;

import io.pindown.Region;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.Expect;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.ZZI_Result;

/** An invalidation spares holders, and its key is never served again. */
@JCStressTest
@Outcome(
    id = "true, true, 0",
    expect = Expect.ACCEPTABLE,
    desc = "Holds lived; a new key; no stray.")
@Outcome(expect = Expect.FORBIDDEN, desc = "A key died under a holder, came back, or leaked.")
@State
public class AcquireAgainstInvalidate {
  private final Race race = new Race();

  @Actor
  public void acquire(ZZI_Result result) {
    result.r1 = race.hitUntilDone();
  }

  @Actor
  public void invalidate(ZZI_Result result) {
    race.cache.invalidate(race.contested);
    try (Region region = race.acquire(race.contested)) {
      result.r2 = region.localKey() != race.firstKey;
    }
    race.done = true;
  }

  @Arbiter
  public void count(ZZI_Result result) {
    result.r3 = race.strays();
  }
}
