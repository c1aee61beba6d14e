package io.pindown.ffi.internal.os;

import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.os.PageSizes.Span;
import io.pindown.spi.Sizes;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * Where the process's pages lie. Without CAP_SYS_ADMIN the kernel hides the frames, and they are
 * made up: the same for a page every time, and contiguous only within a huge page.
 */
public final class Frames {
  /** 64 GiB of 4 KiB pages, whose scattered frames take 256 MiB of heap. */
  private static final long MAX_PAGES = 1L << 24;

  private static final long PAGE = PageSizes.BASE;
  private static final long PRESENT = 1L << 63;
  private static final long FRAME_MASK = (1L << 55) - 1;
  private static final int ENTRIES_PER_READ = 4096;

  private static volatile boolean hidden;

  private Frames() {}

  /**
   * Returns the layout of a range whose pages are present, as pinned ones are.
   *
   * @throws PindownException if the range is too large or lies outside user space
   */
  public static PageMap of(long address, long length) {
    check(address, length);
    List<Span> hugetlb = PageSizes.hugetlb(address, length);
    return real(address, length)
        .orElseGet(() -> madeUp(address, length, hugetlb))
        .withHugetlb(covers(hugetlb, address, length));
  }

  /**
   * Faults in the pages of a live native segment that is not empty, with their contents unchanged,
   * and returns their layout. Nothing holds them in place afterwards.
   *
   * @throws PindownException if it is too large or not all mapped
   */
  public static PageMap ofLive(MemorySegment segment) {
    long address = segment.address();
    long length = segment.byteSize();
    check(address, length);
    try {
      boolean present = Proc.lineCount("/proc/self/maps") > 0 && faultIn(address, length);
      List<Span> hugetlb = PageSizes.hugetlb(address, length);
      // An untouched page that was only read shows the zero page, which no pin would get.
      return (present ? real(address, length) : Optional.<PageMap>empty())
          .orElseGet(() -> madeUp(address, length, withTransparent(hugetlb, address, length)))
          .withHugetlb(covers(hugetlb, address, length));
    } finally {
      Reference.reachabilityFence(segment);
    }
  }

  private static void check(long address, long length) {
    if (length / PAGE > MAX_PAGES) {
      String why = "the most is " + Sizes.format(MAX_PAGES * PAGE) + ". Take it in slices.";
      throw refuse(Reason.TOO_LARGE, address, length, why);
    }
    if (address >>> 60 != 0) {
      throw refuse(Reason.UNMAPPED, address, length, "that is not an address in user space.");
    }
  }

  /** Returns whether every page is now the one that a pin would get. */
  private static boolean faultIn(long address, long length) {
    List<Mapping> mappings =
        Mapping.overlapping(address, length).stream().filter(Mapping::readable).toList();
    long mapped = Mapping.mappedPrefix(mappings, address, length);
    if (mapped < length) {
      String why = "nothing readable is mapped at 0x%x.".formatted(address + mapped);
      throw refuse(Reason.UNMAPPED, address, length, why + " Check the address and length.");
    }
    long memory = Proc.meminfo("MemTotal").orElse(Long.MAX_VALUE);
    if (length > memory) {
      String why =
          "the machine has only " + Sizes.format(memory) + ". Describe the layout instead.";
      throw refuse(Reason.TOO_LARGE, address, length, why);
    }
    return Libc.unavailable().isEmpty()
        && mappings.stream()
            .allMatch(mapping -> {
              boolean copies = mapping.writable() && !mapping.shared();
              int advice = copies ? Libc.MADV_POPULATE_WRITE : Libc.MADV_POPULATE_READ;
              return mapping.advise(address, length, advice) == 0;
            });
  }

