package io.pindown.core.management;

/** The figures of {@link io.pindown.PoolStats}. */
public interface PoolMXBean {
  /** Returns the bytes that the pool has registered. */
  long getRegisteredBytes();

  /** Returns the bytes in buffers that are handed out. */
  long getUsedBytes();

  /** Returns the number of those buffers. */
  long getBuffers();
}
