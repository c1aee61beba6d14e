package io.pindown.core.internal.pool;

import io.pindown.core.internal.telemetry.Telemetry;
import java.util.ArrayDeque;
import java.util.Queue;

/**
 * Frees memory without ever throwing at whoever let go of it. An arena refuses to close while a
 * channel or a native call is using it; that step and those after it then wait in the background.
 */
final class Disposal {
  private static final long LONGEST_PAUSE_MILLIS = 1000;

  private final Queue<Runnable> steps = new ArrayDeque<>();

  /** Adds a step that throws {@link IllegalStateException} if it must be tried again. */
  void add(Runnable step) {
    steps.add(step);
  }

  void run() {
    if (!advance()) {
      Thread.ofVirtual().name("pindown-pool-disposal").start(this::persist);
    }
  }

  private void persist() {
    try {
      long pause = 1;
      do {
        Thread.sleep(pause);
        pause = Math.min(2 * pause, LONGEST_PAUSE_MILLIS);
      } while (!advance());
    } catch (InterruptedException e) {
      Telemetry.cannot("free a pool's memory", e);
    }
  }

  private boolean advance() {
    for (; !steps.isEmpty(); steps.remove()) {
      try {
        steps.element().run();
      } catch (IllegalStateException _) {
        return false;
      } catch (RuntimeException e) {
        Telemetry.cannot("free a pool's memory", e);
      }
    }
    return true;
  }
}
