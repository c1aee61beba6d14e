package io.pindown.core.internal.device;

import io.pindown.Access;
import io.pindown.CacheStats;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.core.internal.region.Leaks;
import java.lang.foreign.MemorySegment;

/** A cache with leak tracking. It is a wrapper so that a hit without tracking pays nothing. */
record TrackedCache(RegionCache cache, Leaks leaks) implements RegionCache {
  @Override
  public Region acquire(MemorySegment segment, Access access) {
    return leaks.track((AbstractRegion) cache.acquire(segment, access));
  }

  @Override
  public Region acquire(MemorySegment segment, long offset, long length, Access access) {
    return leaks.track((AbstractRegion) cache.acquire(segment, offset, length, access));
  }

  @Override
  public void invalidate(MemorySegment segment) {
    cache.invalidate(segment);
  }

  @Override
  public void flush() {
    cache.flush();
  }

  @Override
  public Managed manage(MemorySegment segment) {
    return cache.manage(segment);
  }

  @Override
  public CacheStats stats() {
    return cache.stats();
  }

  @Override
  public void close() {
    cache.close();
  }
}
