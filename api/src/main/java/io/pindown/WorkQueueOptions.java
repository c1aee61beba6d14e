package io.pindown;

/** Options for {@link Domain#newWorkQueue}. Immutable: each {@code with} method returns a copy. */
public final class WorkQueueOptions {
  private static final WorkQueueOptions DEFAULTS = new WorkQueueOptions(0);

  private final int sharedReceiveDepth;

  private WorkQueueOptions(int sharedReceiveDepth) {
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
        Checks.within("sharedReceiveDepth", sharedReceiveDepth, 0, 1 << 20));
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof WorkQueueOptions that && sharedReceiveDepth == that.sharedReceiveDepth;
  }

  @Override
  public int hashCode() {
    return sharedReceiveDepth;
  }

  @Override
  public String toString() {
    return "WorkQueueOptions[sharedReceiveDepth=%d]".formatted(sharedReceiveDepth);
  }
}
