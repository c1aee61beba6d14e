package io.pindown.ffi.internal.os;

import io.pindown.ffi.internal.generated.libc.libc_h;
import io.pindown.spi.ErrnoException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Collections;

/**
 * Asks the kernel whether one page can be read or written, with system calls that touch a word and
 * change nothing. They take a third to a half of the time of {@code madvise}, which walks the
 * mappings.
 */
final class PageProbe {
  private static final boolean ARM = "aarch64".equals(System.getProperty("os.arch"));

  // Literals, since generated constants are those of one architecture. A test checks them with gcc.
  static final long SYS_RT_SIGPROCMASK = ARM ? 135 : 14;
  static final long SYS_FUTEX = ARM ? 98 : 202;
  static final long FUTEX_WAKE_OP_PRIVATE = 133;
  static final long FUTEX_ADD_ZERO = 1 << 28;

  private static final long NO_SUCH_HOW = -1;
  private static final long NEVER_MAPPED = 8;

  private static final ThreadLocal<MemorySegment> STATE =
      ThreadLocal.withInitial(() -> Downcalls.newState(Arena.ofAuto()));

  /** It does not capture errno, which would allocate for each message that arrives. */
  private static final MethodHandle SYSCALL =
      libc_h
          .syscall
          .makeInvoker(Collections.nCopies(6, libc_h.C_LONG).toArray(MemoryLayout[]::new))
          .handle();

  /** False under an emulator whose system calls do not check the address. */
  private static final boolean TRUSTED = !reads(NEVER_MAPPED) && !writes(NEVER_MAPPED);

  private PageProbe() {}

  /** Returns true only if the page of this address allows the access. False proves nothing. */
  static boolean allows(long address, boolean write) {
    return TRUSTED && (write ? writes(address) : reads(address));
  }

  /** Returns true only if the page refuses the access. False proves nothing. */
  static boolean denies(long address, boolean write) {
    return TRUSTED && !allows(address, write);
  }

  /** The kernel reads the new signal mask before it finds that the request is invalid. */
  private static boolean reads(long address) {
    long mask = address & -Long.BYTES;
    return Libc.syscall(STATE.get(), SYS_RT_SIGPROCMASK, NO_SUCH_HOW, mask, 0, Long.BYTES, 0, 0)
        == -ErrnoException.EINVAL;
  }

  /** The kernel adds 0 to the word atomically, so no other writer's bytes are lost. */
  private static boolean writes(long address) {
    long word = address & -Integer.BYTES;
    try {
      return (long)
              SYSCALL.invokeExact(
                  SYS_FUTEX, word, FUTEX_WAKE_OP_PRIVATE, 0L, 0L, word, FUTEX_ADD_ZERO)
          >= 0;
    } catch (Throwable thrown) {
      throw Downcalls.unchecked(thrown);
    }
  }
}
