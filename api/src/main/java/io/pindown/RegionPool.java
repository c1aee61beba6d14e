package io.pindown;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Optional;

/**
 * Buffers that are already registered, cut from a few large registrations of the pool's own memory.
 * Closing a buffer returns it to the pool, once its transfers are done. Whoever created the pool
 * closes it, which revokes and frees every buffer. Any thread may use a pool, and may close a
 * buffer that another thread allocated.
 *
 * <p>Do not use a buffer's segment after closing the buffer: the bytes may belong to another buffer
 * by then.
 */
public interface RegionPool extends AutoCloseable {
  /**
   * Returns a buffer of exactly this length, which the caller closes. It is zeroed if a peer can
   * read it, or with {@link PoolOptions#zeroed()}. If the pool has no room and cannot grow, the
   * call waits up to {@link PoolOptions#maxWait()} for a buffer to be closed, and then throws.
   *
   * @throws PindownException with {@code POOL_EXHAUSTED} or the limit that stopped the pool's
   *     growth, or with {@code TOO_LARGE} if the length is above the pool's or the device's maximum
   */
  Region allocate(long length);

  /**
   * Allocates as {@link #allocate(long)} does, but waits for this time instead of the pool's. With
   * {@link Duration#ZERO} it is {@link #tryAllocate} with an exception that says why there is no
   * room.
   */
  Region allocate(long length, Duration maxWait);

  /**
   * Allocates without waiting for a buffer to be closed. The result is empty if the pool has no
   * room and cannot grow. A length that can never be served throws, as in {@link #allocate(long)}.
   */
  Optional<Region> tryAllocate(long length);

  /**
   * Returns a shared arena that allocates zeroed segments from this pool. The caller closes it,
   * which returns them. Closing the pool closes it too, and reports its segments as never closed.
   */
  Arena newArena();

  /**
   * Returns the keys of a segment inside one open buffer, or inside one allocation of an arena of
   * this pool. The result is a view that need not be closed. Its remote key opens just the segment,
   * and dies with the buffer. Views of the same bytes share one key. Closing them all ends it
   * sooner, so close the views of a long-lived buffer whose keys you take.
   */
  Region regionOf(MemorySegment segment);

  /**
   * Keeps an open buffer's memory mapped until the buffer is closed, even if the pool, its domain
   * or its device is closed first. Call it before giving the buffer's address to code that reads or
   * writes by raw address, which would otherwise crash the JVM. The keys and segments still die
   * with the pool, and a buffer that is never closed is then never freed.
   *
   * @throws PindownException if the buffer is closed or is not from this pool
   */
  void keepMapped(Region buffer);

  /** Gives the memory that no buffer uses back to the system now. */
  void trim();

  /** Returns a snapshot of the counters. */
  PoolStats stats();

  @Override
  void close();
}
