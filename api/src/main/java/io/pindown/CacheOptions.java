package io.pindown;

import java.util.Objects;
import java.util.Optional;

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
  private static final CacheOptions DEFAULTS =
      new CacheOptions(65_536, 4L << 30, false, Optional.empty());

  private final int maxEntries;
  private final long maxBytes;
  private final boolean sharedKeys;
  private final Optional<String> name;

  private CacheOptions(int maxEntries, long maxBytes, boolean sharedKeys, Optional<String> name) {
    this.name = name;
    this.sharedKeys = sharedKeys;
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
        Checks.within("maxEntries", maxEntries, 1, Integer.MAX_VALUE), maxBytes, sharedKeys, name);
  }

  /** Returns the most bytes that are kept; 4 GiB by default. */
  public long maxBytes() {
    return maxBytes;
  }

  /** Sets {@link #maxBytes()}. */
  public CacheOptions withMaxBytes(long maxBytes) {
    return new CacheOptions(maxEntries, Checks.positive("maxBytes", maxBytes), sharedKeys, name);
  }

  /**
   * Returns whether a region's remote key is that of its whole cache entry; off by default. Such a
   * key costs nothing, but it opens the rest of the entry, and works until the entry is evicted. It
   * is for peers that are trusted with all of that memory.
   */
  public boolean sharedKeys() {
    return sharedKeys;
  }

  /** Sets {@link #sharedKeys()}. */
  public CacheOptions withSharedKeys(boolean sharedKeys) {
    return new CacheOptions(maxEntries, maxBytes, sharedKeys, name);
  }

  /**
   * Returns the cache's name in JMX and Flight Recorder; by default it gets one like {@code
   * cache-7}.
   */
  public Optional<String> name() {
    return name;
  }

  /** Sets {@link #name()}. */
  public CacheOptions withName(String name) {
    return new CacheOptions(maxEntries, maxBytes, sharedKeys, Checks.name(name));
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof CacheOptions that
        && maxEntries == that.maxEntries
        && maxBytes == that.maxBytes
        && sharedKeys == that.sharedKeys
        && name.equals(that.name);
  }

  @Override
  public int hashCode() {
    return Objects.hash(maxEntries, maxBytes, sharedKeys, name);
  }

  @Override
  public String toString() {
    return "CacheOptions[maxEntries=%s, maxBytes=%s, sharedKeys=%s%s]"
        .formatted(maxEntries, maxBytes, sharedKeys, name.map(", name="::concat).orElse(""));
  }
}
