package io.pindown.core.internal.pool;

import io.pindown.Region;
import io.pindown.ffi.internal.os.RawMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * The pool as a shared arena. Its segments have its own scope, not their slab's, so the pool must
 * close it before it frees a slab.
 */
final class PoolArena implements Arena {
  private final SlabPool pool;
  private final Set<PoolArena> openArenas;
  private final Arena lifetime = Arena.ofShared();
  private final List<Region> buffers = new ArrayList<>();

  PoolArena(SlabPool pool, Set<PoolArena> openArenas) {
    this.pool = pool;
    this.openArenas = openArenas;
  }

  @Override
  public MemorySegment allocate(long byteSize, long byteAlignment) {
    if (byteSize < 0 || byteAlignment <= 0 || Long.bitCount(byteAlignment) != 1) {
      throw new IllegalArgumentException(
          "Cannot allocate %d bytes aligned to %d: the size must not be negative, and the alignment must be a power of two."
              .formatted(byteSize, byteAlignment));
    }
    checkOpen();
    boolean zeroed = pool.zeroed;
    Region buffer = pool.allocate(lengthFor(Math.max(byteSize, 1), byteAlignment));
    try {
      long address = SizeClasses.roundUp(buffer.segment().address(), byteAlignment);
      MemorySegment segment = RawMemory.view(address, byteSize, lifetime);
      if (!zeroed) {
        segment.fill((byte) 0);
      }
      synchronized (this) {
        checkOpen();
        buffers.add(buffer);
      }
      return segment;
    } catch (Throwable e) {
      buffer.close();
      throw e;
    }
  }

  @Override
  public MemorySegment.Scope scope() {
    return lifetime.scope();
  }

  /**
   * As for any shared arena, this throws while a native call or a channel is using a segment. It is
   * synchronized, since the scope reads as dead before other threads have left its segments, and
   * before its keys are dead.
   */
  @Override
  public synchronized void close() {
    try {
      if (scope().isAlive()) {
        lifetime.close();
      }
    } finally {
      // Also if a user's cleanup action threw, as the JDK's arenas then still free their memory.
      if (!scope().isAlive()) {
        while (!buffers.isEmpty()) {
          buffers.removeLast().close();
        }
        openArenas.remove(this);
      }
    }
  }

  private void checkOpen() {
    if (!scope().isAlive()) {
      throw new IllegalStateException("The arena, or its pool, is closed.");
    }
  }

  /** Returns a length whose block holds this many bytes at this alignment. */
  private static long lengthFor(long size, long alignment) {
    if (alignment <= SizeClasses.LINE || size > Long.MAX_VALUE - alignment) {
      return size;
    }
    // The size class of a multiple of the alignment is also a multiple, and is aligned so.
    return alignment <= SizeClasses.PAGE
        ? SizeClasses.roundUp(size, alignment)
        : size + alignment - SizeClasses.LINE;
  }
}
