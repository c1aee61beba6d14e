package io.pindown.ffi.internal.os;

import io.pindown.ffi.internal.generated.libc.libc_h;
import java.lang.foreign.MemorySegment;

/**
 * A real fork of this process that only sleeps, so that the parent's pages are copy-on-write. A
 * child of {@code fork} would return into a JVM without threads; {@code clone} starts it in a C
 * function.
 */
public final class ForkedChild implements AutoCloseable {
  private static final long STACK_BYTES = 256 * 1024;

  /** The child exits after this long, even if the parent has died. */
  private static final long SLEEP_SECONDS = 60;

  private final int pid;

  /** Forks. {@link Libc#unavailable()} must be empty. */
  public ForkedChild() {
    long stack = Libc.mapAnonymous(STACK_BYTES, 0);
    try {
      long sleep = libc_h.sleep$address().address();
      int result =
          Downcalls.callInt(
              libc_h.clone.address(), sleep, stack + STACK_BYTES, libc_h.SIGCHLD(), SLEEP_SECONDS);
      pid = (int) Libc.check("clone", result);
    } finally {
      Libc.munmap(stack, STACK_BYTES);
    }
  }

  /** Ends the child and waits for it. Call it once. */
  @Override
  public void close() {
    var _ = libc_h.kill(pid, libc_h.SIGKILL());
    var _ = libc_h.waitpid(pid, MemorySegment.NULL, 0);
  }
}
