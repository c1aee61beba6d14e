package io.pindown.driver.efa.internal.srd;

import io.pindown.ffi.internal.efa.SrdPair;
import java.util.ArrayDeque;

/** A peer's queue pair, and what waits to go there. The links to it share this. */
final class Destination {
  private static final long FIRST_PAUSE_NANOS = 50_000;
  private static final long LONGEST_PAUSE_NANOS = 50_000_000;

  final SrdPair.Address pair;
  final long addressHandle;
  final ArrayDeque<Request> transfers = new ArrayDeque<>();
  final ArrayDeque<Request> datagrams = new ArrayDeque<>();
  int links;

  /** Whether the transmitter lists it as having requests that wait. */
  boolean listed;

  // What the adapter has of its requests.
  int postedTransfers;
  long postedBytes;
  int postedDatagrams;

  /** Whether a close has waited for it in vain, and nothing has succeeded since. */
  boolean unresponsive;

  private long pauseNanos;
  private long pausedUntil;

  Destination(SrdPair.Address pair, long addressHandle) {
    this.pair = pair;
    this.addressHandle = addressHandle;
  }

  ArrayDeque<Request> queueOf(Request request) {
    return request.isSend() ? datagrams : transfers;
  }

  /** Holds datagrams back after one found no receive, for twice as long as the last time. */
  void pause() {
    if (!isPaused()) {
      pauseNanos = Math.clamp(2 * pauseNanos, FIRST_PAUSE_NANOS, LONGEST_PAUSE_NANOS);
      pausedUntil = System.nanoTime() + pauseNanos;
    }
  }

  /** Returns whether its adapter's last answer to a datagram was that it had no receive. */
  boolean isFull() {
    return pauseNanos > 0;
  }

  boolean isPaused() {
    return isFull() && System.nanoTime() - pausedUntil < 0;
  }

  void succeeded(Request request) {
    unresponsive = false;
    pauseNanos = request.isSend() ? 0 : pauseNanos;
  }
}
