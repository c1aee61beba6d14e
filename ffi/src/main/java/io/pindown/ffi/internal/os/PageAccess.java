package io.pindown.ffi.internal.os;

/**
 * Finds out whether the CPU may touch a range, without taking the signal if it may not. Only Linux
 * can tell. On any other system no call is made, and every range passes.
 */
public final class PageAccess {
  /** A check faults pages in, so only this much is checked at each end of a longer range. */
  private static final long END = 2 << 20;

  private static final boolean AVAILABLE = Libc.unavailable().isEmpty();
  private static final long PAGE = AVAILABLE ? Libc.pageSize() : 0;

  /** Whether the kernel has MADV_POPULATE_READ and MADV_POPULATE_WRITE: from Linux 5.14. */
  private static final boolean POPULATES =
      AVAILABLE && Libc.madvise(0, 0, Libc.MADV_POPULATE_READ) == 0;

  private PageAccess() {}

  /** Checks a range. In the middle of one above 4 MiB it finds only holes. */
  public static boolean allows(long address, long length, boolean write) {
    if (!AVAILABLE || length == 0) {
      return true;
    }
    long start = address & -PAGE;
    long span = address - start + length;
    if (span <= PAGE && PageProbe.allows(address, write)) {
      return true;
    }
    if (span > 2 * END) {
      return Libc.isMapped(start, span)
          && allows(address, END, write)
          && allows(address + length - END, END, write);
    }
    if (POPULATES) {
      int advice = write ? Libc.MADV_POPULATE_WRITE : Libc.MADV_POPULATE_READ;
      return Libc.madvise(start, span, advice) == 0;
    }
    for (long offset = 0; offset < span; offset += PAGE) {
      if (PageProbe.denies(start + offset, write)) {
        return false;
      }
    }
    return Libc.isMapped(start, span);
  }
}
