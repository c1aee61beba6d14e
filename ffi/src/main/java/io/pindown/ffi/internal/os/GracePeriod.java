package io.pindown.ffi.internal.os;

/** Waits for work that the kernel is doing in an interrupt on other processors. */
public final class GracePeriod {
  // Literals, since generated constants are those of one architecture. A test checks them with gcc.
  static final long SYS_MEMBARRIER = "aarch64".equals(System.getProperty("os.arch")) ? 283 : 324;
  static final long MEMBARRIER_CMD_GLOBAL = 1;

  private GracePeriod() {}

  /**
   * Returns once every interrupt handler that was running has ended, which takes milliseconds. A
   * kernel with {@code nohz_full} processors refuses the call, and then nothing is waited for.
   */
  public static void await() {
    var _ = Libc.syscall(SYS_MEMBARRIER, MEMBARRIER_CMD_GLOBAL, 0, 0, 0, 0, 0);
  }
}
