package io.pindown.ffi.internal.os;

import io.pindown.ffi.internal.generated.libc.libc_h;
import io.pindown.spi.ErrnoException;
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
    int flags = Libc.MAP_PRIVATE | Libc.MAP_ANONYMOUS;
    long stack = Libc.mmap(0, STACK_BYTES, Libc.PROT_READ | Libc.PROT_WRITE, flags, -1, 0);
    try {
      long sleep = libc_h.sleep$address().address();
      pid =
          Downcalls.callInt(
              libc_h.clone.address(), sleep, stack + STACK_BYTES, libc_h.SIGCHLD(), SLEEP_SECONDS);
      if (pid < 0) {
        throw new ErrnoException("clone", -pid);
      }
    } finally {
      Libc.munmap(stack, STACK_BYTES);
    }
  }

  /** Returns the child's process id. */
  public int pid() {
    return pid;
  }

  /** Ends the child and waits for it. Call it once. */
  @Override
  public void close() {
    var _ = libc_h.kill(pid, libc_h.SIGKILL());
    var _ = libc_h.waitpid(pid, MemorySegment.NULL, 0);
  }
}
