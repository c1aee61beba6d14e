package io.pindown.cli.internal.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.PageMap;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.cli.internal.command.Failures;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Words;
import io.pindown.ffi.internal.os.Cgroups;
import io.pindown.ffi.internal.os.Frames;
import io.pindown.ffi.internal.os.Hugetlb;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.Proc;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.Sizes;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Allocates memory on a chosen kind of page, to see which frames it gets. */
public final class Allocation {
  private static final long PROGRESS_STEP = 64 << 20;

  public enum PageKind {
    SMALL,
    THP,
    HUGETLB
  }

  private Allocation() {}

  /** Refuses a size that could only end with the kernel killing some process. */
  public static void checkFits(long size, int buffers) {
    if (size == 0) {
      throw Failures.mistake("--size must be at least 1 byte.");
    }
    // A container's limit counts too, which /proc/meminfo does not show.
    long available = Proc.meminfo("MemAvailable").orElse(1L << 40);
    for (String limit : List.of("memory.max", "memory/memory.limit_in_bytes")) {
      available = Math.min(available, Proc.number("/sys/fs/cgroup/" + limit).orElse(available));
    }
    if (Long.compareUnsigned(size, available / buffers) > 0) {
      throw Failures.of(
          Reason.OUT_OF_MEMORY,
          "Cannot allocate %s of %s: only %s of memory are available. Choose a smaller --size.",
          Words.count(buffers, "buffer"),
          Sizes.format(size),
          Sizes.format(available >> 20 << 20));
    }
  }

  /** Maps memory, writes to every page so that it has a frame, and returns the layout. */
  public static PageMap layout(long size, PageKind pages, Terminal terminal) {
    // Reserved huge pages are not counted as available, and mmap refuses too many of them.
    if (pages != PageKind.HUGETLB || size <= 0) {
      checkFits(size, 1);
    }
    if (Libc.unavailable().isPresent()) {
      if (pages != PageKind.SMALL) {
        throw cannot("huge pages", Libc.unavailable().get() + ".");
      }
      return Frames.ofLive(Arena.ofAuto().allocate(size, 4096));
    }
    try (Arena arena = Arena.ofConfined()) {
      long start = pages == PageKind.HUGETLB ? hugetlb(size, arena) : anonymous(size, pages, arena);
      MemorySegment memory = RawMemory.view(start, size);
      for (long offset = 0; offset < size; offset += Libc.pageSize()) {
        if (offset % PROGRESS_STEP == 0) {
          terminal.progress("Allocating " + Sizes.format(size) + ": " + 100 * offset / size + "%");
        }
        memory.set(JAVA_BYTE, offset, (byte) 1);
      }
      return Frames.ofLive(memory);
    } catch (ErrnoException e) {
      throw cannot(Sizes.format(size), e.getMessage() + ".");
    }
  }

  private static long anonymous(long size, PageKind pages, Arena arena) {
    if (pages == PageKind.THP && !TransparentHugePages.areOn(TransparentHugePages.mode())) {
      String remedy = "As root: " + TransparentHugePages.ENABLE;
      throw Failures.of(Reason.UNAVAILABLE, "Transparent huge pages are off here. %s", remedy);
    }
    long huge = TransparentHugePages.size();
    long length = Math.ceilDiv(size, huge) * huge;
    long start = Math.ceilDiv(map(length + huge, 0, arena), huge) * huge;
    // The padding for alignment is left out. Without the right to read frames, only a mapping that
    // is all huge pages can be recognised as such. The call fails only on a kernel without
    // transparent huge pages, where all pages are small anyway.
    int advice = pages == PageKind.THP ? Libc.MADV_HUGEPAGE : Libc.MADV_NOHUGEPAGE;
    var _ = Libc.madvise(start, length, advice);
    return start;
  }

  private static long hugetlb(long size, Arena arena) {
    long huge =
        Proc.meminfo("Hugepagesize")
            .orElseThrow(() -> cannot("hugetlb pages", "this kernel has none."));
    long count = Math.ceilDiv(size, huge);
    String pages = Words.count(count, "hugetlb page") + " of " + Sizes.format(huge);
    // Above a cgroup's limit the mapping succeeds, and touching it kills the process with SIGBUS.
    for (Cgroups.Limit limit : Cgroups.hugetlb(huge)) {
      if (count > limit.headroom() / huge) {
        throw cannot(
            pages,
            "the hugetlb cgroup allows %s more. Raise the limit in %s, or use --pages thp."
                .formatted(Words.number(limit.headroom() / huge), limit.file()));
      }
    }
    try {
      return map(count * huge, Libc.MAP_HUGETLB, arena);
    } catch (ErrnoException _) {
      long free = Hugetlb.free(huge);
      long wanted = Proc.meminfo("HugePages_Total").orElse(0) + Math.max(0, count - free);
      String remedy = "As root: sysctl vm.nr_hugepages=" + wanted + ". Or use --pages thp.";
      throw cannot(pages, Words.number(free) + " are free. " + remedy);
    }
  }

  /** Maps memory until the arena closes. */
  private static long map(long length, int moreFlags, Arena arena) {
    long address = Libc.mapAnonymous(length, moreFlags);
    RawMemory.onClose(arena.scope(), () -> Libc.munmap(address, length));
    return address;
  }

  private static PindownException cannot(String what, String why) {
    return Failures.of(Reason.UNAVAILABLE, "Cannot allocate %s: %s", what, why);
  }
}
