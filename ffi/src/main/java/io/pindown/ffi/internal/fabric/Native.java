package io.pindown.ffi.internal.fabric;

import static io.pindown.ffi.internal.os.Downcalls.unchecked;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.ffi.internal.os.Downcalls;
import io.pindown.spi.ErrnoException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;

/**
 * Calls C functions by address. All that this package calls take only integers and pointers. On
 * x86-64 and aarch64 those travel in the same registers, and a function ignores the ones it does
 * not declare, so one handle serves nearly all. That saves linking thirty, and allocates nothing.
 * The result of a function that returns {@code int} must be cast to it.
 */
@SuppressWarnings("restricted")
final class Native {
  private static final MethodHandle SIX = Linker.nativeLinker().downcallHandle(descriptor(6));

  private static final long ERRNO_LOCATION = libc("__errno_location");

  private Native() {}

  /** Sets this thread's errno to 0. */
  static void clearErrno() {
    Heap.ALL.set(JAVA_INT, call(ERRNO_LOCATION, 0), 0);
  }

  /** Returns the address of a symbol of the C library. */
  static long libc(String name) {
    return Linker.nativeLinker().defaultLookup().findOrThrow(name).address();
  }

  static long call(long function, long a) {
    return call(function, a, 0, 0, 0, 0, 0);
  }

  static long call(long function, long a, long b, long c) {
    return call(function, a, b, c, 0, 0, 0);
  }

  static long call(long function, long a, long b, long c, long d) {
    return call(function, a, b, c, d, 0, 0);
  }

  static long call(long function, long a, long b, long c, long d, long e, long f) {
    try {
      return (long) SIX.invokeExact(MemorySegment.ofAddress(function), a, b, c, d, e, f);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** Calls a function of nine arguments. */
  static long callNine(long function, long... arguments) {
    try {
      return (long) Nine.HANDLE.invokeExact(MemorySegment.ofAddress(function), arguments);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** Calls a function of the C library that returns -1 and sets errno when it fails. */
  static int checked(String name, long function, long a, long b, long c, long d) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = Downcalls.newState(arena);
      MemorySegment target = MemorySegment.ofAddress(function);
      int result = (int) (long) Capturing.HANDLE.invokeExact(target, state, a, b, c, d);
      if (result == -1) {
        throw new ErrnoException(name, Downcalls.errno(state));
      }
      return result;
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  private static FunctionDescriptor descriptor(int arguments) {
    MemoryLayout[] layouts = new MemoryLayout[arguments];
    Arrays.fill(layouts, JAVA_LONG);
    return FunctionDescriptor.of(JAVA_LONG, layouts);
  }

  private static final class Nine {
    static final MethodHandle HANDLE =
        Linker.nativeLinker().downcallHandle(descriptor(9)).asSpreader(long[].class, 9);
  }

  private static final class Capturing {
    static final MethodHandle HANDLE =
        Linker.nativeLinker()
            .downcallHandle(descriptor(4), Linker.Option.captureCallState("errno"));
  }
}
