package io.pindown.spi;

/**
 * Where a device signals completions and events, such as a verbs completion channel. Pindown keeps
 * one thread in {@link #await} for as long as a queue or a watcher uses the source. That thread has
 * left for good before the device is closed.
 */
public interface EventSource {
  /**
   * Sleeps until the device signals, {@link #wakeUp} is called or the time is up. Before it
   * returns, it calls {@link QueueRequest#onReady()} of each queue that was signalled, and reports
   * device events. Other threads use and close queues meanwhile.
   *
   * @param timeoutMillis 0 not to sleep, or -1 for no limit
   */
  void await(int timeoutMillis);

  /** Makes the current or else the next {@link #await} return. Any thread may call it. */
  void wakeUp();
}
