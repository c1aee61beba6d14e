package io.pindown.core.internal.cache;

import java.util.Objects;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * Slots that were allocated together, and their cached entries.
 *
 * <p>With many entries, most of a hit's time goes to the processor's cache and TLB misses, so slots
 * must lie close together. A copying collector puts an object next to what it refers to, which
 * would spread the slots among their entries. So a slot and its entry find each other only through
 * these two arrays, for as long as the entry is cached.
 */
final class SlotBlock {
  static final int MAX_SIZE = 64;

  private final AtomicReferenceArray<@Nullable Slot> slots;
  private final AtomicReferenceArray<@Nullable Entry> entries;

  /** Guarded by the index's monitor. */
  private int taken;

  /** Takes a positive number that no other block of the cache has. */
  SlotBlock(long serial, int size) {
    slots = new AtomicReferenceArray<>(size);
    entries = new AtomicReferenceArray<>(size);
    for (int index = 0; index < size; index++) {
      slots.set(index, new Slot(serial * MAX_SIZE + index));
    }
  }

  boolean isFull() {
    return taken == slots.length();
  }

  /** Returns the slot that the next {@link #add} takes. */
  Slot nextSlot() {
    return Objects.requireNonNull(slots.get(taken));
  }

  void add(Entry entry) {
    entries.set(taken++, entry);
  }

  /**
   * Forgets an entry and its slot, so that the other slots do not keep them from being collected.
   */
  void remove(int index) {
    entries.set(index, null);
    slots.set(index, null);
  }

  @Nullable Slot slot(int index) {
    return slots.get(index);
  }

  @Nullable Entry entry(int index) {
    return entries.get(index);
  }
}
