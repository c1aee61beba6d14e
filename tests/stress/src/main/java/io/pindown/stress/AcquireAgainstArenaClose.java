package io.pindown.stress;

import io.pindown.PindownException;
import io.pindown.Region;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.Expect;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.ZI_Result;

/** Once an arena's close has returned, no region of it is alive, from a hit or from a miss. */
@JCStressTest
@Outcome(id = "true, 0", expect = Expect.ACCEPTABLE, desc = "Refused or dead; nothing registered.")
@Outcome(expect = Expect.FORBIDDEN, desc = "A key outlived its arena.")
@State
public class AcquireAgainstArenaClose {
  private static final int MOST_TURNS = 20_000;

  private final Race race = new Race();

  @Actor
  public void acquire(ZI_Result result) {
    result.r1 = true;
    try {
      for (int turn = 0; turn < MOST_TURNS && result.r1; turn++) {
        // The cache has room for one entry, so a change of segment is a miss.
        try (Region region = race.acquire((turn & 64) == 0 ? race.contested : race.other)) {
          result.r1 = !(race.done && region.isAlive());
        }
      }
    } catch (PindownException e) {
      result.r1 = e.reason() == PindownException.Reason.ARENA_CLOSED;
    }
  }

  @Actor
  public void close() {
    race.arena.close();
    race.done = true;
  }

  @Arbiter
  public void count(ZI_Result result) {
    result.r2 = (int) race.cache.stats().entries() + Math.abs(race.strays());
  }
}
