package io.pindown.core.management;

/** The figures of {@link io.pindown.CacheStats}. */
public interface CacheMXBean {
  /** Returns the acquisitions that an existing registration served. */
  long getHits();

  /** Returns the acquisitions that had to register. */
  long getMisses();

  /** Returns the idle entries that were dropped to make room. */
  long getEvictions();

  /** Returns the number of entries. */
  long getEntries();

  /** Returns their total length. */
  long getRegisteredBytes();
}
