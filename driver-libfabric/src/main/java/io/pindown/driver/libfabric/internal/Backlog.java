package io.pindown.driver.libfabric.internal;

import io.pindown.ffi.internal.fabric.Heap;
import java.lang.foreign.MemorySegment;

/** Copies of the peer's requests that have not been served, with their inline data, in order. */
final class Backlog implements AutoCloseable {
  private MemorySegment frames = Heap.allocate(4096);
  private long start;
  private long end;
  private int count;

  boolean isEmpty() {
    return count == 0;
  }

  /** Returns the memory in which the oldest request lies, at {@link #start()}. */
  MemorySegment frames() {
    return frames;
  }

  long start() {
    return start;
  }

  void add(MemorySegment message, long position, int bytes) {
    // One more than the peer may have: on EFA its next request can come before we hear that our
    // last answer has left.
    Wire.require(count <= Wire.MAX_REQUESTS, "too many requests");
    if (end + bytes > frames.byteSize()) {
      makeRoom(bytes);
    }
    MemorySegment.copy(message, position, frames, end, bytes);
    end += bytes;
    count++;
  }

  /** Drops the oldest request, which has this many bytes. */
  void remove(int bytes) {
    start += bytes;
    if (--count == 0) {
      clear();
    }
  }

  void clear() {
    start = 0;
    end = 0;
    count = 0;
  }

  private void makeRoom(int bytes) {
    long used = end - start;
    long wanted = 2 * (used + bytes);
    MemorySegment old = frames;
    if (wanted > old.byteSize()) {
      frames = Heap.allocate(wanted);
    }
    MemorySegment.copy(old, start, frames, 0, used);
    if (wanted > old.byteSize()) {
      Heap.free(old);
    }
    start = 0;
    end = used;
  }

  @Override
  public void close() {
    Heap.free(frames);
  }
}
