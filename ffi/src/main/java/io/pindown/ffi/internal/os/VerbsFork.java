package io.pindown.ffi.internal.os;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Optional;

/**
 * The functions of libibverbs' fork tracking, which {@link VerbsTracker} uses. They are bound by
 * hand, because the range functions are in no installed header.
 */
public final class VerbsFork {
  private VerbsFork() {}

  /** Loads libibverbs for the methods below, or says why it cannot. */
  public static Optional<String> load() {
    return VerbsLibrary.unavailable();
  }

  /** Turns tracking on for the rest of the process's life; returns 0 or the error number. */
  public static int forkInit() {
    return call(find("ibv_fork_init").orElseThrow());
  }

  /** Calls {@code ibv_dontfork_range}, which returns 0 on success. */
  public static int dontForkRange(long address, long length) {
    try {
      return (int) Ranges.DONT_FORK.invokeExact(address, length);
    } catch (Throwable thrown) {
      throw Downcalls.unchecked(thrown);
    }
  }

  /** Calls {@code ibv_dofork_range}, which returns 0 on success. */
  public static int doForkRange(long address, long length) {
    try {
      return (int) Ranges.DO_FORK.invokeExact(address, length);
    } catch (Throwable thrown) {
      throw Downcalls.unchecked(thrown);
    }
  }

  /**
   * Makes the library act on {@code RDMAV_FORK_SAFE} and {@code IBV_FORK_SAFE} now, as it does when
   * it first lists devices. It must read them itself, because its versions disagree on whether a
   * value of 0 turns tracking on.
   */
  static void readEnvironment() {
    Linker linker = Linker.nativeLinker();
    MethodHandle list =
        linker.downcallHandle(
            find("ibv_get_device_list").orElseThrow(), FunctionDescriptor.of(JAVA_LONG, JAVA_LONG));
    MethodHandle free =
        linker.downcallHandle(
            find("ibv_free_device_list").orElseThrow(), FunctionDescriptor.ofVoid(JAVA_LONG));
    try {
      long devices = (long) list.invokeExact(0L);
      if (devices != 0) {
        free.invokeExact(devices);
      }
    } catch (Throwable thrown) {
      throw Downcalls.unchecked(thrown);
    }
  }

  /** Returns the {@code enum ibv_fork_status}, or 0 for "disabled" if the library cannot say. */
  static int forkStatus() {
    return find("ibv_is_fork_initialized").map(VerbsFork::call).orElse(0);
  }

  private static Optional<MemorySegment> find(String symbol) {
    return Libc.findLoaded(VerbsLibrary.NAME, symbol);
  }

  private static int call(MemorySegment function) {
    try {
      return (int) Plain.CALL.invokeExact(function);
    } catch (Throwable thrown) {
      throw Downcalls.unchecked(thrown);
    }
  }

  private static final class Plain {
    static final MethodHandle CALL =
        Linker.nativeLinker().downcallHandle(FunctionDescriptor.of(JAVA_INT));
  }

  private static final class Ranges {
    static final MethodHandle DONT_FORK = link("ibv_dontfork_range");
    static final MethodHandle DO_FORK = link("ibv_dofork_range");

    private static MethodHandle link(String name) {
      return Linker.nativeLinker()
          .downcallHandle(
              find(name).orElseThrow(), FunctionDescriptor.of(JAVA_INT, JAVA_LONG, JAVA_LONG));
    }
  }
}
