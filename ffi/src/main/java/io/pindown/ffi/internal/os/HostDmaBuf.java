package io.pindown.ffi.internal.os;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.ffi.internal.generated.libc.libc_h;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/**
 * Ordinary memory behind a file descriptor, such as the checks of dma-buf registration need without
 * a GPU. One thread uses it at a time, and whoever made it closes it.
 */
public final class HostDmaBuf implements AutoCloseable {
  private static final String DEVICE = "/dev/udmabuf";
  private static final int MFD_ALLOW_SEALING = 2;
  private static final int F_ADD_SEALS = 1033;
  private static final int F_SEAL_SHRINK = 2;
  private static final int UDMABUF_FLAGS_CLOEXEC = 1;

  /** {@code _IOW('u', 0x42, struct udmabuf_create)}. */
  private static final long UDMABUF_CREATE = 0x4018_7542L;

  private final MemorySegment bytes;
  private int fd;

  private HostDmaBuf(int fd, MemorySegment bytes) {
    this.fd = fd;
    this.bytes = bytes;
  }

  /** Returns why {@link #udmabuf} cannot work here, as a clause, or nothing if it can. */
  public static Optional<String> udmabufUnavailable() {
    return Files.isWritable(Path.of(DEVICE))
        ? Libc.unavailable()
        : Optional.of(DEVICE + " is missing or closed to this user");
  }

  /** Makes a real dma-buf of whole pages, with the kernel's udmabuf driver. */
  public static HostDmaBuf udmabuf(long length) {
    HostDmaBuf buffer = memfd(length);
    try {
      int exported = export(buffer.fd, length);
      Libc.close(buffer.fd);
      buffer.fd = exported;
      return buffer;
    } catch (RuntimeException | Error e) {
      buffer.close();
      throw e;
    }
  }

  /** Makes a memfd, which the simulator takes in place of a dma-buf and an adapter does not. */
  public static HostDmaBuf memfd(long length) {
    return memfd("pindown-dma-buf", length);
  }

  static HostDmaBuf memfd(String name, long length) {
    int fd = Libc.memfdCreate(name, Libc.MFD_CLOEXEC | MFD_ALLOW_SEALING);
    try {
      Libc.ftruncate(fd, length);
      long address = Libc.mmap(0, length, Libc.PROT_READ | Libc.PROT_WRITE, Libc.MAP_SHARED, fd, 0);
      return new HostDmaBuf(fd, RawMemory.view(address, length));
    } catch (RuntimeException | Error e) {
      Libc.close(fd);
      throw e;
    }
  }

  private static int export(int memfd, long length) {
    // If the seal fails, so does the ioctl, which needs it.
    var _ = libc_h.fcntl.makeInvoker(libc_h.C_INT).apply(memfd, F_ADD_SEALS, F_SEAL_SHRINK);
    int device = Libc.open(DEVICE, Libc.O_RDWR);
    try (Arena arena = Arena.ofConfined()) {
      // The struct has the ints memfd and flags, and the longs offset and size.
      MemorySegment request = arena.allocateFrom(JAVA_LONG, 0, 0, length);
      request.setAtIndex(JAVA_INT, 0, memfd);
      request.setAtIndex(JAVA_INT, 1, UDMABUF_FLAGS_CLOEXEC);
      return (int) Libc.check("UDMABUF_CREATE", Libc.ioctl(device, UDMABUF_CREATE, request));
    } finally {
      Libc.close(device);
    }
  }

  /** Returns the descriptor, or -1 once it is closed. */
  public int fd() {
    return fd;
  }

  /** Returns the CPU's view of the bytes, which is valid until {@link #close}. */
  public MemorySegment bytes() {
    return bytes;
  }

  /** Closes the descriptor and keeps the view, as a program may once it has registered. */
  public void closeDescriptor() {
    if (fd >= 0) {
      Libc.close(fd);
      fd = -1;
    }
  }

  /** Closes the descriptor and unmaps the view. Call it once. */
  @Override
  public void close() {
    closeDescriptor();
    Libc.munmap(bytes.address(), bytes.byteSize());
  }
}
