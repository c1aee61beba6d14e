package io.pindown.stress;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import io.pindown.PindownException;
import io.pindown.Region;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.ZI_Result;
import org.openjdk.jcstress.infra.results.ZZI_Result;

/** What may meet an acquisition, on a {@link Race}. */
public final class CacheRaces {
  private CacheRaces() {}

  /** Once an arena's close has returned, no region of it is alive, from a hit or from a miss. */
  @JCStressTest
  @Outcome(id = "true, 0", expect = ACCEPTABLE, desc = "Refused or dead; nothing registered.")
  @Outcome(expect = FORBIDDEN, desc = "A key outlived its arena.")
  @State
  public static class AcquireAgainstArenaClose {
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

  /** An eviction never takes a key from a holder, however late the hold came. */
  @JCStressTest
  @Outcome(id = "true, true, 0", expect = ACCEPTABLE, desc = "Both threads' holds lived; no stray.")
  @Outcome(expect = FORBIDDEN, desc = "A key died under a holder, or leaked.")
  @State
  public static class AcquireAgainstEvict {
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

  /** An invalidation spares holders, and its key is never served again. */
  @JCStressTest
  @Outcome(id = "true, true, 0", expect = ACCEPTABLE, desc = "Holds lived; a new key; no stray.")
  @Outcome(expect = FORBIDDEN, desc = "A key died under a holder, came back, or leaked.")
  @State
  public static class AcquireAgainstInvalidate {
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
}
