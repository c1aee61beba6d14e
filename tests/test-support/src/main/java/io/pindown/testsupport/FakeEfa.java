package io.pindown.testsupport;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/**
 * The stand-in for EFA. {@link #run} makes a command line for it. The other methods are for a
 * process that runs on it and has listed its devices.
 */
public final class FakeEfa {
  private FakeEfa() {}

  /**
   * Returns a command that runs another on the stand-in, or skips the test if that cannot be built.
   *
   * @param options those of {@code bin/fake-efa}, such as {@code "--generation", "read"}
   */
  public static List<String> run(List<String> command, String... options) {
    Facilities.requireLinux();
    Facilities.requireProgram("gcc");
    Facilities.require(Files.exists(Path.of("/usr/include/infiniband/efadv.h")), "libibverbs-dev");
    String script = Facilities.inCheckout("bin/fake-efa").toString();
    return Stream.of(List.of(script), List.of(options), command).flatMap(List::stream).toList();
  }

  /** Returns the bytes that a real adapter would have pinned, or 0 in any other process. */
  public static long pinnedBytes() {
    return System.getenv().getOrDefault("LD_PRELOAD", "").contains("fake-efa")
        ? call("pinned", 0)
        : 0;
  }

  /** Returns how many writes the adapter has done for this process. */
  public static long writes() {
    return call("carried", 1);
  }

  /** Returns how many reads the adapter has done for this process. */
  public static long reads() {
    return call("carried", 2);
  }

  /** Returns how many completions were lost to a full queue. */
  public static long overflows() {
    return call("overflows", 0);
  }

  /** Returns how often a completion queue has signalled. */
  public static long signals() {
    return call("signals", 0);
  }

  /** Takes this process's adapter off the network, or puts it back. */
  public static void unplug(boolean unplugged) {
    var _ = call("unplug", unplugged ? 1 : 0);
  }

  /** Removes the device that was opened last, until it is opened again. */
  public static void remove() {
    var _ = call("remove", 0);
  }

  /** Stops every thread of a process that this one has talked to. Its adapter goes on working. */
  public static void stop(RunningProcess peer) throws IOException {
    var _ = call("lock_peer", peer.pid());
    try {
      peer.signal("STOP");
      for (int tries = 0; !isStopped(peer.pid()); tries++) {
        if (tries == 30_000) {
          throw new AssertionError("The process does not stop.");
        }
        LockSupport.parkNanos(1_000_000);
      }
    } finally {
      var _ = call("unlock_peer", peer.pid());
    }
  }

  private static boolean isStopped(long pid) throws IOException {
    try (Stream<Path> threads = Files.list(Path.of("/proc", Long.toString(pid), "task"))) {
      for (Path thread : threads.toList()) {
        if (!Files.readString(thread.resolve("status")).contains("(stopped)")) {
          return false;
        }
      }
      return true;
    } catch (NoSuchFileException _) {
      return false;
    }
  }

  /** A function that takes or returns nothing ignores the register. */
  @SuppressWarnings("restricted")
  private static long call(String name, long argument) {
    var library = SymbolLookup.libraryLookup("libibverbs.so.1", Arena.global());
    try {
      return (long)
          Linker.nativeLinker()
              .downcallHandle(FunctionDescriptor.of(JAVA_LONG, JAVA_LONG))
              .invokeExact(library.findOrThrow("fake_efa_" + name), argument);
    } catch (Throwable thrown) {
      throw new IllegalStateException("This process does not run on bin/fake-efa.", thrown);
    }
  }
}
