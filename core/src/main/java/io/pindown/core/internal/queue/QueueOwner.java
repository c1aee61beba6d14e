package io.pindown.core.internal.queue;

/** What is built on a {@link QueueEngine}, as the progress thread needs it. */
public interface QueueOwner {
  /**
   * Returns whether somebody sleeps until a completion comes. If not, a queue that its callers keep
   * polling is not armed, which saves an interrupt and a wake-up for each completion. It must not
   * block.
   */
  boolean needsSignal();

  /** Says that the progress thread has found something done. No lock is held. It must not block. */
  void completionsArrived();
}
