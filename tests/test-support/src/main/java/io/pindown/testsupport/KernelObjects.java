package io.pindown.testsupport;

import java.io.File;
import java.util.Arrays;
import java.util.List;

/**
 * What the kernel holds for programs, by {@code rdma resource} and {@code /proc}.
 *
 * @param identifiers those of rdma_cm
 * @param queuePairs the queue pairs
 * @param regions the memory regions
 * @param descriptors this process's open descriptors, but for files, of which class loading opens
 *     more
 */
public record KernelObjects(long identifiers, long queuePairs, long regions, long descriptors) {
  /** Counts them now. */
  public static KernelObjects now() {
    long descriptors =
        Arrays.stream(new File("/proc/self/fd").listFiles())
            .filter(fd -> fd.exists() && !fd.isFile())
            .count();
    return new KernelObjects(count("cm_id"), count("qp"), count("mr"), descriptors);
  }

  private static long count(String kind) {
    String all = Command.run(List.of("rdma", "resource", "show", kind)).succeeded();
    // An object of the kernel's own has its module's name in brackets.
    return all.lines().filter(line -> !line.contains("comm [")).count();
  }
}
