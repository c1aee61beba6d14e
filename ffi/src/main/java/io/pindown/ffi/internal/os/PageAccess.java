package io.pindown.ffi.internal.os;

import io.pindown.spi.ErrnoException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Finds out whether the CPU may touch a range, without taking the signal if it may not. Only Linux
 * can tell. On any other system no call is made, and every range passes.
 */
public final class PageAccess {
  private static final boolean ARM = "aarch64".equals(System.getProperty("os.arch"));

  // Literals, since generated constants are those of one architecture. A test checks them with gcc.
  static final long SYS_RT_SIGPROCMASK = ARM ? 135 : 14;
  static final long SYS_FUTEX = ARM ? 98 : 202;
  static final long FUTEX_WAKE_OP_PRIVATE = 133;
  static final long FUTEX_ADD_ZERO = 1 << 28;

  private static final long NO_SUCH_HOW = -1;
  private static final long NEVER_MAPPED = 8;

  /** A check faults pages in, so only this much is checked at each end of a longer range. */
  private static final long END = 2 << 20;

  private static final ThreadLocal<MemorySegment> STATE =
      ThreadLocal.withInitial(() -> Downcalls.newState(Arena.ofAuto()));

  private static final boolean AVAILABLE = Libc.unavailable().isEmpty();
  private static final long PAGE = AVAILABLE ? Libc.pageSize() : 0;

  /** Whether the kernel has MADV_POPULATE_READ and MADV_POPULATE_WRITE: from Linux 5.14. */
  private static final boolean POPULATES =
      AVAILABLE && Libc.madvise(0, 0, Libc.MADV_POPULATE_READ) == 0;

  /** False under an emulator whose system calls do not check the address. */
  private static final boolean PROBES =
      AVAILABLE && !probe(NEVER_MAPPED, false) && !probe(NEVER_MAPPED, true);

  private PageAccess() {}

  /** Checks a range. In the middle of one above 4 MiB it finds only holes. */
  public static boolean allows(long address, long length, boolean write) {
    if (!AVAILABLE || length == 0) {
      return true;
    }
    long start = address & -PAGE;
    long span = address - start + length;
    // A probe takes a third to a half of the time of madvise, which walks the mappings.
    if (span <= PAGE && PROBES && probe(address, write)) {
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
    for (long offset = 0; PROBES && offset < span; offset += PAGE) {
      if (!probe(start + offset, write)) {
        return false;
      }
    }
    return Libc.isMapped(start, span);
  }

  /** Has the kernel touch one word, with a system call that changes nothing. */
  static boolean probe(long address, boolean write) {
    long word = address & -Long.BYTES;
    if (write) {
      // The kernel adds 0 to the word atomically, so no other writer's bytes are lost.
      return Libc.syscall(
              STATE.get(), SYS_FUTEX, word, FUTEX_WAKE_OP_PRIVATE, 0, 0, word, FUTEX_ADD_ZERO)
          >= 0;
    }
    // The kernel reads the new signal mask before it finds that the request is invalid.
    return Libc.syscall(STATE.get(), SYS_RT_SIGPROCMASK, NO_SUCH_HOW, word, 0, Long.BYTES, 0, 0)
        == -ErrnoException.EINVAL;
  }
}
