package io.pindown.spi;

/**
 * The virtual memory that a device pins, as the core's fork guard and copy-on-write protection see
 * it. Only a simulator with a made-up memory implements it. The core keeps one counted table for
 * each instance, and calls it from any thread.
 */
public interface HostMemory {
  /** Returns the base page size. */
  long pageSize();

  /** Returns the size of the hugetlb page at an address, else the base size. It may be slow. */
  long pageSizeAt(long address);

  /**
   * Returns whether fork gives the child a copy of pinned pages, so that a fork makes no key stale.
   */
  boolean copiesPinnedPagesAtFork();

  /**
   * Sets or clears MADV_DONTFORK on whole pages, as {@code madvise} does: {@code EINVAL} for part
   * of a hugetlb page, and {@code ENOMEM} for a hole, after advising all that is mapped.
   *
   * @return 0, or the error number
   */
  int adviseDontFork(long address, long length, boolean dontFork);

  /**
   * Gives every writable private page of the range a frame of its own, with its contents unchanged,
   * so that a later write cannot move it. It does nothing where pinning does that anyway. Holes and
   * read-only pages are passed over.
   */
  void breakCopyOnWrite(long address, long length);
}
