package io.pindown.ffi.internal.os;

import io.pindown.spi.ErrnoException;

/**
 * The fork tracking of libibverbs, which {@code RDMAV_FORK_SAFE} or {@code ibv_fork_init} turns on.
 * Two tables of MADV_DONTFORK counts in one process undo each other, so where this one is on, the
 * fork guard counts in it instead of in its own.
 */
public final class VerbsTracker {
  private static final int IBV_FORK_ENABLED = 1;
  private static final int IBV_FORK_UNNEEDED = 2;

  private VerbsTracker() {}

  /**
   * Returns whether libibverbs tracks. The first call settles it for good: libibverbs refuses to
   * start tracking afterwards, as it does after its first registration.
   */
  public static boolean isOn() {
    return Settled.ON;
  }

  /** Adds one to the count of each of these whole pages, and returns 0 or the error number. */
  public static int protect(long address, long length) {
    // A failure corrupts the counts of libibverbs 44, so holes are refused first.
    if (!Libc.isMapped(address, length)) {
      return ErrnoException.ENOMEM;
    }
    return VerbsFork.dontForkRange(address, length) == 0 ? 0 : ErrnoException.EAGAIN;
  }

  /** Undoes one {@link #protect} of the range. */
  public static void release(long address, long length) {
    var _ = VerbsFork.doForkRange(address, length);
  }

  /** Returns whether the kernel told libibverbs that it copies pinned pages, as backports do. */
  static boolean saysUnneeded() {
    return VerbsFork.load().isEmpty() && VerbsFork.forkStatus() == IBV_FORK_UNNEEDED;
  }

  /**
   * Has the library protect a page, and looks whether it did. Its status is unreliable: before
   * version 51, {@code ibv_is_fork_initialized} may say "unneeded" even while the library tracks.
   */
  private static boolean probe() {
    if (!VerbsLibrary.has("ibv_dontfork_range")) {
      return false;
    }
    if (System.getenv("RDMAV_FORK_SAFE") != null || System.getenv("IBV_FORK_SAFE") != null) {
      VerbsFork.readEnvironment();
    }
    long size = PageSizes.BASE;
    long page;
    try {
      // Shared, so that it merges with no neighbour and advising it needs no new mapping.
      page = Libc.mmap(0, size, Libc.PROT_NONE, Libc.MAP_SHARED | Libc.MAP_ANONYMOUS, -1, 0);
    } catch (ErrnoException e) {
      return VerbsFork.forkStatus() == IBV_FORK_ENABLED;
    }
    try {
      if (VerbsFork.dontForkRange(page, size) != 0) {
        return true;
      }
      boolean flagged =
          MappingDetail.overlapping(page, 1).stream().anyMatch(MappingDetail::dontFork);
      release(page, size);
      return flagged;
    } finally {
      Libc.munmap(page, size);
    }
  }

  private static final class Settled {
    static final boolean ON = probe();
  }
}
