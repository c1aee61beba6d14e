package io.pindown.ffi.internal.os;

import static io.pindown.ffi.internal.os.Downcalls.callInt;
import static io.pindown.ffi.internal.os.Downcalls.callLong;

import java.lang.foreign.MemorySegment;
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
    return callInt(find("ibv_fork_init").orElseThrow());
  }

  /** Calls {@code ibv_dontfork_range}, which returns 0 on success. */
  public static int dontForkRange(long address, long length) {
    return callInt(Ranges.DONT_FORK, address, length);
  }

  /** Calls {@code ibv_dofork_range}, which returns 0 on success. */
  public static int doForkRange(long address, long length) {
    return callInt(Ranges.DO_FORK, address, length);
  }

  /**
   * Makes the library act on {@code RDMAV_FORK_SAFE} and {@code IBV_FORK_SAFE} now, as it does when
   * it first lists devices. It must read them itself, because its versions disagree on whether a
   * value of 0 turns tracking on.
   */
  static void readEnvironment() {
    long devices = callLong(find("ibv_get_device_list").orElseThrow(), 0);
    if (devices != 0) {
      var _ = callLong(find("ibv_free_device_list").orElseThrow(), devices);
    }
  }

  /** Returns the {@code enum ibv_fork_status}, or 0 for "disabled" if the library cannot say. */
  static int forkStatus() {
    return find("ibv_is_fork_initialized").map(Downcalls::callInt).orElse(0);
  }

  private static Optional<MemorySegment> find(String symbol) {
    return Libc.findLoaded(VerbsLibrary.NAME, symbol);
  }

  private static final class Ranges {
    static final MemorySegment DONT_FORK = find("ibv_dontfork_range").orElseThrow();
    static final MemorySegment DO_FORK = find("ibv_dofork_range").orElseThrow();
  }
}
