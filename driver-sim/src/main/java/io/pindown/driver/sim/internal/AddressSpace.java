package io.pindown.driver.sim.internal;

import io.pindown.ffi.internal.os.Mapping;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.spi.ErrnoException;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * This process's memory by address, with no native function.
 *
 * <p>Unpinned memory can vanish under a transfer: a confined arena frees its first allocation
 * before its keys are revoked. So bytes go through {@code /proc/self/mem}, where that is an error
 * and not a crash. A system without the file gets plain copies.
 */
public final class AddressSpace implements AutoCloseable {
  private static final boolean HAS_MAPS = !Mapping.all().isEmpty();

  // Not a FileChannel, which closes for good when a thread that uses it is interrupted.
  private final @Nullable RandomAccessFile file = openFile();

  /** Refuses a range that is not all mapped with these rights, as far as the system tells. */
  static void require(long address, long length, boolean writable) {
    List<Mapping> mappings = mappings(address, length);
    mappings.removeIf(mapping -> !mapping.readable() || (writable && !mapping.writable()));
    if (Mapping.mappedPrefix(mappings, address, length) < length) {
      throw new ErrnoException("The simulated pin", ErrnoException.EFAULT);
    }
  }

  /** Returns the mappings that a range touches. Where the system does not tell, all is mapped. */
  static List<Mapping> mappings(long address, long length) {
    return HAS_MAPS
        ? Mapping.overlapping(address, length)
        : new ArrayList<>(List.of(new Mapping(address, address + length, "rw-p", 0, "00:00", "")));
  }

  /** Fills a target that lies in a byte array. */
  synchronized void read(long address, MemorySegment target) {
    if (file == null) {
      target.copyFrom(RawMemory.view(address, target.byteSize()));
    } else {
      read(file, address, target);
    }
  }

  /** Fills a target that lies in a byte array from a file. A failure is {@code EFAULT}. */
  static void read(RandomAccessFile file, long position, MemorySegment target) {
    try {
      file.seek(position);
      file.readFully(array(target), (int) target.address(), (int) target.byteSize());
    } catch (IOException e) {
      throw fault(e);
    }
  }

  /** Writes a source that lies in a byte array. */
  synchronized void write(long address, MemorySegment source) {
    if (file == null) {
      RawMemory.view(address, source.byteSize()).copyFrom(source);
    } else {
      write(file, address, source);
    }
  }

  /** Writes a source that lies in a byte array to a file. A failure is {@code EFAULT}. */
  static void write(RandomAccessFile file, long position, MemorySegment source) {
    try {
      file.seek(position);
      file.write(array(source), (int) source.address(), (int) source.byteSize());
    } catch (IOException e) {
      throw fault(e);
    }
  }

  @Override
  public synchronized void close() {
    try {
      if (file != null) {
        file.close();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static byte[] array(MemorySegment heap) {
    return (byte[]) heap.heapBase().orElseThrow();
  }

  private static ErrnoException fault(IOException cause) {
    ErrnoException fault = new ErrnoException("A copy by address", ErrnoException.EFAULT);
    fault.initCause(cause);
    return fault;
  }

  private static @Nullable RandomAccessFile openFile() {
    try {
      // Mode "rw" would create the file on a system that has the folder and no procfs.
      File path = new File("/proc/self/mem");
      return path.exists() ? new RandomAccessFile(path, "rw") : null;
    } catch (FileNotFoundException _) {
      return null;
    }
  }
}
