package io.pindown.driver.sim;

import java.util.ArrayDeque;
import java.util.LinkedHashSet;
import java.util.Queue;
import java.util.SequencedSet;

/**
 * The receives of one connection, or the shared ones of a queue, and the peers whose sends wait for
 * one. It is guarded by {@link Fabric#LOCK}, which {@link #add} and {@link #resumeSenders} take
 * themselves.
 */
final class ReceiveQueue {
  private final Queue<PostedWork> receives = new ArrayDeque<>(2);
  private final SequencedSet<SimConnection> waiting = new LinkedHashSet<>();

  void add(PostedWork receive) {
    synchronized (Fabric.LOCK) {
      receives.add(receive);
    }
  }

  /** Runs waiting senders, the one that has waited longest first, while receives last. */
  void resumeSenders() {
    while (true) {
      SimConnection sender;
      synchronized (Fabric.LOCK) {
        if (receives.isEmpty() || waiting.isEmpty()) {
          return;
        }
        sender = waiting.removeFirst();
      }
      sender.startSendQueue();
    }
  }

  /** Returns whether a receive is posted. If not, the sender is resumed when one is. */
  boolean isReadyFor(SimConnection sender) {
    if (receives.isEmpty()) {
      waiting.add(sender);
    }
    return !receives.isEmpty();
  }

  PostedWork take() {
    return receives.remove();
  }

  void stopWaiting(SimConnection sender) {
    waiting.remove(sender);
  }
}
