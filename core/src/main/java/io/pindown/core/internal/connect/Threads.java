package io.pindown.core.internal.connect;

import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** The threads of this package. */
final class Threads {
  /** Runs each task at once, on a thread that ends after a second without work. */
  static final Executor HANDSHAKES =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          1,
          TimeUnit.SECONDS,
          new SynchronousQueue<>(),
          named("pindown-handshake").factory());

  private Threads() {}

  static Thread.Builder named(String name) {
    return Thread.ofPlatform().daemon().name(name).inheritInheritableThreadLocals(false);
  }
}