  private static Optional<PageMap> real(long address, long length) {
    if (hidden) {
      return Optional.empty();
    }
    long pages = (address + length - 1) / PAGE - address / PAGE + 1;
    ByteBuffer entries = ByteBuffer.allocate((int) Math.min(pages, ENTRIES_PER_READ) * Long.BYTES);
    entries.order(ByteOrder.nativeOrder());
    Extents extents = new Extents();
    try (RandomAccessFile pagemap = new RandomAccessFile("/proc/self/pagemap", "r")) {
      pagemap.seek(address / PAGE * Long.BYTES);
      for (long left = pages; left > 0; left -= ENTRIES_PER_READ) {
        int count = (int) Math.min(left, ENTRIES_PER_READ);
        pagemap.readFully(entries.array(), 0, count * Long.BYTES);
        for (int i = 0; i < count; i++) {
          long entry = entries.getLong(i * Long.BYTES);
          if ((entry & PRESENT) == 0 || (entry & FRAME_MASK) == 0) {
            hidden = (entry & PRESENT) != 0;
            return Optional.empty();
          }
          extents.append((entry & FRAME_MASK) * PAGE, PAGE);
        }
      }
    } catch (IOException e) {
      return Optional.empty();
    }
    return Optional.of(PageMap.of(address, length, extents, PAGE));
  }

  /**
   * Makes up frames. A page of size s at address v gets the frame at 2v + s, so no two pages
   * overlap or are neighbours on the bus.
   */
  static PageMap madeUp(long address, long length, List<Span> huge) {
    Extents extents = new Extents();
    long end = (address + length + PAGE - 1) & -PAGE;
    int span = 0;
    for (long at = address & -PAGE; at < end; ) {
      while (span < huge.size() && huge.get(span).end() <= at) {
        span++;
      }
      long size =
          span < huge.size() && huge.get(span).start() <= at ? huge.get(span).pageSize() : PAGE;
      long page = at & -size;
      long next = Math.min(page + size, end);
      extents.append(2 * page + size + (at - page), next - at);
      at = next;
    }
    return PageMap.of(address, length, extents, PAGE).withAssumed(true);
  }

  /** Adds the mappings that are on transparent huge pages wherever one fits. */
  private static List<Span> withTransparent(List<Span> hugetlb, long address, long length) {
    long size = Proc.number("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size").orElse(0);
    if (size == 0) {
      return hugetlb;
    }
    List<Span> spans = new ArrayList<>(hugetlb);
    for (MappingDetail detail : MappingDetail.overlapping(address, length)) {
      long start = (detail.mapping().start() + size - 1) & -size;
      long end = detail.mapping().end() & -size;
      if (start < end && detail.transparentHugeBytes() == end - start) {
        spans.add(new Span(start, end, size));
      }
    }
    spans.sort(Comparator.comparingLong(Span::start));
    return spans;
  }

  private static boolean covers(List<Span> spans, long address, long length) {
    long end = address + length;
    return spans.stream()
            .mapToLong(it -> Math.min(end, it.end()) - Math.max(address, it.start()))
            .sum()
        == length;
  }

  private static PindownException refuse(Reason reason, long address, long length, String why) {
    return new PindownException(
        reason,
        "Cannot list the pages of %s at 0x%x: %s".formatted(Sizes.format(length), address, why));
  }

  /** A list that merges adjacent extents, and stores them as numbers to save heap. */
  private static final class Extents extends AbstractList<Extent> {
    private long[] pairs = new long[16];
    private int used;

    void append(long busAddress, long byteCount) {
      if (used > 0 && pairs[used - 2] + pairs[used - 1] == busAddress) {
        pairs[used - 1] += byteCount;
        return;
      }
      if (used == pairs.length) {
        pairs = Arrays.copyOf(pairs, 2 * used);
      }
      pairs[used++] = busAddress;
      pairs[used++] = byteCount;
    }

    @Override
    public Extent get(int index) {
      return new Extent(pairs[2 * index], pairs[2 * index + 1]);
    }

    @Override
    public int size() {
      return used / 2;
    }
  }
}
