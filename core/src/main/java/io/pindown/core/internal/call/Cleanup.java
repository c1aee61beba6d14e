package io.pindown.core.internal.call;

import io.pindown.core.internal.telemetry.Telemetry;
import java.util.Collection;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs the steps of a close, so that one that fails does not keep the others from running. */
public final class Cleanup {
  /**
   * How often a step is tried that throws an {@link Error}. A shortage of heap often passes, and
   * the JVM collects garbage before each such Error.
   */
  private static final int ATTEMPTS = 3;

  private Cleanup() {}

  /**
   * Runs a step that may be repeated, again if it throws an Error. It never throws, and allocates
   * nothing if the step is a lambda that captures nothing.
   *
   * @param operation completes "Cannot ..." in the log
   * @return whether the step completed
   */
  public static <T> boolean run(String operation, T target, Consumer<? super T> step) {
    Throwable thrown = attempt(target, step);
    if (thrown != null) {
      Telemetry.cannot(operation, thrown);
    }
    return thrown == null;
  }

  /** Runs a step as {@link #run} does, but returns what it last threw instead of logging that. */
  public static <T> @Nullable Throwable attempt(T target, Consumer<? super T> step) {
    for (int attempt = 1; ; attempt++) {
      try {
        step.accept(target);
        return null;
      } catch (Throwable e) {
        if (!(e instanceof Error) || attempt == ATTEMPTS) {
          return e;
        }
      }
    }
  }

  /**
   * Runs a step as {@link #run} does for each member of a concurrent collection. It throws only if
   * there is no heap for an iterator.
   */
  public static <T> void forEach(
      String operation, Collection<T> members, Consumer<? super T> step) {
    for (int attempt = 1; ; attempt++) {
      try {
        for (T member : members) {
          run(operation, member, step);
        }
        return;
      } catch (Error e) {
        if (attempt == ATTEMPTS) {
          throw e;
        }
      }
    }
  }
}
