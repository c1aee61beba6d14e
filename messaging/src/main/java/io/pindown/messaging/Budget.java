package io.pindown.messaging;

import java.util.LinkedHashSet;

/**
 * Bounds the memory of large messages, for each session and for all together; on the loop only. A
 * session may take one more message while both are below their limit, so a message of any allowed
 * length gets its turn.
 */
final class Budget {
  /** Enough to keep a link busy, and little enough that few sessions cannot take all. */
  static final long PER_SESSION = 4 << 20;

  private final Loop loop;
  private final long limit;
  private final LinkedHashSet<Share> waiting = new LinkedHashSet<>();
  private long used;

  Budget(Loop loop, long limit) {
    this.loop = loop;
    this.limit = limit;
  }

  /** What one session holds. */
  final class Share {
    private final Runnable retry;
    private long held;

    private Share(Runnable retry) {
      this.retry = retry;
    }

    /** Returns whether the session may take more. If not, it is told to retry when that changes. */
    boolean hasRoom() {
      if (held < PER_SESSION && used >= limit) {
        waiting.add(this);
      }
      return held < PER_SESSION && used < limit;
    }

    /** Returns whether bytes that could not wait for room stay within the hard limits. */
    boolean canExceedBy(long bytes, long maxMessage) {
      return held + bytes <= PER_SESSION + 4 * maxMessage && used + bytes <= 2 * limit + maxMessage;
    }

    void take(long bytes) {
      held += bytes;
      used += bytes;
    }

    void giveBack(long bytes) {
      take(-bytes);
      waiting.add(this);
      loop.execute(Budget.this::serveWaiting);
    }
  }

  Share newShare(Runnable retry) {
    return new Share(retry);
  }

  private void serveWaiting() {
    while (used < limit && !waiting.isEmpty()) {
      waiting.removeFirst().retry.run();
    }
  }
}
