package io.pindown.it.memory;

import static io.pindown.ffi.internal.os.Libc.MAP_ANONYMOUS;
import static io.pindown.ffi.internal.os.Libc.MAP_FIXED;
import static io.pindown.ffi.internal.os.Libc.MAP_HUGETLB;
import static io.pindown.ffi.internal.os.Libc.MAP_HUGE_SHIFT;
import static io.pindown.ffi.internal.os.Libc.MAP_NORESERVE;
import static io.pindown.ffi.internal.os.Libc.MAP_PRIVATE;
import static io.pindown.ffi.internal.os.Libc.PROT_NONE;
import static io.pindown.ffi.internal.os.Libc.PROT_READ;
import static io.pindown.ffi.internal.os.Libc.PROT_WRITE;

import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.Mapping;
import io.pindown.ffi.internal.os.MappingDetail;
import io.pindown.ffi.internal.os.ProcessMemory;
import io.pindown.ffi.internal.os.RawMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Random;

/** Mappings of the tests' own, and what the kernel says of them. */
final class Pages {
  static final int MADV_DONTNEED = 4;
  static final long P = ProcessMemory.basePageSize();
  static final long HUGE = 2 << 20;
  static final int READ_WRITE = PROT_READ | PROT_WRITE;
  static final int HUGETLB = MAP_HUGETLB | (21 << MAP_HUGE_SHIFT);

  private static final int ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS;

  private Pages() {}

  /** Maps untouched small pages at a huge-page border, with inaccessible ones on both sides. */
  static MemorySegment map(Arena arena, long length) {
    long span = length + 2 * HUGE;
    long reserved = Libc.mmap(0, span, PROT_NONE, ANONYMOUS | MAP_NORESERVE, -1, 0);
    RawMemory.onClose(arena.scope(), () -> Libc.munmap(reserved, span));
    MemorySegment pages = RawMemory.view((reserved + HUGE) & -HUGE, length, arena);
    remap(pages, MAP_NORESERVE);
    return pages;
  }

  static MemorySegment mapHuge(Arena arena, long length) {
    MemorySegment pages = map(arena, length);
    remap(pages, HUGETLB);
    return pages;
  }

  /** Puts a new mapping in a range's place. */
  static void remap(MemorySegment pages, int flags) {
    Libc.mmap(pages.address(), pages.byteSize(), READ_WRITE, ANONYMOUS | MAP_FIXED | flags, -1, 0);
    // Where transparent huge pages are the default, io_uring would charge 2 MiB for a small range.
    Libc.madvise(pages.address(), pages.byteSize(), Libc.MADV_NOHUGEPAGE);
  }

  static void unmap(MemorySegment pages) {
    Libc.munmap(pages.address(), pages.byteSize());
  }

  /** Gives advice with no guard in between, and returns the error number. */
  static int advise(MemorySegment pages, int advice) {
    return Libc.madvise(pages.address(), pages.byteSize(), advice);
  }

  /** Returns a character per page: # with MADV_DONTFORK, a dot without, and _ for a hole. */
  static String flags(MemorySegment pages) {
    return flags(pages, P);
  }

  /** As {@link #flags(MemorySegment)}, for every so many bytes. */
  static String flags(MemorySegment pages, long step) {
    char[] flags = new char[(int) Math.ceilDiv(pages.byteSize(), step)];
    Arrays.fill(flags, '_');
    for (MappingDetail detail : MappingDetail.overlapping(pages.address(), pages.byteSize())) {
      for (int i = 0; i < flags.length; i++) {
        long address = pages.address() + i * step;
        if (detail.mapping().start() <= address && address < detail.mapping().end()) {
          flags[i] = detail.dontFork() ? '#' : '.';
        }
      }
    }
    return new String(flags);
  }

  static int mappings(MemorySegment pages) {
    return Mapping.overlapping(pages.address(), pages.byteSize()).size();
  }

  static byte[] pattern(long length, long seed) {
    byte[] bytes = new byte[Math.toIntExact(length)];
    new Random(seed).nextBytes(bytes);
    return bytes;
  }

  /** Fills a segment with a pattern, and returns that. */
  static byte[] fill(MemorySegment segment, long seed) {
    byte[] bytes = pattern(segment.byteSize(), seed);
    segment.copyFrom(MemorySegment.ofArray(bytes));
    return bytes;
  }
}
