package io.pindown.ffi.internal.os;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.spi.ErrnoException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemoryLayout.PathElement;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.StructLayout;
import java.lang.invoke.MethodHandle;
import java.lang.ref.Reference;
import java.util.Arrays;
import java.util.Collections;

/** The calls that jextract does not generate: those that capture errno, or have no header. */
public final class Downcalls {
  private static final StructLayout STATE = Linker.Option.captureStateLayout();
  private static final long ERRNO = STATE.byteOffset(PathElement.groupElement("errno"));

  private Downcalls() {}

  /** Returns a handle whose first argument is a {@link #newState} segment. */
  public static MethodHandle capturing(MemorySegment function, FunctionDescriptor descriptor) {
    return Linker.nativeLinker()
        .downcallHandle(function, descriptor, Linker.Option.captureCallState("errno"));
  }

  /**
   * Calls a function whose arguments are at most seven integers or pointers, variadic or not. Linux
   * passes each of those in a whole word, on x86-64 and aarch64, and a function ignores the words
   * that it does not take. So one handle serves all. The caller narrows an {@code int} result.
   */
  static long call(
      MemorySegment state,
      MemorySegment function,
      long a,
      long b,
      long c,
      long d,
      long e,
      long f,
      long g) {
    try {
      return (long) Untyped.HANDLE.invokeExact(function, state, a, b, c, d, e, f, g);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** Calls such a function that returns a word. Its -1 becomes the negated error number. */
  public static long callLong(MemorySegment function, long... arguments) {
    return call(function, false, Arrays.copyOf(arguments, 7));
  }

  /** The same for one that returns an {@code int}. */
  public static int callInt(MemorySegment function, long... arguments) {
    return (int) call(function, true, Arrays.copyOf(arguments, 7));
  }

  private static long call(MemorySegment function, boolean narrow, long[] a) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = newState(arena);
      long word = call(state, function, a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
      long result = narrow ? (int) word : word;
      // A function may fail without setting errno.
      return result == -1 ? -Math.max(1, errno(state)) : result;
    }
  }

  /**
   * Calls such a function, with segments and integers, that returns a pointer. The result has no
   * bounds, like those of the generated functions.
   *
   * @throws ErrnoException if it returns NULL
   */
  public static MemorySegment create(String name, MemorySegment function, Object... arguments) {
    long[] a = Arrays.copyOf(words(arguments), 7);
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = newState(arena);
      long pointer = call(state, function, a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
      if (pointer == 0) {
        throw new ErrnoException(name, errno(state));
      }
      return RawMemory.view(pointer, Long.MAX_VALUE);
    } finally {
      Reference.reachabilityFence(arguments);
    }
  }

  /** Turns segments and integers into the words that are passed for them. */
  public static long[] words(Object... arguments) {
    return Arrays.stream(arguments)
        .mapToLong(it -> it instanceof MemorySegment at ? at.address() : (Integer) it)
        .toArray();
  }

  /** Allocates the place where a call leaves errno. */
  public static MemorySegment newState(Arena arena) {
    return arena.allocate(STATE);
  }

  /** Returns the errno that a call left. */
  public static int errno(MemorySegment state) {
    return state.get(JAVA_INT, ERRNO);
  }

  /** Passes on what {@code invokeExact} threw, which for a downcall is never checked. */
  public static RuntimeException unchecked(Throwable thrown) {
    if (thrown instanceof Error error) {
      throw error;
    }
    return thrown instanceof RuntimeException e ? e : new IllegalStateException(thrown);
  }

  /** A class of its own, so that the handle is linked only when native calls are possible. */
  private static final class Untyped {
    static final MethodHandle HANDLE =
        Linker.nativeLinker()
            .downcallHandle(
                FunctionDescriptor.of(
                    JAVA_LONG, Collections.nCopies(7, JAVA_LONG).toArray(MemoryLayout[]::new)),
                Linker.Option.captureCallState("errno"),
                Linker.Option.firstVariadicArg(7));
  }
}
