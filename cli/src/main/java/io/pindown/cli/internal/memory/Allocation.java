package io.pindown.cli.internal.memory;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.cli.internal.command.Failures;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Words;
import io.pindown.ffi.internal.os.Cgroups;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.Proc;
import io.pindown.ffi.internal.os.ProcessMemory;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.Sizes;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** Memory on a chosen kind of page. Every page has been written, so it has a physical frame. */
public record Allocation(MemorySegment segment, Runnable release) implements AutoCloseable {
  private static final long PROGRESS_STEP = 64 << 20;

  public enum PageKind {
    SMALL,
    THP,
    HUGETLB
  }

  /** Refuses a size that could only end with the kernel killing some process. */
  public static void checkFits(long size, int buffers) {
    if (size == 0) {
      throw Failures.mistake("--size must be at least 1 byte.");
    }
    long available = availableMemory();
    if (Long.compareUnsigned(size, available / buffers) > 0) {
      throw new PindownException(
          Reason.OUT_OF_MEMORY,
          "Cannot allocate %s of %s: only %s of memory are available. Choose a smaller --size."
              .formatted(
                  Words.count(buffers, "buffer"),
                  Sizes.format(size),
                  Sizes.format(available >> 20 << 20)));
    }
  }

  public static Allocation of(long size, PageKind pages, Terminal terminal) {
    // Reserved huge pages are not counted as available, and mmap refuses too many of them.
    if (pages != PageKind.HUGETLB || size <= 0) {
      checkFits(size, 1);
    }
    if (Libc.unavailable().isPresent()) {
      if (pages != PageKind.SMALL) {
        throw unavailable("Cannot allocate huge pages, because " + Libc.unavailable().get() + ".");
      }
      return new Allocation(Arena.ofAuto().allocate(size, 4096), () -> {});
    }
    Allocation memory = pages == PageKind.HUGETLB ? hugetlb(size) : anonymous(size, pages);
    for (long offset = 0; offset < size; offset += ProcessMemory.basePageSize()) {
      if (offset % PROGRESS_STEP == 0) {
        terminal.progress("Allocating " + Sizes.format(size) + ": " + 100 * offset / size + "%");
      }
      memory.segment.set(ValueLayout.JAVA_BYTE, offset, (byte) 1);
    }
    return memory;
  }

  @Override
  public void close() {
    release.run();
  }

  private static Allocation anonymous(long size, PageKind pages) {
    if (pages == PageKind.THP && !TransparentHugePages.areOn(TransparentHugePages.mode())) {
      throw unavailable(
          "Transparent huge pages are off here. As root: " + TransparentHugePages.ENABLE);
    }
    long huge = TransparentHugePages.size();
    long length = Math.ceilDiv(size, huge) * huge + huge;
    long base;
    try {
      base = map(length, 0);
    } catch (ErrnoException e) {
      throw unavailable("Cannot allocate " + Sizes.format(size) + ": " + e.getMessage() + ".");
    }
    long start = Math.ceilDiv(base, huge) * huge;
    // The padding for alignment is left out. Without the right to read frames, only a mapping that
    // is all huge pages can be recognised as such. The call fails only on a kernel without
    // transparent huge pages, where all pages are small anyway.
    var _ =
        Libc.madvise(
            start,
            length - huge,
            pages == PageKind.THP ? Libc.MADV_HUGEPAGE : Libc.MADV_NOHUGEPAGE);
    return new Allocation(RawMemory.view(start, size), () -> Libc.munmap(base, length));
  }

  private static Allocation hugetlb(long size) {
    long huge =
        Proc.meminfo("Hugepagesize")
            .orElseThrow(() -> unavailable("This kernel has no hugetlb pages."));
    long count = Math.ceilDiv(size, huge);
    // Above a cgroup's limit the mapping succeeds, and touching it kills the process with SIGBUS.
    for (Cgroups.Limit limit : Cgroups.hugetlb(huge)) {
      if (count > limit.headroom() / huge) {
        throw unavailable(
            "Cannot allocate %s of %s: the hugetlb cgroup allows %s more. Raise the limit in %s, or use --pages thp."
                .formatted(
                    Words.count(count, "hugetlb page"),
                    Sizes.format(huge),
                    Words.number(limit.headroom() / huge),
                    limit.file()));
      }
    }
    try {
      long base = map(count * huge, Libc.MAP_HUGETLB);
      return new Allocation(RawMemory.view(base, size), () -> Libc.munmap(base, count * huge));
    } catch (ErrnoException e) {
      long free =
          Proc.meminfo("HugePages_Free").orElse(0) - Proc.meminfo("HugePages_Rsvd").orElse(0);
      long wanted = Proc.meminfo("HugePages_Total").orElse(0) + Math.max(0, count - free);
      throw unavailable(
          "Cannot allocate %s of %s, with %s free. As root: sysctl vm.nr_hugepages=%d. Or use --pages thp."
              .formatted(
                  Words.count(count, "hugetlb page"),
                  Sizes.format(huge),
                  Words.number(free),
                  wanted));
    }
  }

  private static long map(long length, int flags) {
    return Libc.mmap(
        0,
        length,
        Libc.PROT_READ | Libc.PROT_WRITE,
        Libc.MAP_PRIVATE | Libc.MAP_ANONYMOUS | flags,
        -1,
        0);
  }

  /** Counts a container's limit too, which /proc/meminfo does not show. */
  private static long availableMemory() {
    long limit =
        Math.min(
            Proc.number("/sys/fs/cgroup/memory.max").orElse(Long.MAX_VALUE),
            Proc.number("/sys/fs/cgroup/memory/memory.limit_in_bytes").orElse(Long.MAX_VALUE));
    return Math.min(limit, Proc.meminfo("MemAvailable").orElse(1L << 40));
  }

  private static PindownException unavailable(String message) {
    return new PindownException(Reason.UNAVAILABLE, message);
  }
}
