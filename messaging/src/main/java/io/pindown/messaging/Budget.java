package io.pindown.messaging;

import java.util.LinkedHashSet;
import java.util.concurrent.TimeUnit;

/**
 * Bounds the memory of large messages, for each session and for all together; on the loop only. A
 * session may take one more message while both are below their limit, so a message of any allowed
 * length gets its turn.
 */
final class Budget {
  /** Enough to keep a link busy, and little enough that few sessions cannot take all. */
  static final long PER_SESSION = 4 << 20;

  private final Loop loop;
  private final MessengerOptions limits;
  private final LinkedHashSet<Share> waiting = new LinkedHashSet<>();
  private long used;
  private long lastMoved = System.nanoTime();

  Budget(Loop loop, MessengerOptions limits) {
    this.loop = loop;
    this.limits = limits;
  }

  /** What one session holds. */
  final class Share {
    private final Runnable retry;
    private long held;
    private boolean inSecondHalf;

    Share(Runnable retry) {
      this.retry = retry;
    }

    /** Returns whether the session may take more. If not, it is told to retry when that changes. */
    boolean hasRoom() {
      if (held < PER_SESSION && isFull()) {
        waiting.add(this);
      }
      return held < PER_SESSION && !isFull();
    }

    /** Returns whether bytes that could not wait for room stay within the hard limits. */
    boolean canExceedBy(long bytes) {
      long longest = limits.maxMessageBytes();
      return held + bytes <= PER_SESSION + 4 * longest
          && used + bytes <= 2 * limits.maxBytes() + longest;
    }

    void take(long bytes) {
      held += bytes;
      used += bytes;
      inSecondHalf = used > limits.maxBytes() / 2;
    }

    void giveBack(long bytes) {
      held -= bytes;
      used -= bytes;
      loop.execute(() -> {
        while (!isFull() && !waiting.isEmpty()) {
          waiting.removeFirst().retry.run();
        }
        retry.run();
      });
    }

    void stopWaiting() {
      waiting.remove(this);
    }

    /** Notes that the peer has let a message be read, or has taken one. */
    void moved() {
      lastMoved = System.nanoTime();
    }

    /**
     * Returns whether others wait for this memory while no peer at all moves any. The sessions in
     * the first half are exempt, so that some always finish on a network that is merely slow.
     */
    boolean holdsUpOthers() {
      long idle = System.nanoTime() - lastMoved;
      return held > 0
          && inSecondHalf
          && isFull()
          && waiting.size() > (waiting.contains(this) ? 1 : 0)
          && idle >= TimeUnit.NANOSECONDS.convert(limits.stallTime);
    }
  }

  private boolean isFull() {
    return used >= limits.maxBytes();
  }
}
