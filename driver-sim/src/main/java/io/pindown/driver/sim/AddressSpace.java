package io.pindown.driver.sim;

import io.pindown.ffi.internal.os.Mapping;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.spi.ErrnoException;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.RandomAccessFile;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * This process's memory by address, with no native function.
 *
 * <p>Unpinned memory can vanish under a transfer. So bytes go through {@code /proc/self/mem}, where
 * that is an error and not a crash. A system without the file gets plain copies.
 */
final class AddressSpace {
  private static final boolean HAS_MAPS = !Mapping.overlapping(0, -1).isEmpty();

  // Not a FileChannel, which closes for good when a thread that uses it is interrupted.
  private static final @Nullable RandomAccessFile FILE = openFile();

  private AddressSpace() {}

  /** Refuses a range that is not all mapped with these rights, as far as the system tells. */
  static void require(long address, long length, boolean writable) {
    List<Mapping> usable =
        mappings(address, length).stream()
            .filter(mapping -> mapping.readable() && (mapping.writable() || !writable))
            .toList();
    if (Mapping.mappedPrefix(usable, address, length) < length) {
      throw new ErrnoException("The simulated pin", ErrnoException.EFAULT);
    }
  }

  /** Returns the mappings that a range touches. Where the system does not tell, all is mapped. */
  static List<Mapping> mappings(long address, long length) {
    return HAS_MAPS
        ? Mapping.overlapping(address, length)
        : List.of(new Mapping(address, address + length, "rw-p", 0, "00:00", ""));
  }

  /** Does what {@link Pages#copy} says, at an address. */
  static synchronized void copy(long address, MemorySegment bytes, Direction direction) {
    if (FILE == null) {
      direction.copy(RawMemory.view(address, bytes.byteSize()), bytes);
    } else {
      direction.copy(FILE, address, bytes);
    }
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
