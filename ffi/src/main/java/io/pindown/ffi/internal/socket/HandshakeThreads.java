package io.pindown.ffi.internal.socket;

import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Platform threads for handshakes, because user code can fill the carriers of virtual ones. */
public final class HandshakeThreads {
  /** Runs each task at once, on a thread that ends after a second without work. */
  public static final Executor THREADS =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          1,
          TimeUnit.SECONDS,
          new SynchronousQueue<>(),
          named("pindown-handshake").factory());

  private HandshakeThreads() {}

  static Thread.Builder named(String name) {
    return Thread.ofPlatform().daemon().name(name).inheritInheritableThreadLocals(false);
  }
}
