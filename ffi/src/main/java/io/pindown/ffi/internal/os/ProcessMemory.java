package io.pindown.ffi.internal.os;

import static io.pindown.ffi.internal.os.KernelVersion.CURRENT;

import io.pindown.spi.ErrnoException;
import io.pindown.spi.HostMemory;
import java.util.List;

/** The process's own memory. Only {@link #basePageSize()} is sure to call no native function. */
public final class ProcessMemory implements HostMemory {
  private static final int ENOSYS = 38;

  /** From this length on, reading the memlock limit costs little beside faulting the pages in. */
  private static final long LARGE = 64L << 20;

  private static final ProcessMemory INSTANCE = new ProcessMemory();

  private ProcessMemory() {}

  /** Returns the one instance. */
  public static HostMemory get() {
    return INSTANCE;
  }

  /** Returns the base page size, on any system. */
  public static long basePageSize() {
    return PageSizes.BASE;
  }

  @Override
  public long pageSize() {
    return PageSizes.BASE;
  }

  @Override
  public long pageSizeAt(long address) {
    List<PageSizes.Span> huge = PageSizes.hugetlb(address, 1);
    return huge.isEmpty() ? PageSizes.BASE : huge.getFirst().pageSize();
  }

  @Override
  public boolean copiesPinnedPagesAtFork() {
    return Kernel.COPIES_AT_FORK;
  }

  @Override
  public int adviseDontFork(long address, long length, boolean dontFork) {
    if (Libc.unavailable().isPresent()) {
      return ENOSYS;
    }
    int errno = Libc.madvise(address, length, dontFork ? Libc.MADV_DONTFORK : Libc.MADV_DOFORK);
    // The kernel stops at a mapping whose flag it will not clear: device memory, and on Linux 7.3
    // hugetlb too. The mappings after that one must still lose their flag.
    if (errno == ErrnoException.EINVAL
        && !dontFork
        && PageSizes.hugetlb(address, 1).stream().noneMatch(it -> it.end() >= address + length)) {
      for (Mapping mapping : Mapping.overlapping(address, length)) {
        var _ = mapping.advise(address, length, Libc.MADV_DOFORK);
      }
    }
    return errno;
  }

  /**
   * {@inheritDoc}
   *
   * <p>From Linux 6.2 every long-term pin unshares. Before, only a pin for write does, which is
   * what verbs (by force, also for read-only regions) and io_uring take. For drivers that pin in
   * another way, the pages are faulted in for write where the kernel can, from 5.14.
   */
  @Override
  public void breakCopyOnWrite(long address, long length) {
    // Do not fill the machine's memory for a pin that the kernel is about to refuse.
    if (Kernel.NEEDS_FAULTS && (length < LARGE || length <= Memlock.current().headroom())) {
      faultInForWrite(address, length);
    }
  }

  /**
   * The kernel takes the faults and writes nothing, so other threads may write or unmap meanwhile.
   */
  static void faultInForWrite(long address, long length) {
    long start = address & -PageSizes.BASE;
    if (Libc.madvise(start, address + length - start, Libc.MADV_POPULATE_WRITE) == 0) {
      return;
    }
    // It stopped at the first hole or read-only mapping.
    for (Mapping mapping : Mapping.overlapping(address, length)) {
      if (mapping.writable() && !mapping.shared()) {
        var _ = mapping.advise(address, length, Libc.MADV_POPULATE_WRITE);
      }
    }
  }

  private static final class Kernel {
    /** Off Linux nothing is pinned, so nothing needs a guard. */
    static final boolean COPIES_AT_FORK =
        CURRENT.release().isEmpty()
            || CURRENT.copiesPinnedPagesAtFork()
            || VerbsTracker.saysUnneeded();

    static final boolean NEEDS_FAULTS =
        CURRENT.atLeast(5, 14) && !CURRENT.pinsUnshare() && Libc.unavailable().isEmpty();
  }
}
