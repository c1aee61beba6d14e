package io.pindown;

import java.util.Objects;
import java.util.Optional;

/** Options for {@link Device#newDomain}. Immutable: each {@code with} method returns a copy. */
public final class DomainOptions {
  private static final DomainOptions DEFAULTS = new DomainOptions(Long.MAX_VALUE, Optional.empty());

  private final long maxPinnedBytes;
  private final Optional<String> name;

  private DomainOptions(long maxPinnedBytes, Optional<String> name) {
    this.name = name;
    this.maxPinnedBytes = maxPinnedBytes;
  }

  /** Returns the default options. */
  public static DomainOptions defaults() {
    return DEFAULTS;
  }

  /** Returns the budget for {@link DomainStats#registeredBytes()}; by default there is none. */
  public long maxPinnedBytes() {
    return maxPinnedBytes;
  }

  /** Sets {@link #maxPinnedBytes()}. */
  public DomainOptions withMaxPinnedBytes(long maxPinnedBytes) {
    return new DomainOptions(Checks.positive("maxPinnedBytes", maxPinnedBytes), name);
  }

  /**
   * Returns the domain's name in JMX and Flight Recorder; by default it gets one like {@code
   * domain-7}.
   */
  public Optional<String> name() {
    return name;
  }

  /** Sets {@link #name()}. */
  public DomainOptions withName(String name) {
    return new DomainOptions(maxPinnedBytes, Checks.name(name));
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof DomainOptions that
        && maxPinnedBytes == that.maxPinnedBytes
        && name.equals(that.name);
  }

  @Override
  public int hashCode() {
    return Objects.hash(maxPinnedBytes, name);
  }

  @Override
  public String toString() {
    return "DomainOptions[maxPinnedBytes=%s%s]"
        .formatted(maxPinnedBytes, name.map(", name="::concat).orElse(""));
  }
}
