package io.pindown.messaging;

import io.pindown.Region;
import io.pindown.RemoteRegion;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * A key that is lent to the peer of a session. It dies at its deadline, when the peer releases it,
 * when the session ends, or when it is closed; so nobody has to close it. Any thread may use it.
 */
public final class Lease implements AutoCloseable {
  private final Loop loop;
  private final Region region;
  private final RemoteRegion remote;
  private final Map<RemoteRegion, Lease> held;
  private final Loop.Timer timer;
  private final List<Runnable> actions = new ArrayList<>(1);
  private boolean ended;

  /** Takes a handle of its own on the region, and leaves {@code held} when it ends. */
  Lease(Loop loop, Region region, long deadline, Map<RemoteRegion, Lease> held) {
    this.loop = loop;
    this.held = held;
    remote = region.remote();
    this.region = region.retain();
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
      loop.callersMayPoll = false;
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
        loop.cancel(timer);
        held.remove(remote, this);
        region.close();
        actions.forEach(Lease::run);
        actions.clear();
      }
    });
  }

  private static void run(Runnable action) {
    try {
      action.run();
    } catch (Throwable e) {
      Loop.LOG.log(System.Logger.Level.WARNING, "The action at the end of a lease failed.", e);
    }
  }
}
