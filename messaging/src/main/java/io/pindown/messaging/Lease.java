package io.pindown.messaging;

import io.pindown.Region;
import io.pindown.RemoteRegion;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * A key that is lent to the peer of a session. It dies at its deadline, when the peer releases it,
 * when the session ends, or when it is closed; so nobody has to close it. Any thread may use it.
 */
public final class Lease implements AutoCloseable {
  private final Loop loop;
  private final Region region;
  private final RemoteRegion remote;
  private final Consumer<Lease> forget;
  private final Loop.Timer timer;
  private final List<Runnable> actions = new ArrayList<>(1);
  private boolean ended;

  Lease(Loop loop, Region region, RemoteRegion remote, long deadline, Consumer<Lease> forget) {
    this.loop = loop;
    this.region = region;
    this.remote = remote;
    this.forget = forget;
    timer = loop.at(deadline, this::close);
  }

  /** Returns what the peer needs to reach the bytes; send it in a reply. */
  public RemoteRegion remote() {
    return remote;
  }

  /** Returns false once the key is dead. Closing the memory's arena kills it too. */
  public boolean isAlive() {
    return region.isAlive();
  }

  /**
   * Runs an action once the lease has ended and its key is dead, such as freeing the memory. It
   * runs as handlers do, so it needs no lock and must not block.
   */
  public void onEnd(Runnable action) {
    loop.invoke(() -> {
      loop.keepOnOwnThread();
      if (ended) {
        run(action);
      } else {
        actions.add(action);
      }
    });
  }

  /** Ends the lease. The key is dead when this returns. */
  @Override
  public void close() {
    loop.invoke(() -> {
      if (!ended) {
        ended = true;
        timer.cancel();
        forget.accept(this);
        region.close();
        actions.forEach(Lease::run);
        actions.clear();
      }
    });
  }

  private static void run(Runnable action) {
    try {
      action.run();
    } catch (RuntimeException e) {
      Loop.LOG.log(System.Logger.Level.WARNING, "The action at the end of a lease failed.", e);
    }
  }
}
