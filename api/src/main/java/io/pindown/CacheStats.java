package io.pindown;

/** A snapshot of a cache's counters; exact when no other thread is using the cache. */
public interface CacheStats {
  /** Returns the acquisitions that an existing registration served. */
  long hits();

  /** Returns the acquisitions that had to register. */
  long misses();

  /** Returns the idle entries that were dropped to make room. */
  long evictions();

  /**
   * Returns the number of cached entries, idle or in use. A registration that will end with its
   * last region is not counted.
   */
  long entries();

  /** Returns the total length of those entries. */
  long bytes();
}
