package io.pindown.core.internal.call;

import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * The threads for Pindown's own work. They are platform threads, since an application can keep
 * every carrier of virtual threads busy.
 */
public final class Housekeeping {
  private static final Executor TASKS = newSerialExecutor("pindown-housekeeping");

  private Housekeeping() {}

  /** Runs short tasks one after the other, on a thread that ends after a second without any. */
  public static void execute(Runnable task) {
    TASKS.execute(task);
  }

  /** Returns an executor like that of {@link #execute}, with a thread of its own. */
  public static Executor newSerialExecutor(String name) {
    return new ThreadPoolExecutor(
        0, 1, 1, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), threads(name).factory());
  }

  public static Thread.Builder threads(String name) {
    return Thread.ofPlatform().daemon().name(name).inheritInheritableThreadLocals(false);
  }
}
