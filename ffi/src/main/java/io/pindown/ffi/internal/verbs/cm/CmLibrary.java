package io.pindown.ffi.internal.verbs.cm;

import io.pindown.ffi.internal.os.Downcalls;
import io.pindown.ffi.internal.os.VerbsLibrary;
import io.pindown.ffi.internal.verbs.call.Verbs;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.Optional;

/** Loads librdmacm, once. Ask before any generated code, which throws without the library. */
public final class CmLibrary {
  private static final String NAME = "librdmacm.so.1";
  private static final Optional<String> PROBLEM =
      VerbsLibrary.load(
          NAME, "rdma_establish", "librdmacm1 on Debian or Ubuntu, librdmacm on Red Hat");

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
}
