package io.pindown.ffi.internal.verbs.cm;

import io.pindown.ffi.internal.os.Downcalls;
import io.pindown.ffi.internal.verbs.call.Verbs;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.ref.Reference;
import java.util.Optional;

/** Loads librdmacm, once. Ask before any generated code, which throws without the library. */
public final class CmLibrary {
  private static final String NAME = "librdmacm.so.1";
  private static final Optional<String> PROBLEM = probe();

  private CmLibrary() {}

  /** Returns why librdmacm cannot be used, as a clause that can follow "because". */
  public static Optional<String> unavailable() {
    return PROBLEM;
  }

  /** Calls a function that reports failure by -1 and errno, with segments and integers. */
  static int call(String name, MemorySegment function, Object... arguments) {
    try {
      int result = Downcalls.callInt(function, Downcalls.words(arguments));
      Verbs.check(name, result);
      return result;
    } finally {
      Reference.reachabilityFence(arguments);
    }
  }

  private static Optional<String> probe() {
    try {
      // The newest of the functions that we need.
      return SymbolLookup.libraryLookup(NAME, Arena.global()).find("rdma_establish").isPresent()
          ? Optional.empty()
          : Optional.of(NAME + " is too old (install rdma-core 28 or later)");
    } catch (IllegalArgumentException _) {
      return Optional.of(
          NAME
              + " cannot be loaded (install librdmacm1 on Debian or Ubuntu, librdmacm on Red Hat)");
    }
  }
}
