package io.pindown.core.internal.device;

import io.pindown.PoolStats;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.core.internal.region.Leaks;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Optional;

/** A pool that records where each buffer was allocated, for reports of leaks. */
record TrackedPool(RegionPool pool, Leaks leaks) implements RegionPool {
  @Override
  public Region allocate(long length) {
    return track(pool.allocate(length));
  }

  @Override
  public Region allocate(long length, Duration maxWait) {
    return track(pool.allocate(length, maxWait));
  }

  @Override
  public Optional<Region> tryAllocate(long length) {
    Region buffer = pool.tryAllocate(length).orElse(null);
    if (buffer == null) {
      return Optional.empty();
    }
    Region tracked = track(buffer);
    try {
      return Optional.of(tracked);
    } catch (Throwable e) {
      tracked.close();
      throw e;
    }
  }

  private Region track(Region buffer) {
    return leaks.track((AbstractRegion) buffer);
  }

  @Override
  public Arena newArena() {
    return pool.newArena();
  }

  @Override
  public Region regionOf(MemorySegment segment) {
    return pool.regionOf(segment);
  }

  @Override
  public void keepMapped(Region buffer) {
    pool.keepMapped(buffer);
  }

  @Override
  public void trim() {
    pool.trim();
  }

  @Override
  public PoolStats stats() {
    return pool.stats();
  }

  @Override
  public void close() {
    pool.close();
  }
}
