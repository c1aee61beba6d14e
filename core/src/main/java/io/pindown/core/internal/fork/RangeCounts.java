package io.pindown.core.internal.fork;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** A count for every address, zero at first, kept as runs. For one thread at a time. */
final class RangeCounts {
  /** The run from each address up to the next key. */
  private final TreeMap<Long, Run> runs = new TreeMap<>();

  /** Adds to the count of every address in the range, or of none if the heap runs out. */
  void add(Range range, long amount) {
    splitAt(range.start());
    splitAt(range.end());
    Run[] inside = runs.subMap(range.start(), range.end()).values().toArray(new Run[0]);
    for (Run run : inside) {
      run.count += amount;
    }
    try {
      joinAt(range.start());
      joinAt(range.end());
    } catch (VirtualMachineError _) {
      // The counts are right, and two equal runs side by side do no harm.
    }
  }

  /** Returns the parts of the range whose count is zero, in order. */
  List<Range> uncounted(Range range) {
    List<Range> parts = new ArrayList<>(2);
    long from = range.start();
    long count = countAt(from);
    for (Map.Entry<Long, Run> run : runs.subMap(from, false, range.end(), false).entrySet()) {
      if (count == 0) {
        parts.add(new Range(from, run.getKey()));
      }
      from = run.getKey();
      count = run.getValue().count;
    }
    if (count == 0) {
      parts.add(new Range(from, range.end()));
    }
    return parts;
  }

  long max(Range range) {
    long max = countAt(range.start());
    for (Run run : runs.subMap(range.start(), range.end()).values()) {
      max = Math.max(max, run.count);
    }
    return max;
  }

  boolean isEmpty() {
    return runs.isEmpty();
  }

  private long countAt(long address) {
    Map.Entry<Long, Run> run = runs.floorEntry(address);
    return run == null ? 0 : run.getValue().count;
  }

  private void splitAt(long address) {
    runs.putIfAbsent(address, new Run(countAt(address)));
  }

  private void joinAt(long address) {
    if (countAt(address - 1) == countAt(address)) {
      runs.remove(address);
    }
  }

  private static final class Run {
    long count;

    Run(long count) {
      this.count = count;
    }
  }
}
