package io.pindown.ffi.internal.os;

import static io.pindown.ffi.internal.os.Downcalls.capturing;
import static io.pindown.ffi.internal.os.Downcalls.errno;
import static io.pindown.ffi.internal.os.Downcalls.newState;
import static io.pindown.ffi.internal.os.Downcalls.unchecked;

import io.pindown.ffi.internal.generated.libc.libc_h;
import io.pindown.ffi.internal.generated.libc.rlimit;
import io.pindown.spi.ErrnoException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Optional;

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
  public static final int MADV_DONTNEED = 4;
  public static final int MADV_DONTFORK = 10;
  public static final int MADV_DOFORK = 11;
  public static final int MADV_HUGEPAGE = 14;
  public static final int MADV_NOHUGEPAGE = 15;
  public static final int MADV_POPULATE_READ = 22;
  public static final int MADV_POPULATE_WRITE = 23;
  public static final int MREMAP_MAYMOVE = 1;
  public static final int MREMAP_FIXED = 2;
  public static final int MFD_CLOEXEC = 1;
  public static final int O_RDONLY = 0;
  public static final int O_RDWR = 2;
  public static final int O_CLOEXEC = 0x80000;
  public static final int RLIMIT_MEMLOCK = 8;

  private Libc() {}

  /**
   * Returns why no native call can be made, as a clause that can follow "because". Never throws.
   */
  public static Optional<String> unavailable() {
    return Platform.PROBLEM;
  }

  /** Returns the base page size. */
  public static long pageSize() {
    return PageSize.BYTES;
  }

  /** Maps memory and returns its address. */
  public static long mmap(
      long address, long length, int protection, int flags, int fd, long offset) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = newState(arena);
      return check(
          "mmap",
          ((MemorySegment)
                  Mmap.HANDLE.invokeExact(
                      state, pointer(address), length, protection, flags, fd, offset))
              .address(),
          state);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** Unmaps a range. */
  public static void munmap(long address, long length) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = newState(arena);
      check("munmap", (int) Munmap.HANDLE.invokeExact(state, pointer(address), length), state);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** Gives advice, and returns 0 or the error number: callers expect some failures. */
  public static int madvise(long address, long length, int advice) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = newState(arena);
      return (int) Madvise.HANDLE.invokeExact(state, pointer(address), length, advice) == 0
          ? 0
          : errno(state);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** Returns whether whole pages have no hole among them. It changes nothing. */
  public static boolean isMapped(long address, long length) {
    // Linux does no work for an asynchronous msync but to look for holes.
    return libc_h.msync(pointer(address), length, libc_h.MS_ASYNC()) == 0;
  }

  /** Changes the protection of whole pages. */
  public static void mprotect(long address, long length, int protection) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = newState(arena);
      check(
          "mprotect",
          (int) Mprotect.HANDLE.invokeExact(state, pointer(address), length, protection),
          state);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** Resizes or moves a mapping and returns its address; {@code target} is for MREMAP_FIXED. */
  public static long mremap(long address, long length, long newLength, int flags, long target) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = newState(arena);
      return check(
          "mremap",
          ((MemorySegment)
                  Mremap.HANDLE.invokeExact(
                      state, pointer(address), length, newLength, flags, pointer(target)))
              .address(),
          state);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** Creates an anonymous file and returns its descriptor. */
  public static int memfdCreate(String name, int flags) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = newState(arena);
      return (int)
          check(
              "memfd_create",
              (int) MemfdCreate.HANDLE.invokeExact(state, arena.allocateFrom(name), flags),
              state);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** Sets a file's length. */
  public static void ftruncate(int fd, long length) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = newState(arena);
      check("ftruncate", (int) Ftruncate.HANDLE.invokeExact(state, fd, length), state);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** Reads into native memory and returns the count, which may be short. */
  public static long pread(int fd, long address, long length, long offset) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = newState(arena);
      return check(
          "pread",
          (long) Pread.HANDLE.invokeExact(state, fd, pointer(address), length, offset),
          state);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** Writes from native memory and returns the count, which may be short. */
  public static long pwrite(int fd, long address, long length, long offset) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = newState(arena);
      return check(
          "pwrite",
          (long) Pwrite.HANDLE.invokeExact(state, fd, pointer(address), length, offset),
          state);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** Opens an existing file, always with O_CLOEXEC, and returns its descriptor. */
  public static int open(String path, int flags) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = newState(arena);
      return (int)
          check(
              "open",
              (int) Open.HANDLE.invokeExact(state, arena.allocateFrom(path), flags | O_CLOEXEC, 0),
              state);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** Returns the result of an ioctl, or the negated error number. */
  public static int ioctl(int fd, long request, MemorySegment argument) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = newState(arena);
      int result = (int) Ioctl.HANDLE.invokeExact(state, fd, request, argument);
      return result == -1 ? -errno(state) : result;
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** Returns the result of a system call, or the negated error number. */
  public static long syscall(long number, long a, long b, long c, long d, long e, long f) {
    try (Arena arena = Arena.ofConfined()) {
      return syscall(newState(arena), number, a, b, c, d, e, f);
    }
  }

  /** The same with a {@link Downcalls#newState} that the caller keeps, to save allocating one. */
  static long syscall(
      MemorySegment state, long number, long a, long b, long c, long d, long e, long f) {
    try {
      long result = (long) Syscall.HANDLE.invokeExact(state, number, a, b, c, d, e, f);
      return result == -1 ? -errno(state) : result;
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  /** Closes a descriptor. Linux frees it even when it reports an error, so none is passed on. */
  public static void close(int fd) {
    var _ = libc_h.close(fd);
  }

  /** Returns the limits of a resource such as {@link #RLIMIT_MEMLOCK}. */
  public static Limit getrlimit(int resource) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment limit = rlimit.allocate(arena);
      if (libc_h.getrlimit(resource, limit) != 0) {
        // With a valid pointer, an unknown resource is the only way to fail.
        throw new ErrnoException("getrlimit", ErrnoException.EINVAL);
      }
      return new Limit(saturate(rlimit.rlim_cur(limit)), saturate(rlimit.rlim_max(limit)));
    }
  }

  /** Returns a symbol of a library that the process has loaded already. It loads nothing. */
  public static Optional<MemorySegment> findLoaded(String library, String symbol) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment handle =
          libc_h.dlopen(arena.allocateFrom(library), libc_h.RTLD_LAZY() | libc_h.RTLD_NOLOAD());
      if (handle.address() == 0) {
        return Optional.empty();
      }
      // The handle stays open, so that the library cannot be unloaded under the symbol.
      long address = libc_h.dlsym(handle, arena.allocateFrom(symbol)).address();
      return address == 0 ? Optional.empty() : Optional.of(pointer(address));
    }
  }

  /**
   * A resource limit, where {@code Long.MAX_VALUE} stands for none.
   *
   * @param soft the limit in force
   * @param hard how far the process may raise it
   */
  public record Limit(long soft, long hard) {}

  private static long saturate(long unsigned) {
    return unsigned < 0 ? Long.MAX_VALUE : unsigned;
  }

  private static MemorySegment pointer(long address) {
    return MemorySegment.ofAddress(address);
  }

  private static long check(String call, long result, MemorySegment state) {
    if (result == -1) {
      throw new ErrnoException(call, errno(state));
    }
    return result;
  }

  // Each handle has a class of its own, so that it is linked only when used: linking takes
  // milliseconds.

  private static final class PageSize {
    static final long BYTES = libc_h.getpagesize();
  }

  private static final class Mmap {
    static final MethodHandle HANDLE = capturing(libc_h.mmap$address(), libc_h.mmap$descriptor());
  }

  private static final class Munmap {
    static final MethodHandle HANDLE =
        capturing(libc_h.munmap$address(), libc_h.munmap$descriptor());
  }

  private static final class Madvise {
    static final MethodHandle HANDLE =
        capturing(libc_h.madvise$address(), libc_h.madvise$descriptor());
  }

  private static final class Mprotect {
    static final MethodHandle HANDLE =
        capturing(libc_h.mprotect$address(), libc_h.mprotect$descriptor());
  }

  private static final class Mremap {
    private static final libc_h.mremap CALL = libc_h.mremap.makeInvoker(libc_h.C_POINTER);
    static final MethodHandle HANDLE = capturing(libc_h.mremap.address(), CALL.descriptor(), 4);
  }

  private static final class MemfdCreate {
    static final MethodHandle HANDLE =
        capturing(libc_h.memfd_create$address(), libc_h.memfd_create$descriptor());
  }

  private static final class Ftruncate {
    static final MethodHandle HANDLE =
        capturing(libc_h.ftruncate$address(), libc_h.ftruncate$descriptor());
  }

  private static final class Pread {
    static final MethodHandle HANDLE = capturing(libc_h.pread$address(), libc_h.pread$descriptor());
  }

  private static final class Pwrite {
    static final MethodHandle HANDLE =
        capturing(libc_h.pwrite$address(), libc_h.pwrite$descriptor());
  }

  private static final class Open {
    private static final libc_h.open CALL = libc_h.open.makeInvoker(libc_h.C_INT);
    static final MethodHandle HANDLE = capturing(libc_h.open.address(), CALL.descriptor(), 2);
  }

  private static final class Ioctl {
    private static final libc_h.ioctl CALL = libc_h.ioctl.makeInvoker(libc_h.C_POINTER);
    static final MethodHandle HANDLE = capturing(libc_h.ioctl.address(), CALL.descriptor(), 2);
  }

  private static final class Syscall {
    private static final libc_h.syscall CALL =
        libc_h.syscall.makeInvoker(
            libc_h.C_LONG,
            libc_h.C_LONG,
            libc_h.C_LONG,
            libc_h.C_LONG,
            libc_h.C_LONG,
            libc_h.C_LONG);
    static final MethodHandle HANDLE = capturing(libc_h.syscall.address(), CALL.descriptor(), 1);
  }
}
