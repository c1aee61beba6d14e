package io.pindown.ffi.internal.os;

import io.pindown.spi.ErrnoException;

/** The reserved huge pages (hugetlb) that the pool uses. */
public final class Hugetlb {
  /**
   * The one page size that the pool asks for. The machine's default size, which {@code
   * vm.nr_hugepages} counts in, may be another: it is 512 MiB on aarch64 with 64 KiB pages.
   */
  public static final long PAGE_SIZE = 2 << 20;

  /** The flags of {@code mmap} that select these pages. */
  public static final int MMAP_FLAGS =
      Libc.MAP_HUGETLB | Long.numberOfTrailingZeros(PAGE_SIZE) << Libc.MAP_HUGE_SHIFT;

  private Hugetlb() {}

  /** Returns the file that sets how many pages of a size the machine reserves. */
  public static String countFile(long pageSize) {
    return file(pageSize, "nr");
  }

  /** Returns how many of those are neither in use nor promised to a mapping. */
  public static long free(long pageSize) {
    return Proc.number(file(pageSize, "free")).orElse(0)
        - Proc.number(file(pageSize, "resv")).orElse(0);
  }

  private static String file(long pageSize, String count) {
    return "/sys/kernel/mm/hugepages/hugepages-" + pageSize / 1024 + "kB/" + count + "_hugepages";
  }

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
