package io.pindown.ffi.internal.fabric;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Puts back the signal handlers that a library replaces while this is open. It is the second line
 * of defence, after {@link Environment}: until it is closed, a null pointer in any Java thread
 * would reach the library's handler.
 */
final class SignalHandlers implements AutoCloseable {
  /** SIGINT, SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGSEGV and SIGTERM. */
  private static final int[] SIGNALS = {2, 4, 6, 7, 8, 11, 15};

  /** More than a {@code struct sigaction}, whose first member is the handler. */
  private static final long ACTION_BYTES = 256;

  private static final long SIGACTION = Native.libc("sigaction");

  private final Arena arena = Arena.ofConfined();
  private final MemorySegment[] saved = new MemorySegment[SIGNALS.length];

  SignalHandlers() {
    for (int i = 0; i < SIGNALS.length; i++) {
      saved[i] = action(SIGNALS[i]);
    }
  }

  @Override
  public void close() {
    for (int i = 0; i < SIGNALS.length; i++) {
      if (action(SIGNALS[i]).get(JAVA_LONG, 0) != saved[i].get(JAVA_LONG, 0)) {
        var _ = Native.call(SIGACTION, SIGNALS[i], saved[i].address(), 0);
      }
    }
    arena.close();
  }

  private MemorySegment action(int signal) {
    MemorySegment action = arena.allocate(ACTION_BYTES, Long.BYTES);
    var _ = Native.call(SIGACTION, signal, 0, action.address());
    return action;
  }
}
