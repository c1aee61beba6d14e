package io.pindown.ffi.internal.fabric;

import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.Mapping;
import io.pindown.ffi.internal.os.PageProbe;
import java.lang.foreign.Arena;
import java.util.List;

/** Finds out whether the CPU may touch a range, without taking the signal if it may not. */
public final class PageAccess {
  /** Above this, reading the list of mappings is quicker than faulting every page in. */
  private static final long MAX_POPULATED = 4 << 20;

  private static final long MADVISE = Native.libc("madvise");
  private static final long PAGE_MASK = Libc.pageSize() - 1;

  /** Whether the kernel has MADV_POPULATE_READ and MADV_POPULATE_WRITE: from Linux 5.14. */
  private static final boolean POPULATES = probe();

  private PageAccess() {}

  /** Checks a range of any length, on any kernel. It may take a millisecond. */
  public static boolean allows(long address, long length, boolean write) {
    if (POPULATES && length <= MAX_POPULATED) {
      return populate(address, length, write);
    }
    List<Mapping> mappings = Mapping.overlapping(address, length);
    return Mapping.mappedPrefix(mappings, address, length) == length
        && mappings.stream().allMatch(each -> each.readable() && (each.writable() || !write))
        // The list does not show that a mapping reaches past the end of its file.
        && stillAllows(address + length - 1, 1, false);
  }

  /**
   * Checks a range that is about to be touched, usually with one system call. Before Linux 5.14 it
   * finds only holes, and not a change of protection or a truncated file.
   */
  public static boolean stillAllows(long address, long length, boolean write) {
    boolean onePage = (address & PAGE_MASK) + length <= PAGE_MASK + 1;
    if (length == 0 || (onePage && PageProbe.allows(address, write))) {
      return true;
    }
    return POPULATES
        ? populate(address, length, write)
        : Libc.isMapped(address & ~PAGE_MASK, length + (address & PAGE_MASK));
  }

  private static boolean populate(long address, long length, boolean write) {
    int advice = write ? Libc.MADV_POPULATE_WRITE : Libc.MADV_POPULATE_READ;
    long start = address & ~PAGE_MASK;
    return (int) Native.call(MADVISE, start, address - start + length, advice) == 0;
  }

  private static boolean probe() {
    try (Arena arena = Arena.ofConfined()) {
      return populate(arena.allocate(1).address(), 1, true);
    }
  }
}
