package io.pindown.driver.sim;

import io.pindown.Capabilities;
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
final class KernelMemory extends Memory {
  private final KernelPins pins = new KernelPins();
  private final boolean realFrames;

  private KernelMemory() {
    super(Capabilities.Pinning.KERNEL, "kernel pins through io_uring");
    try {
      realFrames = probe();
    } catch (RuntimeException | Error e) {
      pins.close();
      throw e;
    }
  }

  /** Opens real pins, or hands the reason why there are none, a clause, to the fallback. */
  static Memory openOr(Function<String, Memory> fallback) {
    try {
      return Libc.unavailable().map(fallback).orElseGet(KernelMemory::new);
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
    long page = Libc.mapAnonymous(size, 0);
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
  long pageSize() {
    return Libc.pageSize();
  }

  @Override
  boolean hasRealFrames() {
    return realFrames;
  }

  @Override
  Pages pin(long address, long length, boolean writable) {
    try {
      // Java allocates the object before it evaluates the pin, so a full heap leaks none.
      return new RealPages(pins.pin(address, length));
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

  @Override
  Pages onDemand(long address) {
    return new RealPages(pins.unpinned(address));
  }

  @Override
  void close() {
    pins.close();
  }

  private record RealPages(KernelPins.Pin pin) implements Pages {
    @Override
    public void copy(long offset, MemorySegment burst, Direction direction) {
      if (direction == Direction.TO_MEMORY) {
        pin.write(offset, burst);
      } else {
        pin.read(offset, burst);
      }
    }

    @Override
    public Optional<PageMap> layout(RegionRequest request) {
      return Optional.of(Frames.of(request.address(), request.length()));
    }

    @Override
    public void release() {
      pin.release();
    }
  }
}
