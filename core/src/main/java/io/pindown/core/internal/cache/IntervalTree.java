package io.pindown.core.internal.cache;

import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/**
 * A set of address ranges that may overlap. It is a treap whose nodes are the ranges themselves, so
 * adding and removing allocate nothing.
 *
 * <p>One thread at a time changes it. Others may search it meanwhile, and then can miss a range
 * that is there or find one that has just left. Such a search still ends, because every link that
 * is ever written leads to a node of lower priority.
 */
final class IntervalTree<T extends IntervalTree.Node<T>> {
  /** The addresses from {@code start} to before {@code end}. The other fields are the tree's. */
  abstract static class Node<T extends Node<T>> {
    final long start;
    final long end;
    final long priority = ThreadLocalRandom.current().nextLong();
    @Nullable T left;
    @Nullable T right;

    /** The highest end in this subtree. */
    long maxEnd;

    Node(long start, long end) {
      this.start = start;
      this.end = end;
    }

    final boolean contains(long from, long to) {
      return start <= from && to <= end;
    }

    final long length() {
      return end - start;
    }

    final boolean precedes(T other) {
      return start != other.start ? start < other.start : priority < other.priority;
    }
  }

  private volatile @Nullable T root;

  void add(T added) {
    T before = root;
    root = insert(before, added);
  }

  /** Removes a range, if it is in the tree. */
  void remove(T removed) {
    T before = root;
    root = remove(before, removed);
    removed.left = null;
    removed.right = null;
  }

  /** Returns a range that contains the given one and passes the test, without allocating. */
  <A> @Nullable T containing(long start, long end, A argument, BiPredicate<T, A> test) {
    return containing(root, start, end, argument, test);
  }

  /** Adds the ranges that overlap the given one to a list. No other thread may change the tree. */
  void collectOverlapping(long start, long end, List<T> found) {
    collectOverlapping(root, start, end, found);
  }

  private <A> @Nullable T containing(
      @Nullable T from, long start, long end, A argument, BiPredicate<T, A> test) {
    T node = from;
    while (node != null && node.maxEnd >= end) {
      if (node.start > start) {
        node = node.left;
        continue;
      }
      if (end <= node.end && test.test(node, argument)) {
        return node;
      }
      T found = containing(node.left, start, end, argument, test);
      if (found != null) {
        return found;
      }
      node = node.right;
    }
    return null;
  }

  private void collectOverlapping(@Nullable T from, long start, long end, List<T> found) {
    for (T node = from; node != null && node.maxEnd > start; node = node.right) {
      collectOverlapping(node.left, start, end, found);
      if (node.start >= end) {
        return;
      }
      if (node.end > start) {
        found.add(node);
      }
    }
  }

  private T insert(@Nullable T node, T added) {
    if (node == null || added.priority > node.priority) {
      split(node, added);
      return updated(added);
    }
    if (added.precedes(node)) {
      node.left = insert(node.left, added);
    } else {
      node.right = insert(node.right, added);
    }
    return updated(node);
  }

  /** Divides a subtree into the two children of a new parent. */
  private void split(@Nullable T node, T parent) {
    if (node == null) {
      return;
    }
    if (node.precedes(parent)) {
      split(node.right, parent);
      node.right = parent.left;
      parent.left = updated(node);
    } else {
      split(node.left, parent);
      node.left = parent.right;
      parent.right = updated(node);
    }
  }

  @SuppressWarnings("ReferenceEquality") // two nodes may have the same range
  private @Nullable T remove(@Nullable T node, T removed) {
    if (node == null) {
      return null;
    }
    if (node == removed) {
      return join(node.left, node.right);
    }
    if (removed.precedes(node)) {
      node.left = remove(node.left, removed);
    } else {
      node.right = remove(node.right, removed);
    }
    return updated(node);
  }

  private @Nullable T join(@Nullable T left, @Nullable T right) {
    if (left == null || right == null) {
      return left == null ? right : left;
    }
    if (left.priority > right.priority) {
      left.right = join(left.right, right);
      return updated(left);
    }
    right.left = join(left, right.left);
    return updated(right);
  }

  private T updated(T node) {
    long leftEnd = node.left == null ? 0 : node.left.maxEnd;
    long rightEnd = node.right == null ? 0 : node.right.maxEnd;
    node.maxEnd = Math.max(node.end, Math.max(leftEnd, rightEnd));
    return node;
  }
}
