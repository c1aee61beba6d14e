package io.pindown.ffi.internal.os;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Collections;
import java.util.SortedSet;
import java.util.TreeSet;

/**
 * The machine's NUMA nodes, and the placing of memory on one. The sets are read from /proc and /sys
 * at each call, with no native function. They are empty where the kernel does not tell.
 */
public final class Numa {
  // Literals, since generated constants are those of one architecture. A test checks them with gcc.
  static final long SYS_MBIND = "aarch64".equals(System.getProperty("os.arch")) ? 235 : 237;
  static final int MPOL_PREFERRED = 1;
  static final int MPOL_BIND = 2;

  private static final String NODES = "/sys/devices/system/node/";

  private Numa() {}

  /** Returns the nodes of the machine. */
  public static SortedSet<Integer> nodes() {
    return listIn(NODES + "online");
  }

  /** Returns the nodes that have a CPU on which this process may run. */
  public static SortedSet<Integer> cpuNodes() {
    SortedSet<Integer> cpus = listInStatus("Cpus_allowed_list");
    SortedSet<Integer> nodes = nodes();
    nodes.removeIf(node -> Collections.disjoint(cpus, listIn(NODES + "node" + node + "/cpulist")));
    return nodes;
  }

  /** Returns the nodes that have memory which this process may use. */
  public static SortedSet<Integer> memoryNodes() {
    SortedSet<Integer> allowed = listInStatus("Mems_allowed_list");
    // A kernel without cpusets has no such line, and allows every node.
    return allowed.isEmpty() ? listIn(NODES + "has_memory") : allowed;
  }

  /**
   * Has the pages of a range that is still untouched come from a node.
   *
   * @param strict whether they must not come from others when that node is full
   * @throws io.pindown.spi.ErrnoException if the kernel refuses
   */
  public static void place(long address, long length, int node, boolean strict) {
    int policy = strict ? MPOL_BIND : MPOL_PREFERRED;
    int words = node / Long.SIZE + 1;
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment mask = arena.allocate(JAVA_LONG, words);
      mask.setAtIndex(JAVA_LONG, words - 1, 1L << (node % Long.SIZE));
      // The kernel reads one bit fewer than it is told.
      long bits = (long) words * Long.SIZE + 1;
      Libc.check(
          "mbind", Libc.syscall(SYS_MBIND, address, length, policy, mask.address(), bits, 0));
    }
  }

  private static SortedSet<Integer> listIn(String path) {
    return parseList(Proc.text(path));
  }

  private static SortedSet<Integer> listInStatus(String field) {
    return parseList(Proc.field(Proc.lines("/proc/self/status"), field).orElse(""));
  }

  /** Parses the kernel's list format, such as {@code 0-3,8}. */
  static SortedSet<Integer> parseList(String text) {
    SortedSet<Integer> numbers = new TreeSet<>();
    for (String range : text.split(",", -1)) {
      if (!range.isBlank()) {
        String[] ends = range.strip().split("-", 2);
        int last = Integer.parseInt(ends[ends.length - 1]);
        for (int number = Integer.parseInt(ends[0]); number <= last; number++) {
          numbers.add(number);
        }
      }
    }
    return numbers;
  }
}
