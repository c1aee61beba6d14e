package io.pindown.ffi.internal.os;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.spi.ErrnoException;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Finds the page sizes of the process's memory without reading smaps each time: by an ioctl from
 * Linux 6.11, and before that from the much shorter maps file.
 */
final class PageSizes {
  static final long BASE = findBase();

  private static final long AT_PAGESZ = 6;

  /** Page sizes by device and file name. The device alone would not do, as its number is reused. */
  private static final Map<String, Long> BY_FILE = new ConcurrentHashMap<>();

  private static final int MAX_FILES = 1024;

  private PageSizes() {}

  /** Pages of one size, from start to before end. */
  record Span(long start, long end, long pageSize) {}

  /** Returns the hugetlb mappings that a range touches, in address order. */
  static List<Span> hugetlb(long address, long length) {
    return Query.MAPS >= 0 ? Query.hugetlb(address, length) : hugetlbFromText(address, length);
  }

  static List<Span> hugetlbFromText(long address, long length) {
    List<Span> spans = new ArrayList<>();
    for (Mapping mapping : Mapping.overlapping(address, length)) {
      // hugetlbfs is on no disk, so its major number is 0.
      if (mapping.fileBacked() && mapping.device().startsWith("00:")) {
        long pageSize = pageSizeOf(mapping);
        if (pageSize > BASE) {
          spans.add(new Span(mapping.start(), mapping.end(), pageSize));
        }
      }
    }
    return spans;
  }

  private static long pageSizeOf(Mapping mapping) {
    String file = mapping.device() + mapping.name();
    Long known = BY_FILE.get(file);
    if (known != null) {
      return known;
    }
    for (MappingDetail detail : MappingDetail.overlapping(mapping.start(), 1)) {
      if (detail.mapping().device().equals(mapping.device())) {
        if (BY_FILE.size() >= MAX_FILES) {
          BY_FILE.clear();
        }
        BY_FILE.put(file, detail.pageSize());
        return detail.pageSize();
      }
    }
    return BASE;
  }

  private static long findBase() {
    String system = System.getProperty("os.name");
    if (!system.equals("Linux")) {
      boolean appleSilicon =
          system.startsWith("Mac") && System.getProperty("os.arch").equals("aarch64");
      return appleSilicon ? 16384 : 4096;
    }
    try (InputStream in = new FileInputStream("/proc/self/auxv")) {
      ByteBuffer pairs = ByteBuffer.wrap(in.readAllBytes()).order(ByteOrder.nativeOrder());
      for (int at = 0; at + 2 * Long.BYTES <= pairs.limit(); at += 2 * Long.BYTES) {
        if (pairs.getLong(at) == AT_PAGESZ) {
          return pairs.getLong(at + Long.BYTES);
        }
      }
    } catch (IOException _) {
      // A process may not read its own auxv after setcap.
    }
    List<MappingDetail> all = MappingDetail.overlapping(0, -1);
    return all.stream().mapToLong(MappingDetail::pageSize).min().orElse(4096);
  }

  /** PROCMAP_QUERY, which is newer than the headers that the bindings are generated from. */
  private static final class Query {
    private static final long PROCMAP_QUERY = 0xC068_6611L;
    private static final long COVERING_OR_NEXT = 0x10;

    // Offsets in the start of struct procmap_query, whose first field says how much is given.
    private static final long QUERY_FLAGS = 8;
    private static final long QUERY_ADDR = 16;
    private static final long VMA_START = 24;
    private static final long VMA_END = 32;
    private static final long VMA_PAGE_SIZE = 48;
    private static final long SIZE = 56;

    /** Open for the life of the process, or -1. */
    static final int MAPS = Libc.unavailable().isPresent() ? -1 : open();

    static List<Span> hugetlb(long address, long length) {
      List<Span> spans = new ArrayList<>();
      Span span = next(MAPS, address);
      while (span != null && span.start - address < length) {
        if (span.pageSize > BASE) {
          spans.add(span);
        }
        span = span.end - address < length ? next(MAPS, span.end) : null;
      }
      return spans;
    }

    /** Returns the mapping at an address, or else the next one. */
    private static @Nullable Span next(int maps, long address) {
      try (Arena arena = Arena.ofConfined()) {
        MemorySegment query = arena.allocate(SIZE, Long.BYTES);
        query.set(JAVA_LONG, 0, SIZE);
        query.set(JAVA_LONG, QUERY_FLAGS, COVERING_OR_NEXT);
        query.set(JAVA_LONG, QUERY_ADDR, address);
        if (Libc.ioctl(maps, PROCMAP_QUERY, query) != 0) {
          return null;
        }
        long pageSize = query.get(JAVA_LONG, VMA_PAGE_SIZE);
        return new Span(query.get(JAVA_LONG, VMA_START), query.get(JAVA_LONG, VMA_END), pageSize);
      }
    }

    private static int open() {
      try {
        int maps = Libc.open("/proc/self/maps", Libc.O_RDONLY);
        if (next(maps, 0) != null) {
          return maps;
        }
        Libc.close(maps);
      } catch (ErrnoException _) {
        // There is no /proc.
      }
      return -1;
    }
  }
}
