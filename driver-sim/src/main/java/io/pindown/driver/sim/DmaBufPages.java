package io.pindown.driver.sim;

import io.pindown.DmaBuf;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.spi.ErrnoException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Optional;

/**
 * The pages of a dma-buf. The simulator has no DMA, so it needs an exporter that the CPU can map,
 * such as udmabuf. It also takes a memfd, so that a program can be tested where there is no
 * exporter. Either way it keeps a reference of its own, and the caller may close the descriptor.
 */
final class DmaBufPages {
  private DmaBufPages() {}

  /** Opens the pages from the one at offset {@code first} to the end of the range. */
  static Pages open(DmaBuf buffer, long first, boolean writable) {
    Path descriptor = Path.of("/proc/self/fd/" + buffer.fd());
    try {
      String target = Files.readSymbolicLink(descriptor).toString();
      boolean memfd = target.startsWith("/memfd:");
      if (!memfd && !target.startsWith("/dmabuf:") && !target.equals("anon_inode:dmabuf")) {
        throw invalid(buffer, "the descriptor is %s, and not a dma-buf".formatted(target));
      }
      long size = Files.size(descriptor);
      if (buffer.offset() + buffer.length() > size) {
        throw invalid(buffer, "it has only %d bytes".formatted(size));
      }
      return memfd
          ? new OfFile(new RandomAccessFile(descriptor.toFile(), writable ? "rw" : "r"), first)
          : map(buffer, first, writable);
    } catch (NoSuchFileException _) {
      throw invalid(buffer, "the descriptor is not open");
    } catch (IOException e) {
      throw new PindownException(
          Reason.DEVICE_ERROR, "Cannot register %s: %s.".formatted(buffer, e), e);
    }
  }

  private static Pages map(DmaBuf buffer, long first, boolean writable) {
    Optional<String> problem = Libc.unavailable();
    if (problem.isPresent()) {
      throw new PindownException(
          Reason.UNAVAILABLE, "Cannot map %s, because %s.".formatted(buffer, problem.get()));
    }
    long length = buffer.offset() + buffer.length() - first;
    int protection = Libc.PROT_READ | (writable ? Libc.PROT_WRITE : 0);
    try {
      long address = Libc.mmap(0, length, protection, Libc.MAP_SHARED, buffer.fd(), first);
      return new OfMapping(RawMemory.view(address, length));
    } catch (ErrnoException e) {
      throw new PindownException(
          Reason.UNSUPPORTED,
          ("Cannot register %s: the simulator must map it for %s, and %s. Memory that the CPU"
                  + " cannot map, as on most GPUs, needs a real adapter.")
              .formatted(buffer, writable ? "writing" : "reading", e.getMessage()),
          e);
    }
  }

  private static PindownException invalid(DmaBuf buffer, String why) {
    return new PindownException(
        Reason.INVALID_ARGUMENT, "Cannot register %s: %s.".formatted(buffer, why));
  }

  /** A dma-buf never shrinks, so a plain copy cannot fault. */
  private record OfMapping(MemorySegment mapping) implements Pages {
    @Override
    public void copy(long offset, MemorySegment burst, Direction direction) {
      direction.copy(mapping.asSlice(offset), burst);
    }

    @Override
    public void release() {
      Libc.munmap(mapping.address(), mapping.byteSize());
    }
  }

  /** A memfd may be cut short, so it is used as a file, where that is an error and not a crash. */
  private record OfFile(RandomAccessFile file, long first) implements Pages {
    @Override
    public void copy(long offset, MemorySegment burst, Direction direction) {
      direction.copy(file, first + offset, burst);
    }

    @Override
    public void release() {
      try {
        file.close();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
