package io.pindown.ffi.internal.os;

import static io.pindown.ffi.internal.os.Downcalls.callInt;
import static io.pindown.ffi.internal.os.Downcalls.callLong;
import static io.pindown.ffi.internal.os.Downcalls.errno;

import io.pindown.PindownException;
import io.pindown.ffi.internal.generated.libc.libc_h;
import io.pindown.spi.ErrnoException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.Optional;
import java.util.Set;

/**
 * The C library on Linux x86-64 and aarch64. Ask {@link #unavailable()} before any other method. A
 * failure is an {@link ErrnoException}, unless the method says that it returns the error.
 */
public final class Libc {
  // Literals, since reading a generated constant needs native access. A test checks them with gcc.
  public static final int PROT_NONE = 0;
  public static final int PROT_READ = 1;
  public static final int PROT_WRITE = 2;
  public static final int MAP_SHARED = 1;
  public static final int MAP_PRIVATE = 2;
  public static final int MAP_FIXED = 0x10;
  public static final int MAP_ANONYMOUS = 0x20;
  public static final int MAP_NORESERVE = 0x4000;
  public static final int MAP_HUGETLB = 0x40000;
  public static final int MAP_HUGE_SHIFT = 26;
  public static final int MADV_DONTFORK = 10;
  public static final int MADV_DOFORK = 11;
  public static final int MADV_HUGEPAGE = 14;
  public static final int MADV_NOHUGEPAGE = 15;
  public static final int MADV_POPULATE_READ = 22;
  public static final int MADV_POPULATE_WRITE = 23;
  public static final int MFD_CLOEXEC = 1;
  public static final int O_RDONLY = 0;
  public static final int O_RDWR = 2;
  public static final int O_CLOEXEC = 0x80000;

  private static final Optional<String> PROBLEM =
      probe(System.getProperty("os.name"), System.getProperty("os.arch"));

  private Libc() {}

  /** Returns why no native call can be made, as a clause that can follow "because". */
  public static Optional<String> unavailable() {
    return PROBLEM;
  }

  /** It never throws, since the class could then not be asked why it cannot be used. */
  static Optional<String> probe(String os, String arch) {
    if (!os.equals("Linux") || !Set.of("amd64", "x86_64", "aarch64").contains(arch)) {
      return Optional.of(
          "native calls need Linux on x86-64 or aarch64, and this is %s on %s".formatted(os, arch));
    }
    try {
      // First, as a generated class that fails to initialize would hide the cause.
      var _ = RawMemory.view(0, 0);
      var _ = pageSize();
      return Optional.empty();
    } catch (PindownException _) {
      return Optional.of("the JVM denies native access (start it with " + RawMemory.flag() + ")");
    } catch (RuntimeException | LinkageError e) {
      return Optional.of(
          "the C library cannot be called (" + (e.getCause() == null ? e : e.getCause()) + ")");
    }
  }

  /** Returns the base page size. */
  public static long pageSize() {
    return libc_h.getpagesize();
  }

  /** Maps memory and returns its address. */
  public static long mmap(
      long address, long length, int protection, int flags, int fd, long offset) {
    return check(
        "mmap", callLong(libc_h.mmap$address(), address, length, protection, flags, fd, offset));
  }

  /** Maps new private memory for reading and writing, and returns its address. */
  public static long mapAnonymous(long length, int moreFlags) {
    return mmap(0, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | moreFlags, -1, 0);
  }

  /** Unmaps a range. */
  public static void munmap(long address, long length) {
    check("munmap", callInt(libc_h.munmap$address(), address, length));
  }

  /** Gives advice, and returns 0 or the error number: callers expect some failures. */
  public static int madvise(long address, long length, int advice) {
    return -callInt(libc_h.madvise$address(), address, length, advice);
  }

  /** Returns whether whole pages have no hole among them. It changes nothing. */
  public static boolean isMapped(long address, long length) {
    // Linux does no work for an asynchronous msync but to look for holes.
    return libc_h.msync(MemorySegment.ofAddress(address), length, libc_h.MS_ASYNC()) == 0;
  }

  /** Changes the protection of whole pages. */
  public static void mprotect(long address, long length, int protection) {
    check("mprotect", callInt(libc_h.mprotect$address(), address, length, protection));
  }

  /** Creates an anonymous file and returns its descriptor. */
  public static int memfdCreate(String name, int flags) {
    return openNamed("memfd_create", libc_h.memfd_create$address(), name, flags);
  }

  /** Sets a file's length. */
  public static void ftruncate(int fd, long length) {
    check("ftruncate", callInt(libc_h.ftruncate$address(), fd, length));
  }

  /** Reads into native memory and returns the count, which may be short. */
  public static long pread(int fd, long address, long length, long offset) {
    return check("pread", callLong(libc_h.pread$address(), fd, address, length, offset));
  }

  /** Writes from native memory and returns the count, which may be short. */
  public static long pwrite(int fd, long address, long length, long offset) {
    return check("pwrite", callLong(libc_h.pwrite$address(), fd, address, length, offset));
  }

  /** Opens an existing file, always with O_CLOEXEC, and returns its descriptor. */
  public static int open(String path, int flags) {
    return openNamed("open", libc_h.open.address(), path, flags | O_CLOEXEC);
  }

  /** Returns the result of an ioctl, or the negated error number. */
  public static int ioctl(int fd, long request, MemorySegment argument) {
    try {
      return callInt(libc_h.ioctl.address(), fd, request, argument.address());
    } finally {
      Reference.reachabilityFence(argument);
    }
  }

  /** Returns the result of a system call, or the negated error number. */
  public static long syscall(long number, long a, long b, long c, long d, long e, long f) {
    return callLong(libc_h.syscall.address(), number, a, b, c, d, e, f);
  }

  /** The same with a {@link Downcalls#newState} that the caller keeps, to save allocating one. */
  static long syscall(
      MemorySegment state, long number, long a, long b, long c, long d, long e, long f) {
    long result = Downcalls.call(state, libc_h.syscall.address(), number, a, b, c, d, e, f);
    return result == -1 ? -errno(state) : result;
  }

  /** Closes a descriptor. Linux frees it even when it reports an error, so none is passed on. */
  public static void close(int fd) {
    var _ = libc_h.close(fd);
  }

  /** Returns a symbol of a library that the process has loaded already. It loads nothing. */
  public static Optional<MemorySegment> findLoaded(String library, String symbol) {
    try (Arena arena = Arena.ofConfined()) {
      // The handle stays open, so that the library cannot be unloaded under the symbol.
      MemorySegment handle =
          libc_h.dlopen(arena.allocateFrom(library), libc_h.RTLD_LAZY() | libc_h.RTLD_NOLOAD());
      long address =
          handle.address() == 0 ? 0 : libc_h.dlsym(handle, arena.allocateFrom(symbol)).address();
      return address == 0 ? Optional.empty() : Optional.of(MemorySegment.ofAddress(address));
    }
  }

  private static int openNamed(String call, MemorySegment function, String name, int flags) {
    try (Arena arena = Arena.ofConfined()) {
      return (int) check(call, callInt(function, arena.allocateFrom(name).address(), flags));
    }
  }

  /** Returns a result, unless it is a negated error number. */
  static long check(String call, long result) {
    if (result < 0) {
      throw new ErrnoException(call, (int) -result);
    }
    return result;
  }
}
