package io.pindown;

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
public final class CacheOptions extends Value<CacheOptions> {
  private static final CacheOptions DEFAULTS = new CacheOptions();

  private int maxEntries = 65_536;
  private long maxBytes = 4L << 30;
  private boolean sharedKeys;
  private Optional<String> name = Optional.empty();

  private CacheOptions() {}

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
    return with(
        copy -> copy.maxEntries = Checks.within("maxEntries", maxEntries, 1, Integer.MAX_VALUE));
  }

  /** Returns the most bytes that are kept; 4 GiB by default. */
  public long maxBytes() {
    return maxBytes;
  }

  /** Sets {@link #maxBytes()}. */
  public CacheOptions withMaxBytes(long maxBytes) {
    return with(copy -> copy.maxBytes = Checks.positive("maxBytes", maxBytes));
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
    return with(copy -> copy.sharedKeys = sharedKeys);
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
    return with(copy -> copy.name = Checks.name(name));
  }
}
