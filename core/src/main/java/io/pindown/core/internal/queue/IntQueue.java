package io.pindown.core.internal.queue;

/** A first-in, first-out queue of numbers. Room is made beforehand, so that adding cannot fail. */
final class IntQueue {
  private int[] items = new int[2];
  private int head;
  private int tail;

  void reserve(int capacity) {
    if (capacity > items.length) {
      int[] larger = new int[Integer.highestOneBit(capacity - 1) * 2];
      for (int position = head; position != tail; position++) {
        larger[position & (larger.length - 1)] = items[position & (items.length - 1)];
      }
      items = larger;
    }
  }

  boolean isEmpty() {
    return head == tail;
  }

  void add(int item) {
    items[tail++ & (items.length - 1)] = item;
  }

  int peek() {
    return items[head & (items.length - 1)];
  }

  int remove() {
    return items[head++ & (items.length - 1)];
  }
}
