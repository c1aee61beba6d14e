package io.pindown.core.internal.queue;

import java.util.Arrays;

/** Connection numbers, first in and first out, each at most once. Adding needs no memory. */
final class ConnectionList {
  static final int NONE = -1;

  /** The entry of the last number. */
  private static final int END = NONE + 2;

  /** For each number, 0 if it is not listed, and otherwise the next number plus 2. */
  private int[] next = new int[2];

  private int first = NONE;
  private int last;

  /** Makes room for the numbers below this one. */
  void reserve(int capacity) {
    next = Arrays.copyOf(next, capacity);
  }

  boolean isEmpty() {
    return first == NONE;
  }

  void add(int number) {
    if (next[number] == 0) {
      next[number] = END;
      if (first == NONE) {
        first = number;
      } else {
        next[last] = number + 2;
      }
      last = number;
    }
  }

  int peek() {
    return first;
  }

  int remove() {
    int number = first;
    first = next[number] - 2;
    next[number] = 0;
    return number;
  }
}
