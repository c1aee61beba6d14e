package io.pindown.stress;

import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.RegionCache;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A cache of one entry, which one thread hits over and over while another takes it away. Taking it
 * away is a hundred times slower than a hit, so a single hit would seldom meet it. Half of the
 * races are on a cache that notes its holds in cells, and half on one that counts them.
 */
@SuppressWarnings("restricted")
final class Race {
  private static final Device DEVICE = Pindown.load().open("sim?pinning=none&table=false");
  private static final MemorySegment MEMORY = Arena.global().allocate(8192, 4096);
  private static final int MOST_HITS = 200_000;

  final Arena arena = Arena.ofShared();
  final MemorySegment contested = MEMORY.asSlice(0, 4096).reinterpret(arena, null);
  final MemorySegment other = MEMORY.asSlice(4096).reinterpret(arena, null);
  final Domain domain = DEVICE.newDomain();
  final RegionCache cache =
      domain.newCache(CacheOptions.defaults().withMaxEntries(1).withMaxBytes(8192));
  final long firstKey;

  /** Set by the thread that takes the entry away, once it has. */
  volatile boolean done;

  Race() {
    try (Region region = acquire(contested)) {
      firstKey = region.localKey();
      if (ThreadLocalRandom.current().nextBoolean()) {
        // The second hit overlaps another hold on an entry that is in use, and so starts the cells.
        acquire(contested).close();
        acquire(contested).close();
      }
    }
  }

  Region acquire(MemorySegment segment) {
    return cache.acquire(segment, 0, segment.byteSize(), Access.LOCAL_WRITE);
  }

  /** Hits until the other thread is done; returns whether every hold kept its key alive. */
  boolean hitUntilDone() {
    boolean alive = true;
    for (int hit = 0; hit < MOST_HITS && !done; hit++) {
      Region region = acquire(contested);
      alive &= region.isAlive();
      if (region.isAlive()) {
        try (Region retained = region.retain()) {
          region.close();
          alive &= retained.isAlive();
        }
      }
      region.close();
    }
    return alive;
  }

  /** Returns how many registrations no entry accounts for, and cleans up. */
  int strays() {
    long strays = domain.stats().registrations() - cache.stats().entries();
    domain.close();
    return (int) strays;
  }
}
