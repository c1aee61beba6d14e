package io.pindown;

import java.util.Optional;

/** Options for {@link Domain#newWorkQueue}. Immutable: each {@code with} method returns a copy. */
public final class WorkQueueOptions extends Value<WorkQueueOptions> {
  private static final WorkQueueOptions DEFAULTS = new WorkQueueOptions();

  private int sharedReceiveDepth;
  private Optional<String> name = Optional.empty();

  private WorkQueueOptions() {}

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
    return with(copy ->
        copy.sharedReceiveDepth =
            Checks.within("sharedReceiveDepth", sharedReceiveDepth, 0, 1 << 20));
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
    return with(copy -> copy.name = Checks.name(name));
  }
}
