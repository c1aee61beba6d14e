package io.pindown.core.internal.cache;

import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The slots of one cache, by number. It grows by whole chunks, because counters that other threads
 * are adding to cannot be moved. Any thread may look a number up; the index's monitor guards the
 * rest.
 */
final class SlotTable {
  /** The number of a slot that is never used, and so serves nothing. */
  static final int NO_SLOT = 0;

  /** A number is the index of a chunk above these bits, and of a slot in that chunk within them. */
  private static final int SLOT_BITS = 10;

  private static final int FIRST_CHUNK_BITS = 2;

  private final AtomicLong otherHits = new AtomicLong();
  private volatile SlotChunk[] chunks = {newPrivateChunk()};
  private int firstFree = NO_SLOT;

  SlotChunk chunkOf(int number) {
    // The page table is read with no lock, so a number may be seen before its chunk is.
    SlotChunk[] known = chunks;
    int index = number >>> SLOT_BITS;
    return index < known.length ? known[index] : awaitChunk(index);
  }

  private SlotChunk awaitChunk(int index) {
    while (index >= chunks.length) {
      Thread.onSpinWait();
    }
    return chunks[index];
  }

  static int slotOf(int number) {
    return number & ((1 << SLOT_BITS) - 1);
  }

  /** Returns the number of a free slot, which stays free until {@link #take()}. */
  int peek() {
    if (firstFree == NO_SLOT) {
      int index = chunks.length;
      int size = 1 << Math.min(SLOT_BITS, FIRST_CHUNK_BITS + index);
      SlotChunk chunk = new SlotChunk(size, SlotChunk.STRIPES, otherHits);
      SlotChunk[] grown = Arrays.copyOf(chunks, index + 1);
      grown[index] = chunk;
      chunks = grown;
      for (int slot = size - 1; slot >= 0; slot--) {
        free(index << SLOT_BITS | slot);
      }
    }
    return firstFree;
  }

  void take() {
    firstFree = chunkOf(firstFree).nextFree(slotOf(firstFree));
  }

  void free(int number) {
    chunkOf(number).free(slotOf(number), firstFree);
    firstFree = number;
  }

  /** Returns a chunk of one slot and one stripe, for an entry that is not cached. */
  SlotChunk newPrivateChunk() {
    return new SlotChunk(1, 1, otherHits);
  }

  long hits() {
    long hits = otherHits.get();
    for (SlotChunk chunk : chunks) {
      for (int slot = 0; slot < chunk.size(); slot++) {
        hits += chunk.hits(slot);
      }
    }
    return hits;
  }
}
