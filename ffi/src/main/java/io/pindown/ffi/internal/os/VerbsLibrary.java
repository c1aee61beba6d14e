package io.pindown.ffi.internal.os;

import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.util.Optional;

/**
 * Loads libibverbs, once. Call {@link #unavailable()} before any generated verbs code: without the
 * library, even reading a generated constant throws.
 */
public final class VerbsLibrary {
  /** The name that the dynamic linker looks for. */
  public static final String NAME = "libibverbs.so.1";

  private static final Optional<String> PROBLEM =
      load(
          NAME,
          "ibv_reg_mr_iova2",
          "libibverbs1 and ibverbs-providers on Debian or Ubuntu, libibverbs on Red Hat");

  private VerbsLibrary() {}

  /** Returns why libibverbs cannot be used, as a clause that can follow "because". */
  public static Optional<String> unavailable() {
    return PROBLEM;
  }

  /** Returns whether the library has a function that only its later versions have. */
  public static boolean has(String function) {
    return PROBLEM.isEmpty() && Libc.findLoaded(NAME, function).isPresent();
  }

  /**
   * Loads a library of rdma-core, or returns why it cannot be used.
   *
   * @param newest the newest of the functions that Pindown cannot do without
   */
  public static Optional<String> load(String library, String newest, String packages) {
    if (Libc.unavailable().isPresent()) {
      return Libc.unavailable();
    }
    try {
      return SymbolLookup.libraryLookup(library, Arena.global()).find(newest).isPresent()
          ? Optional.empty()
          : Optional.of(library + " is too old (install rdma-core 28 or later)");
    } catch (IllegalArgumentException _) {
      return Optional.of(library + " cannot be loaded (install " + packages + ")");
    }
  }
}
