package io.pindown.driver.tcp.internal.rdmap;

import io.pindown.Access;
import io.pindown.ffi.internal.os.PageAccess;
import io.pindown.ffi.internal.os.RawMemory;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.concurrent.locks.LockSupport;

/**
 * The bytes and rights behind a key. For memory that the CPU cannot reach, a subclass overrides
 * {@link #isAccessible}, {@link #read} and {@link #write}, and grants no atomic operations.
 *
 * <p>A peer's access counts as a use only during one copy or one call on a non-blocking socket, so
 * {@link #revoke} never waits for a peer.
 */
public class Key {
  private static final MemorySegment ALL = RawMemory.view(0, Long.MAX_VALUE);
  private static final VarHandle WORD = ValueLayout.JAVA_LONG.varHandle();
  private static final AtomicIntegerFieldUpdater<Key> USES =
      AtomicIntegerFieldUpdater.newUpdater(Key.class, "uses");

  /** The address by which peers know the first byte. */
  public final long remoteAddress;

  final long localAddress;
  final Access access;
  private final long hostAddress;
  private final long length;

  /** Whether our own work may touch the pages unchecked. Set it before the key is first used. */
  public boolean inArena;

  private volatile int uses;
  private volatile boolean revoked;

  /** Takes the first byte's address for the CPU, in our own work, and for peers. */
  public Key(long hostAddress, long localAddress, long remoteAddress, long length, Access access) {
    this.hostAddress = hostAddress;
    this.localAddress = localAddress;
    this.remoteAddress = remoteAddress;
    this.length = length;
    this.access = access;
  }

  /** Ends the access of peers. No byte moves for them once this returns. It may be repeated. */
  public void revoke() {
    invalidate();
  }

  /** Ends the access of peers for a peer's send, and leaves the key to its owner for local work. */
  final void invalidate() {
    revoked = true;
    while (uses != 0) {
      LockSupport.parkNanos(1000);
    }
  }

  /** Returns whether a peer's access may touch the memory, until {@link #release}. */
  public final boolean acquire() {
    if (revoked) {
      return false;
    }
    USES.incrementAndGet(this);
    if (revoked) {
      release();
      return false;
    }
    return true;
  }

  public final void release() {
    USES.decrementAndGet(this);
  }

  public final boolean isRevoked() {
    return revoked;
  }

  /** Takes any offset, and a count that is not negative. */
  final boolean contains(long offset, long count) {
    return count <= length && Long.compareUnsigned(offset, length - count) <= 0;
  }

  /** Returns whether the pages are still there, since nothing may have pinned them. */
  protected boolean isAccessible(long offset, long count, boolean write) {
    return PageAccess.allows(hostAddress + offset, count, write);
  }

  protected void read(long offset, MemorySegment to, long at, int count) {
    MemorySegment.copy(ALL, hostAddress + offset, to, at, count);
  }

  protected void write(long offset, MemorySegment from, long at, int count) {
    MemorySegment.copy(from, at, ALL, hostAddress + offset, count);
  }

  final ByteBuffer view(long offset, int count) {
    return ALL.asSlice(hostAddress + offset, count).asByteBuffer();
  }

  final boolean isAligned(long offset) {
    return (hostAddress + offset) % Long.BYTES == 0;
  }

  final long word(long offset) {
    return (long) WORD.getVolatile(ALL, hostAddress + offset);
  }

  final boolean replaceWord(long offset, long expected, long value) {
    return WORD.compareAndSet(ALL, hostAddress + offset, expected, value);
  }
}
