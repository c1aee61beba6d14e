package io.pindown.ffi.internal.os;

import io.pindown.spi.ErrnoException;

/** The reserved huge pages (hugetlb) that the pool uses. */
public final class Hugetlb {
  /**
   * The one page size that the pool asks for. The machine's default size, which {@code
   * vm.nr_hugepages} counts in, may be another: it is 512 MiB on aarch64 with 64 KiB pages.
   */
  public static final long PAGE_SIZE = 2 << 20;

  /** Holds {@code nr_hugepages} and {@code free_hugepages} for {@link #PAGE_SIZE}. */
  public static final String SYSFS_FOLDER =
      "/sys/kernel/mm/hugepages/hugepages-" + (PAGE_SIZE >> 10) + "kB";

  /** The flags of {@code mmap} that select these pages. */
  public static final int MMAP_FLAGS =
      Libc.MAP_HUGETLB | Long.numberOfTrailingZeros(PAGE_SIZE) << Libc.MAP_HUGE_SHIFT;

  private Hugetlb() {}

  /**
   * Has the kernel supply every page of a new private mapping. A mapping can succeed although its
   * pages never come, under a hugetlb cgroup limit or on a NUMA node that has none. A store by the
   * CPU would then raise SIGBUS, whereas a system call's store fails with EFAULT. {@code
   * MADV_POPULATE_WRITE} does the same, but only from Linux 5.14.
   *
   * @throws ErrnoException if a page cannot be had
   */
  public static void faultIn(long address, long length) {
    int zeros = Libc.open("/dev/zero", Libc.O_RDONLY);
    try {
      for (long offset = 0; offset < length; offset += PAGE_SIZE) {
        var _ = Libc.pread(zeros, address + offset, 1, 0);
      }
    } finally {
      Libc.close(zeros);
    }
  }
}
