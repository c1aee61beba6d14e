package io.pindown.core.internal.cache;

import org.jspecify.annotations.Nullable;

/**
 * A queue that is linked through its entries, and so allocates nothing. An entry is in at most one.
 */
final class EntryList {
  private @Nullable Entry first;
  private @Nullable Entry last;
  private int size;

  @Nullable Entry first() {
    return first;
  }

  int size() {
    return size;
  }

  void addLast(Entry entry) {
    entry.previous = last;
    if (last == null) {
      first = entry;
    } else {
      last.next = entry;
    }
    last = entry;
    size++;
  }

  void remove(Entry entry) {
    if (entry.previous == null) {
      first = entry.next;
    } else {
      entry.previous.next = entry.next;
    }
    if (entry.next == null) {
      last = entry.previous;
    } else {
      entry.next.previous = entry.previous;
    }
    entry.previous = null;
    entry.next = null;
    size--;
  }
}
