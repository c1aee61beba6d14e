package io.pindown;

import io.pindown.PindownException.Reason;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/**
 * Keeps registrations after their regions are closed, so that using the same memory again is fast.
 * Any number of threads may use it at once.
 *
 * <p>A cached key never leads to memory that has been freed. An entry serves only segments of the
 * arena that it was made for, is revoked when that arena closes, and does not keep an automatic
 * arena alive. Pindown cannot tell when other memory is freed: raw addresses, the global arena, and
 * direct buffers that no arena owns. Its registrations are shared only while a region is open on
 * them, unless you {@linkplain #manage(MemorySegment) manage} that memory.
 *
 * <p>Closing the cache revokes its idle entries. Regions that are open work until they are closed.
 */
public interface RegionCache extends AutoCloseable {
  /**
   * Returns a region over exactly this segment, which the caller closes. It registers only if no
   * entry of the same arena and rights contains the segment. A hit makes no system call, and as a
   * rule takes no lock.
   *
   * <p>If the segment is part of a {@link RegionPool}'s buffer, the region keeps that buffer from
   * being reused until the region is closed and its transfers have ended.
   */
  Region acquire(MemorySegment segment, Access access);

  /**
   * Returns a region over {@code length} bytes at {@code offset} in the segment, which the caller
   * closes. It is {@code acquire(segment.asSlice(offset, length), access)} without making the
   * slice. A miss registers only these bytes.
   *
   * @throws PindownException with {@link Reason#OUT_OF_BOUNDS} if the bytes are not in the segment
   */
  Region acquire(MemorySegment segment, long offset, long length, Access access);

  /** Acquires a direct buffer from its position to its limit. */
  default Region acquire(ByteBuffer buffer, Access access) {
    return acquire(MemorySegment.ofBuffer(buffer), access);
  }

  /**
   * Drops every entry that overlaps the segment, and returns once the idle ones are revoked.
   * Regions that are open keep working. An entry that another thread is acquiring at that moment is
   * not idle.
   *
   * @throws PindownException for a raw address that has not been given a size
   */
  void invalidate(MemorySegment segment);

  /** Drops every entry, as {@link #invalidate} does. */
  void flush();

  /**
   * Lets the cache keep idle entries for memory whose lifetime Pindown cannot see. In return you
   * promise that the memory stays mapped to the same pages until you close the result. The entries
   * serve every raw segment and direct buffer over those addresses, and the result keeps the given
   * segment reachable.
   */
  Managed manage(MemorySegment segment);

  /** Manages a direct buffer from its position to its limit. */
  default Managed manage(ByteBuffer buffer) {
    return manage(MemorySegment.ofBuffer(buffer));
  }

  /** Returns a snapshot of the counters. */
  CacheStats stats();

  @Override
  void close();

  /**
   * The promise that a range of memory stays mapped. Close it before you free or remap the memory.
   */
  interface Managed extends AutoCloseable {
    /** Ends the promise, and invalidates the range. */
    @Override
    void close();
  }
}
