package io.pindown.core.internal.cache;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/**
 * Where threads note which entries of a cache they hold, in the manner of hazard pointers. Threads
 * are spread over stripes, and each stripe has a few cells on cache lines of its own. A hit writes
 * its slot's id into a cell, so it writes nothing that threads of other stripes read.
 *
 * <p>The cells are a bare array, which saves each hit a load. A cell is named by its index. The
 * element after it counts the cell's hits, and only the cell's holder writes that.
 */
final class HoldCells {
  /**
   * Twice the processors, so that threads with near ids seldom share a stripe. It is a power of
   * two, at most 32.
   */
  private static final int STRIPES =
      Math.min(32, Integer.highestOneBit(4 * Runtime.getRuntime().availableProcessors() - 1));

  private static final int CELLS_PER_STRIPE = 8;
  private static final int LONGS_PER_LINE = 8;

  /** A line of padding, and then the cells with their counts. */
  private static final int STRIPE_LENGTH = LONGS_PER_LINE + 2 * CELLS_PER_STRIPE;

  private static final long FREE = 0;
  private static final VarHandle ELEMENT = MethodHandles.arrayElementVarHandle(long[].class);

  private HoldCells() {}

  static long[] create() {
    return new long[STRIPES * STRIPE_LENGTH + LONGS_PER_LINE];
  }

  /** Returns the one cell that this thread may use for a slot. It is never 0 or below. */
  static int cellFor(long id) {
    return cellOf((int) Thread.currentThread().threadId() & (STRIPES - 1), id);
  }

  private static int cellOf(int stripe, long id) {
    return stripe * STRIPE_LENGTH + LONGS_PER_LINE + 2 * ((int) id & (CELLS_PER_STRIPE - 1));
  }

  /** Writes an id, which is not 0, into a cell if that is free. */
  static boolean tryTake(long[] cells, int cell, long id) {
    return (long) ELEMENT.compareAndExchange(cells, cell, FREE, id) == FREE;
  }

  /** Frees a cell. Any thread may do so. */
  static void free(long[] cells, int cell) {
    var _ = (long) ELEMENT.getAndSet(cells, cell, FREE);
  }

  static boolean contains(long[] cells, long id) {
    for (int stripe = 0; stripe < STRIPES; stripe++) {
      if ((long) ELEMENT.getVolatile(cells, cellOf(stripe, id)) == id) {
        return true;
      }
    }
    return false;
  }

  /** Counts a hit whose caller has this cell. */
  static void countHit(long[] cells, int cell) {
    cells[cell + 1]++;
  }

  static long hits(long[] cells) {
    long hits = 0;
    for (int stripe = 0; stripe < STRIPES; stripe++) {
      for (int cell = 0; cell < CELLS_PER_STRIPE; cell++) {
        hits += (long) ELEMENT.getVolatile(cells, cellOf(stripe, cell) + 1);
      }
    }
    return hits;
  }
}
