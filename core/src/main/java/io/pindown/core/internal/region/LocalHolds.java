package io.pindown.core.internal.region;

/**
 * The holds that one queue counts on a busy region under its own lock, which saves each operation
 * two atomic instructions. Nothing is freed while a handle is open, so {@link References} needs to
 * know of them only when the last one closes.
 */
public abstract class LocalHolds {
  /** Stands for the queue. */
  public final Object owner;

  /** Holds less releases. It is negative if earlier holds, which were not local, have ended. */
  public int count;

  protected LocalHolds(Object owner) {
    this.owner = owner;
  }

  /** Takes the queue's lock, and calls {@link References#endLocalHolds}. It allocates nothing. */
  protected abstract void merge();
}
