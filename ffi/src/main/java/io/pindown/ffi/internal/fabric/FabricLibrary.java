package io.pindown.ffi.internal.fabric;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.spi.ErrnoException;
import java.io.File;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Loads libfabric at the first call of any method, once, and never unloads it. */
public final class FabricLibrary {
  /**
   * The size of the tcp provider's buffers, and so the most that it copies with the CPU at once.
   */
  public static final int TCP_BUFFER_BYTES = 9000;

  private static final String PROPERTY = "pindown.libfabric";
  private static final String VARIABLE = "PINDOWN_LIBFABRIC";
  private static final String DEFAULT_NAME = "libfabric.so.1";
  private static final String INSTALL =
      "install libfabric1 on Debian or Ubuntu, or libfabric on Red Hat or from conda-forge,"
          + " or give the path of libfabric.so.1 in -D%s or %s".formatted(PROPERTY, VARIABLE);

  private static final String DEPENDENCIES =
      "if it is libfabric, a library that it needs is missing, or an older libibverbs was loaded first:"
          + " put its folder in LD_LIBRARY_PATH";

  private static final int OLDEST_VERSION = 1 << 16 | 17;

  /** The efa provider uses the adapter's RDMA by default only for callers of this version. */
  private static final int WANTED_VERSION = 1 << 16 | 18;

  /** What libfabric and its dependencies read while they start. */
  private static final List<String> SETTINGS =
      List.of(
          // libinfinipath, which Debian 12's build links, would replace the JVM's signal handlers.
          "IPATH_NO_BACKTRACE=1",
          // A registration cache patches libc's munmap, and keeps closed keys alive.
          "FI_MR_CACHE_MAX_COUNT=0",
          // The efa provider would open an shm endpoint, which installs signal handlers.
          "FI_EFA_ENABLE_SHM_TRANSFER=0",
          // 2.x would take 16 MiB in each domain for tagged messages, which we never send.
          "FI_TCP_MAX_RX_SIZE=128",
          // The driver relies on these defaults. With the last two the kernel would go on using a
          // buffer after the call that gave it.
          "FI_TCP_STAGING_SBUF_SIZE=" + TCP_BUFFER_BYTES,
          "FI_TCP_PREFETCH_RBUF_SIZE=" + TCP_BUFFER_BYTES,
          "FI_TCP_ZEROCOPY_SIZE=-1",
          "FI_TCP_IO_URING=0");

  private static final String NAME =
      Stream.of(System.getProperty(PROPERTY), System.getenv(VARIABLE))
          .filter(name -> name != null && !name.isBlank())
          .findFirst()
          .orElse(DEFAULT_NAME);

  private static @Nullable SymbolLookup symbols;
  private static int version;
  private static boolean started;
  private static final Optional<String> PROBLEM = Libc.unavailable().or(FabricLibrary::load);

  private FabricLibrary() {}

  /** Returns why libfabric cannot be used, as a clause that can follow "because". */
  public static Optional<String> unavailable() {
    return PROBLEM;
  }

  /** Returns the library's version, and its path if the user chose one. */
  public static String description() {
    return "libfabric " + format(version) + (NAME.equals(DEFAULT_NAME) ? "" : " at " + NAME);
  }

  /** Returns libfabric's words for an error number of either sign. */
  public static String errorText(long error) {
    return Heap.ALL.getString(Native.call(function("fi_strerror"), Math.abs(error)));
  }

  /** Returns whether the library has this version or a later one. */
  public static boolean isAtLeast(int major, int minor) {
    return version >= (major << 16 | minor);
  }

  /** Returns the version of the interface to ask for. */
  static int apiVersion() {
    return Math.min(version, WANTED_VERSION);
  }

  static long function(String name) {
    return Objects.requireNonNull(symbols).findOrThrow(name).address();
  }

  /** Throws if the result of a function that returns {@code int} is an error. */
  static void check(String call, long result) {
    int error = -(int) result;
    if (error > 0) {
      String remedy = error == 24 ? " Raise the limit with ulimit -n." : "";
      throw new PindownException(
          error == ErrnoException.ENOMEM ? Reason.OUT_OF_MEMORY : Reason.DEVICE_ERROR,
          "libfabric's %s failed: %s.%s".formatted(call, errorText(error), remedy),
          new ErrnoException(call, error));
    }
  }

  @SuppressWarnings("restricted")
  private static Optional<String> load() {
    try (var _ = new SignalHandlers();
        var _ = new Environment(SETTINGS)) {
      try {
        symbols = SymbolLookup.libraryLookup(NAME, Arena.global());
      } catch (IllegalArgumentException _) {
        String remedy = new File(NAME).isFile() ? DEPENDENCIES : INSTALL;
        return Optional.of("%s cannot be loaded (%s)".formatted(NAME, remedy));
      }
      Optional<MemorySegment> versionFunction = symbols.find("fi_version");
      if (versionFunction.isEmpty()) {
        return Optional.of("%s is not libfabric (%s)".formatted(NAME, INSTALL));
      }
      version = (int) Native.call(versionFunction.get().address(), 0);
      if (version < OLDEST_VERSION) {
        return Optional.of(
            "%s is too old: it is version %s, and %s or later is needed (%s)"
                .formatted(NAME, format(version), format(OLDEST_VERSION), INSTALL));
      }
      return Optional.empty();
    }
  }

  /**
   * Starts the providers, once, so that they read our settings. It is apart from loading because it
   * takes a while, and the verbs provider then keeps every RDMA device open.
   */
  static synchronized void startProviders() {
    if (started) {
      return;
    }
    try (var _ = new SignalHandlers();
        var _ = new Environment(SETTINGS);
        Arena arena = Arena.ofConfined()) {
      long list = arena.allocate(Long.BYTES, Long.BYTES).address();
      long count = arena.allocate(Integer.BYTES, Integer.BYTES).address();
      if ((int) Native.call(function("fi_getparams"), list, count, 0) == 0) {
        var _ = Native.call(function("fi_freeparams"), Heap.pointer(list));
      }
    }
    started = true;
  }

  private static String format(int version) {
    return (version >>> 16) + "." + (version & 0xffff);
  }
}
