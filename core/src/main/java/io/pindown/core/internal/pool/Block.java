package io.pindown.core.internal.pool;

/**
 * A piece of a slab. It is either held, by handles and transfers, or waits on its shelf to be
 * handed out again. The shelf's lock guards every change.
 */
@SuppressWarnings("unused")
final class Block {
  final Slab slab;
  final long address;
  final long size;
  final Shelf shelf;

  // The collector packs the blocks of different threads side by side. HotSpot keeps longs in this
  // order, so the padding gives the two that change a cache line of their own.
  private long before1, before2, before3, before4, before5, before6;

  /** The open handles; 0 while nobody has the block. */
  long holders = 1;

  /** How often the block was handed back, by which a view tells its own buffer from a later one. */
  long generation;

  private long after1, after2, after3, after4, after5, after6;

  Block(Slab slab, long address, long size, Shelf shelf) {
    this.slab = slab;
    this.address = address;
    this.size = size;
    this.shelf = shelf;
  }

  /** Gives up one hold. */
  void release() {
    boolean unshelved;
    shelf.lock();
    try {
      unshelved = shelf.release(this);
    } finally {
      shelf.unlock();
    }
    if (unshelved) {
      shelf.dissolve(this);
    }
  }
}
