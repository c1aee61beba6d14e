package io.pindown;

import java.util.Objects;

/**
 * Options for {@link Domain#newCache}. At either bound the cache evicts idle entries. A request for
 * which it cannot make room still gets its region, which is deregistered when it is closed.
 *
 * <p>Where registered pages are protected from a fork, each entry adds mappings to the process. All
 * caches together then also keep within a quarter of what {@code vm.max_map_count} leaves free.
 *
 * <p>Immutable: each {@code with} method returns a copy.
 */
public final class CacheOptions {
  private static final CacheOptions DEFAULTS = new CacheOptions(65_536, 4L << 30);

  private final int maxEntries;
  private final long maxBytes;

  private CacheOptions(int maxEntries, long maxBytes) {
    this.maxEntries = maxEntries;
    this.maxBytes = maxBytes;
  }

  /** Returns the default options. */
  public static CacheOptions defaults() {
    return DEFAULTS;
  }

  /** Returns the most entries that are kept; 65,536 by default. */
  public int maxEntries() {
    return maxEntries;
  }

  /** Sets {@link #maxEntries()}. */
  public CacheOptions withMaxEntries(int maxEntries) {
    return new CacheOptions(
        Checks.within("maxEntries", maxEntries, 1, Integer.MAX_VALUE), maxBytes);
  }

  /** Returns the most bytes that are kept; 4 GiB by default. */
  public long maxBytes() {
    return maxBytes;
  }

  /** Sets {@link #maxBytes()}. */
  public CacheOptions withMaxBytes(long maxBytes) {
    return new CacheOptions(maxEntries, Checks.positive("maxBytes", maxBytes));
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof CacheOptions that
        && maxEntries == that.maxEntries
        && maxBytes == that.maxBytes;
  }

  @Override
  public int hashCode() {
    return Objects.hash(maxEntries, maxBytes);
  }

  @Override
  public String toString() {
    return "CacheOptions[maxEntries=%s, maxBytes=%s]".formatted(maxEntries, maxBytes);
  }
}
