package io.pindown;

import java.util.Objects;
import java.util.Optional;

/** Options for {@link Domain#newWorkQueue}. Immutable: each {@code with} method returns a copy. */
public final class WorkQueueOptions {
  private static final WorkQueueOptions DEFAULTS = new WorkQueueOptions(0, Optional.empty());

  private final int sharedReceiveDepth;
  private final Optional<String> name;

  private WorkQueueOptions(int sharedReceiveDepth, Optional<String> name) {
    this.name = name;
    this.sharedReceiveDepth = sharedReceiveDepth;
  }

  /** Returns the default options. */
  public static WorkQueueOptions defaults() {
    return DEFAULTS;
  }

  /**
   * Returns how many receives may be posted with {@link WorkQueue#receive}. With 0, the default,
   * each connection has receives of its own. With more, all connections share the queue's, and have
   * none of their own.
   */
  public int sharedReceiveDepth() {
    return sharedReceiveDepth;
  }

  /** Sets {@link #sharedReceiveDepth()}. */
  public WorkQueueOptions withSharedReceiveDepth(int sharedReceiveDepth) {
    return new WorkQueueOptions(
        Checks.within("sharedReceiveDepth", sharedReceiveDepth, 0, 1 << 20), name);
  }

  /**
   * Returns the queue's name in JMX and Flight Recorder; by default it gets one like {@code
   * queue-7}.
   */
  public Optional<String> name() {
    return name;
  }

  /** Sets {@link #name()}. */
  public WorkQueueOptions withName(String name) {
    return new WorkQueueOptions(sharedReceiveDepth, Checks.name(name));
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof WorkQueueOptions that
        && sharedReceiveDepth == that.sharedReceiveDepth
        && name.equals(that.name);
  }

  @Override
  public int hashCode() {
    return Objects.hash(sharedReceiveDepth, name);
  }

  @Override
  public String toString() {
    return "WorkQueueOptions[sharedReceiveDepth=%d%s]"
        .formatted(sharedReceiveDepth, name.map(", name="::concat).orElse(""));
  }
}
