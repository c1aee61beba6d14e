package io.pindown.driver.sim.internal;

import io.pindown.Capabilities.Pinning;
import io.pindown.PageMap;
import io.pindown.ffi.internal.os.Frames;
import io.pindown.ffi.internal.os.KernelPins;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.function.Function;

/** Real pins. Bytes move through the pin, not the mapping, so a stale registration shows. */
public final class KernelMemory implements Memory {
  private final KernelPins pins = new KernelPins();
  private final boolean realFrames;

  private KernelMemory() {
    try {
      realFrames = probe();
    } catch (RuntimeException | Error e) {
      pins.close();
      throw e;
    }
  }

  /** Opens real pins, or hands the reason why there are none, a clause, to the fallback. */
  public static Memory openOr(Function<String, Memory> fallback) {
    Optional<String> problem = Libc.unavailable();
    if (problem.isPresent()) {
      return fallback.apply(problem.get());
    }
    try {
      return new KernelMemory();
    } catch (ErrnoException e) {
      return fallback.apply(e.getMessage() + likelyCause(e.errno()));
    }
  }

  private static String likelyCause(int errno) {
    return switch (errno) {
      case ErrnoException.EPERM -> " (a seccomp profile or kernel.io_uring_disabled blocks it)";
      case ErrnoException.ENOMEM -> " (this user's memlock limit is used up; see ulimit -l)";
      case ErrnoException.EINVAL -> " (it needs Linux 5.19 or later)";
      default -> "";
    };
  }

  /** Tries all that a device will do, since a sandbox may allow a ring and refuse its use. */
  private boolean probe() {
    long size = Libc.pageSize();
    int flags = Libc.MAP_PRIVATE | Libc.MAP_ANONYMOUS;
    long page = Libc.mmap(0, size, Libc.PROT_READ | Libc.PROT_WRITE, flags, -1, 0);
    try {
      KernelPins.Pin pin = pins.pin(page, size);
      pin.write(0, MemorySegment.ofArray(new byte[1]));
      pin.release();
      return !Frames.of(page, size).assumed();
    } finally {
      Libc.munmap(page, size);
    }
  }

  @Override
  public Traits traits() {
    return new Traits(Pinning.KERNEL, realFrames, "kernel pins through io_uring", Libc.pageSize());
  }

  @Override
  public Pages pin(long address, long length, boolean writable) {
    try {
      return pinForWriting(address, length);
    } catch (ErrnoException e) {
      // io_uring pins only for writing. What is at least readable is read through its mapping.
      boolean refused =
          e.errno() == ErrnoException.EFAULT || e.errno() == ErrnoException.EOPNOTSUPP;
      if (writable || !refused || Libc.madvise(address, length, Libc.MADV_POPULATE_READ) != 0) {
        throw e;
      }
      return onDemand(address);
    }
  }

  private Pages pinForWriting(long address, long length) {
    KernelPins.Pin pin = pins.pin(address, length);
    try {
      return new Pinned(pin);
    } catch (Error e) {
      pin.release();
      throw e;
    }
  }

  @Override
  public Pages onDemand(long address) {
    return new Framed() {
      @Override
      public void read(long offset, MemorySegment target) {
        pins.readMapped(address + offset, target);
      }

      @Override
      public void write(long offset, MemorySegment source) {
        pins.writeMapped(address + offset, source);
      }
    };
  }

  @Override
  public void close() {
    pins.close();
  }

  private interface Framed extends Pages {
    @Override
    default Optional<PageMap> layout(RegionRequest request) {
      return Optional.of(Frames.of(request.address(), request.length()));
    }
  }

  private record Pinned(KernelPins.Pin pin) implements Framed {
    @Override
    public void read(long offset, MemorySegment target) {
      pin.read(offset, target);
    }

    @Override
    public void write(long offset, MemorySegment source) {
      pin.write(offset, source);
    }

    @Override
    public void release() {
      pin.release();
    }
  }
}
