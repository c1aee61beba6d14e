package io.pindown.ffi.internal.os;

import static io.pindown.ffi.internal.os.Downcalls.callInt;
import static io.pindown.ffi.internal.os.Downcalls.callLong;

import io.pindown.spi.ErrnoException;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/**
 * The fork tracking of libibverbs, which {@code RDMAV_FORK_SAFE} or {@code ibv_fork_init} turns on.
 * Two tables of MADV_DONTFORK counts in one process undo each other, so where this one is on, the
 * fork guard counts in it instead of in its own. The functions are bound by hand, because those for
 * ranges are in no installed header.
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
    return callInt(Ranges.DONT_FORK, address, length) == 0 ? 0 : ErrnoException.EAGAIN;
  }

  /** Undoes one {@link #protect} of the range. */
  public static void release(long address, long length) {
    var _ = callInt(Ranges.DO_FORK, address, length);
  }

  /** Returns whether the kernel told libibverbs that it copies pinned pages, as backports do. */
  static boolean saysUnneeded() {
    return VerbsLibrary.unavailable().isEmpty() && forkStatus() == IBV_FORK_UNNEEDED;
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
      // The library reads these when it first lists devices. It must do so itself, because its
      // versions disagree on whether a value of 0 turns tracking on.
      long devices = callLong(find("ibv_get_device_list").orElseThrow(), 0);
      if (devices != 0) {
        var _ = callLong(find("ibv_free_device_list").orElseThrow(), devices);
      }
    }
    long size = PageSizes.BASE;
    long page;
    try {
      // Shared, so that it merges with no neighbour and advising it needs no new mapping.
      page = Libc.mmap(0, size, Libc.PROT_NONE, Libc.MAP_SHARED | Libc.MAP_ANONYMOUS, -1, 0);
    } catch (ErrnoException e) {
      return forkStatus() == IBV_FORK_ENABLED;
    }
    try {
      if (protect(page, size) != 0) {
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

  /** Returns the {@code enum ibv_fork_status}, or 0 for "disabled" if the library cannot say. */
  private static int forkStatus() {
    return find("ibv_is_fork_initialized").map(Downcalls::callInt).orElse(0);
  }

  private static Optional<MemorySegment> find(String symbol) {
    return Libc.findLoaded(VerbsLibrary.NAME, symbol);
  }

  private static final class Ranges {
    static final MemorySegment DONT_FORK = find("ibv_dontfork_range").orElseThrow();
    static final MemorySegment DO_FORK = find("ibv_dofork_range").orElseThrow();
  }

  private static final class Settled {
    static final boolean ON = probe();
  }
}
