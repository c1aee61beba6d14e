package io.pindown;

import java.util.Optional;

/** Options for {@link Device#newDomain}. Immutable: each {@code with} method returns a copy. */
public final class DomainOptions extends Value<DomainOptions> {
  private static final DomainOptions DEFAULTS = new DomainOptions();

  private long maxPinnedBytes = Long.MAX_VALUE;
  private Optional<String> name = Optional.empty();

  private DomainOptions() {}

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
    return with(copy -> copy.maxPinnedBytes = Checks.positive("maxPinnedBytes", maxPinnedBytes));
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
    return with(copy -> copy.name = Checks.name(name));
  }
}
