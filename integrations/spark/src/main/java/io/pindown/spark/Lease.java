package io.pindown.spark;

import java.util.ArrayList;
import java.util.List;

/**
 * What the owner holds so that the pieces of one answer stay readable. One thread fills it, and
 * later one thread closes it.
 */
final class Lease implements AutoCloseable {
  private final List<Runnable> releases = new ArrayList<>();

  void onClose(Runnable release) {
    releases.add(release);
  }

  @Override
  public void close() {
    releases.forEach(Runnable::run);
    releases.clear();
  }
}
