package io.pindown.ffi.internal.os;

import static java.lang.foreign.MemoryLayout.PathElement.groupElement;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.spi.ErrnoException;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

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
    String system = System.getProperty("os.name", "");
    if (!system.equals("Linux")) {
      boolean appleSilicon =
          system.startsWith("Mac") && "aarch64".equals(System.getProperty("os.arch"));
      return appleSilicon ? 16384 : 4096;
    }
    try (InputStream in = new FileInputStream("/proc/self/auxv")) {
      ByteBuffer pairs = ByteBuffer.wrap(in.readAllBytes()).order(ByteOrder.nativeOrder());
      for (int at = 0; at + 2 * Long.BYTES <= pairs.limit(); at += 2 * Long.BYTES) {
        if (pairs.getLong(at) == AT_PAGESZ) {
          return pairs.getLong(at + Long.BYTES);
        }
      }
      return guessBase();
    } catch (IOException e) {
      return guessBase();
    }
  }

  /** For a process that may not read its own auxv, as after setcap. */
  private static long guessBase() {
    return MappingDetail.overlapping(0, -1).stream()
        .mapToLong(MappingDetail::pageSize)
        .min()
        .orElse(4096);
  }

  /** PROCMAP_QUERY, which is newer than the headers that the bindings are generated from. */
  private static final class Query {
    private static final long PROCMAP_QUERY = 0xC068_6611L;
    private static final long COVERING_OR_NEXT = 0x10;

    /** The start of {@code struct procmap_query}; its size field says how much is given. */
    private static final MemoryLayout LAYOUT =
        MemoryLayout.structLayout(
            JAVA_LONG.withName("size"),
            JAVA_LONG.withName("query_flags"),
            JAVA_LONG.withName("query_addr"),
            JAVA_LONG.withName("vma_start"),
            JAVA_LONG.withName("vma_end"),
            JAVA_LONG.withName("vma_flags"),
            JAVA_LONG.withName("vma_page_size"));

    /** Open for the life of the process, or -1. */
    static final int MAPS = open();

    static List<Span> hugetlb(long address, long length) {
      List<Span> spans = new ArrayList<>();
      try (Arena arena = Arena.ofConfined()) {
        MemorySegment query = arena.allocate(LAYOUT);
        long next = address;
        while (next - address < length
            && ask(MAPS, query, next)
            && query.get(JAVA_LONG, offset("vma_start")) - address < length) {
          next = query.get(JAVA_LONG, offset("vma_end"));
          long pageSize = query.get(JAVA_LONG, offset("vma_page_size"));
          if (pageSize > BASE) {
            spans.add(new Span(query.get(JAVA_LONG, offset("vma_start")), next, pageSize));
          }
        }
      }
      return spans;
    }

    private static boolean ask(int maps, MemorySegment query, long address) {
      query.set(JAVA_LONG, offset("size"), LAYOUT.byteSize());
      query.set(JAVA_LONG, offset("query_flags"), COVERING_OR_NEXT);
      query.set(JAVA_LONG, offset("query_addr"), address);
      return Libc.ioctl(maps, PROCMAP_QUERY, query) == 0;
    }

    private static int open() {
      if (Libc.unavailable().isPresent()) {
        return -1;
      }
      try (Arena arena = Arena.ofConfined()) {
        int maps = Libc.open("/proc/self/maps", Libc.O_RDONLY);
        if (ask(maps, arena.allocate(LAYOUT), 0)) {
          return maps;
        }
        Libc.close(maps);
        return -1;
      } catch (ErrnoException e) {
        return -1;
      }
    }

    private static long offset(String field) {
      return LAYOUT.byteOffset(groupElement(field));
    }
  }
}
