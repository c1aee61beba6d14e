package io.pindown.core.internal.pool;

import io.pindown.Capabilities;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.PoolOptions;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.Numa;
import io.pindown.spi.ErrnoException;
import java.lang.System.Logger.Level;
import java.util.Optional;
import java.util.Set;

/**
 * The NUMA node that a pool's memory goes on.
 *
 * @param node the node, or -1 to leave the choice to the kernel
 */
record NumaPlacement(int node) {
  static final NumaPlacement ANYWHERE = new NumaPlacement(-1);

  /**
   * Returns the placement that the options ask for. A node that was named and cannot be used is an
   * error. The device's node is only logged then, so that one configuration works on every machine.
   */
  static NumaPlacement of(PoolOptions options, Capabilities device) {
    if (options.numaNode().isPresent()) {
      return on(options.numaNode().getAsInt());
    }
    if (options.deviceNumaNode() && device.numaNode().isPresent()) {
      try {
        return on(device.numaNode().getAsInt());
      } catch (PindownException e) {
        Telemetry.LOG.log(Level.WARNING, e.getMessage() + " The pool takes memory from any node.");
      }
    }
    return ANYWHERE;
  }

  boolean isAnywhere() {
    return node < 0;
  }

  /**
   * Binds only hugetlb pages, since ordinary pages on the node are better than huge ones on
   * another. Binding ordinary pages would have the kernel kill a process once the node is full.
   */
  void apply(long address, long length, boolean hugetlb) {
    if (!isAnywhere()) {
      Numa.place(address, length, node, hugetlb);
    }
  }

  private static NumaPlacement on(int node) {
    Optional<String> unavailable = Libc.unavailable();
    if (unavailable.isPresent()) {
      throw refusal(Reason.UNAVAILABLE, node, unavailable.get());
    }
    Set<Integer> allowed = Numa.memoryNodes();
    if (allowed.isEmpty()) {
      // A kernel without NUMA has all its memory on node 0.
      allowed = Set.of(0);
    }
    if (!allowed.contains(node)) {
      throw refusal(
          Reason.INVALID_ARGUMENT,
          node,
          "this process may use the memory of nodes %s only. Name one of those, or widen its cpuset"
              .formatted(allowed));
    }
    try {
      // An empty range changes nothing, and shows whether the call is allowed.
      Numa.place(0, 0, node, false);
      return new NumaPlacement(node);
    } catch (ErrnoException e) {
      if (allowed.size() == 1) {
        return ANYWHERE;
      }
      throw refusal(
          Reason.UNAVAILABLE,
          node,
          e.getMessage()
              + ". In a container, allow mbind in its seccomp profile or add CAP_SYS_NICE");
    }
  }

  private static PindownException refusal(Reason reason, int node, String why) {
    return new PindownException(
        reason, "Cannot place a pool on NUMA node %d: %s.".formatted(node, why));
  }
}
