package io.pindown.driver.tcp.internal.rdmap;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The user's memory of one transfer, and a position in it that moves forward. */
public sealed class Buffers permits Operation {
  /** The most buffers of one transfer. */
  public static final int MAX = 4;

  /** The bytes of all buffers together, and how many of them have been moved. */
  long length;

  long position;

  /** Whether there has been a {@link #view}, which the lower layer keeps until it has drained. */
  boolean viewed;

  private final Key[] keys = new Key[MAX];
  private final long[] offsets = new long[MAX];
  private final long[] ends = new long[MAX];
  private int count;
  private int index;
  private @Nullable Key guard;

  Buffers() {}

  final void clear() {
    length = 0;
    count = 0;
    guard = null;
    viewed = false;
    rewind();
  }

  final void rewind() {
    position = 0;
    index = 0;
  }

  /** Appends a buffer of our own work, which the core keeps alive. */
  final void add(Key key, long offset, long bytes) {
    keys[count] = key;
    offsets[count] = offset - length;
    length += bytes;
    ends[count++] = length;
  }

  /** Becomes the bytes that a peer has named, whose key may be revoked at any time. */
  final void setForPeer(Key key, long offset, long bytes) {
    clear();
    add(key, offset, bytes);
    guard = key;
  }

  final long remaining() {
    return length - position;
  }

  /** Returns the key to acquire around each use of a {@link #view}, if there is one. */
  public final @Nullable Key guard() {
    return guard;
  }

  /** Returns the next bytes that lie together, at most so many, for a socket to move. */
  public final ByteBuffer view(int most) {
    viewed = true;
    return keys[index].view(offset(), together(most));
  }

  public final void skip(int bytes) {
    position += bytes;
    if (position == ends[index] && index + 1 < count) {
      index++;
    }
  }

  /** Copies the next bytes out. It throws if their key or their pages are gone. */
  public final void copyTo(MemorySegment to, long at, int bytes) {
    copy(to, at, bytes, false);
  }

  final void copyFrom(MemorySegment from, long at, int bytes) {
    copy(from, at, bytes, true);
  }

  private void copy(MemorySegment other, long at, int bytes, boolean write) {
    acquire();
    try {
      for (int done = 0; done < bytes; ) {
        int piece = together(bytes - done);
        if (guard != null || !keys[index].inArena) {
          requireAccessible(piece, write);
        }
        if (write) {
          keys[index].write(offset(), other, at + done, piece);
        } else {
          keys[index].read(offset(), other, at + done, piece);
        }
        skip(piece);
        done += piece;
      }
    } finally {
      release();
    }
  }

  final void acquire() {
    if (guard != null && !guard.acquire()) {
      throw new Violation(Fault.UNKNOWN_KEY);
    }
  }

  final void release() {
    if (guard != null) {
      guard.release();
    }
  }

  /** Checks the pages of the next bytes that lie together. */
  final void requireAccessible(int most, boolean write) {
    if (!keys[index].isAccessible(offset(), together(most), write)) {
      throw new Violation(
          Fault.BAD_PAGE, guard == null && this instanceof Operation own ? own : null);
    }
  }

  private long offset() {
    return offsets[index] + position;
  }

  private int together(int most) {
    return (int) Math.min(most, ends[index] - position);
  }
}
