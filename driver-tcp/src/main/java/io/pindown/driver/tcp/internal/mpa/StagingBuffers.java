package io.pindown.driver.tcp.internal.mpa;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.concurrent.ArrayBlockingQueue;

/**
 * Lends staging buffers to the connections of one queue. A connection keeps one only while it holds
 * part of a frame, and a queue only while it is busy, so idle ones have none.
 */
public final class StagingBuffers {
  /** Room for two of the longest frames. */
  private static final int BYTES = 132 << 10;

  private static final int KEPT_BY_QUEUE = 2;
  private static final ArrayBlockingQueue<Staging> KEPT_BY_PROCESS = new ArrayBlockingQueue<>(64);

  private final ArrayDeque<Staging> kept = new ArrayDeque<>(KEPT_BY_QUEUE);

  /** Two views of the same memory. */
  record Staging(ByteBuffer buffer, MemorySegment segment) {}

  Staging take() {
    Staging staging = kept.isEmpty() ? KEPT_BY_PROCESS.poll() : kept.removeLast();
    if (staging == null) {
      ByteBuffer buffer = ByteBuffer.allocateDirect(BYTES);
      return new Staging(buffer, MemorySegment.ofBuffer(buffer));
    }
    staging.buffer.clear();
    return staging;
  }

  void giveBack(Staging staging) {
    if (kept.size() < KEPT_BY_QUEUE) {
      kept.add(staging);
    } else {
      var _ = KEPT_BY_PROCESS.offer(staging);
    }
  }

  /** Passes the spare buffers on to other queues. */
  public void release() {
    while (!kept.isEmpty()) {
      var _ = KEPT_BY_PROCESS.offer(kept.remove());
    }
  }
}
