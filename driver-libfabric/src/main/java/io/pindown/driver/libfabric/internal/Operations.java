package io.pindown.driver.libfabric.internal;

import org.jspecify.annotations.Nullable;

/** A list of operations that is linked through them, so that it allocates nothing. */
final class Operations {
  private @Nullable Operation first;
  private @Nullable Operation last;
  private int size;

  int size() {
    return size;
  }

  @Nullable Operation first() {
    return first;
  }

  void addLast(Operation operation) {
    operation.next = null;
    if (last == null) {
      first = operation;
    } else {
      last.next = operation;
    }
    last = operation;
    size++;
  }

  void addFirst(Operation operation) {
    operation.next = first;
    first = operation;
    if (last == null) {
      last = operation;
    }
    size++;
  }

  /** Moves all of another list to the front of this one, in their order. */
  void moveToFront(Operations other) {
    if (other.last != null) {
      other.last.next = first;
      first = other.first;
      if (last == null) {
        last = other.last;
      }
      size += other.size;
      other.clear();
    }
  }

  @Nullable Operation poll() {
    Operation taken = first;
    if (taken != null) {
      first = taken.next;
      if (first == null) {
        last = null;
      }
      size--;
    }
    return taken;
  }

  void clear() {
    first = null;
    last = null;
    size = 0;
  }
}
