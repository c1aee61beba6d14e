package io.pindown.driver.sim;

import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.os.Mapping;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.HostMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * A made-up physical memory under real segments, with a kernel's fork and copy-on-write. It shows
 * on any machine the faults that need a certain fragmentation or an old kernel.
 *
 * <p>Pages have 4 KiB. Segments from elsewhere work too, on scattered pages. The program writes
 * with ordinary stores, and a page counts as written once its bytes differ. Any thread may call it,
 * and it needs no closing.
 */
public final class ScriptedMemory implements HostMemory {
  private static final long MAX_ALIGNMENT = 2 << 20;
  static final OptionValues<ScriptedMemory> NAMED =
      new OptionValues<>("memory", ScriptedMemory.class);

  final ScriptedKernel kernel;
  private final NavigableSet<Long> dontFork = new TreeSet<>();
  private int adviceBeforeFailure = -1;
  private int adviceError;

  private ScriptedMemory(boolean modern) {
    kernel = new ScriptedKernel(modern);
  }

  /**
   * Returns the memory of a kernel that shares pinned pages with a forked child, and whose pins end
   * copy-on-write only for small pages with write access.
   */
  public static ScriptedMemory oldKernel() {
    return new ScriptedMemory(false);
  }

  /** Returns the memory of a kernel on which a pinned page never moves. */
  public static ScriptedMemory modernKernel() {
    return new ScriptedMemory(true);
  }

  /** Allocates untouched pages of which no two are neighbours on the bus. */
  public MemorySegment allocate(Arena arena, long length) {
    return allocate(arena, length, Memory.PAGE);
  }

  /** Allocates untouched pages in scattered, aligned runs of a power of two from 4 KiB to 1 GiB. */
  public MemorySegment allocate(Arena arena, long length, long runLength) {
    return place(arena, scatter(length, runLength), runLength, Memory.PAGE).asSlice(0, length);
  }

  /**
   * Allocates untouched pages at these bus addresses. The segment's address is aligned to its
   * length rounded up to a power of two, or to 2 MiB if that is less.
   */
  public MemorySegment allocate(Arena arena, List<Extent> extents) {
    long length = extents.stream().mapToLong(Extent::byteCount).sum();
    var _ = PageMap.of(0, length, extents);
    long alignment = Math.min(MAX_ALIGNMENT, Long.highestOneBit(length - 1) << 1);
    return place(arena, extents, alignment, Memory.PAGE);
  }

  /** Allocates untouched, scattered hugetlb pages of a power of two up to 1 GiB. */
  public MemorySegment allocateHuge(Arena arena, long length, long hugePageSize) {
    return place(arena, scatter(length, hugePageSize), hugePageSize, hugePageSize)
        .asSlice(0, length);
  }

  /**
   * Acts as if the process forked a child that lives on. On an old kernel the next write to a
   * pinned page without MADV_DONTFORK moves the program to a copy, and devices keep the old frame.
   */
  public synchronized void fork() {
    kernel.fork(dontFork);
  }

  /** Returns whether the page at an address has MADV_DONTFORK. */
  public synchronized boolean isDontFork(long address) {
    return dontFork.contains(address & -Memory.PAGE);
  }

  /** Returns how many 4 KiB pages have MADV_DONTFORK. */
  public synchronized long dontForkPages() {
    return dontFork.size();
  }

  /** Returns how many 4 KiB pages are pinned; a page that is pinned twice counts twice. */
  public long pinnedPages() {
    return kernel.pinnedPages();
  }

  /** Lets so many calls of {@link #adviseDontFork} pass, then fails one with this error number. */
  public synchronized void failAdvice(int after, int errno) {
    adviceBeforeFailure = after;
    adviceError = errno;
  }

  /**
   * Returns the device option that puts a simulated device on this memory, as in {@code
   * pindown.open("sim:efa?" + memory.option())}. It works while this object is reachable.
   */
  public String option() {
    return NAMED.optionFor(this);
  }

  @Override
  public long pageSize() {
    return Memory.PAGE;
  }

  @Override
  public long pageSizeAt(long address) {
    return kernel.pageSizeAt(address);
  }

  @Override
  public boolean copiesPinnedPagesAtFork() {
    return kernel.modern;
  }

  @Override
  public synchronized int adviseDontFork(long address, long length, boolean on) {
    if (adviceBeforeFailure >= 0 && adviceBeforeFailure-- == 0) {
      return adviceError;
    }
    long end = (address + length + Memory.PAGE - 1) & -Memory.PAGE;
    if (address % pageSizeAt(address) != 0 || end % pageSizeAt(end - 1) != 0) {
      return ErrnoException.EINVAL;
    }
    List<Mapping> mappings = AddressSpace.mappings(address, end - address);
    dontFork.subSet(address, end).clear();
    for (Mapping mapping : on ? mappings : List.<Mapping>of()) {
      long last = Math.min(end, mapping.end());
      for (long page = Math.max(address, mapping.start()); page < last; page += Memory.PAGE) {
        dontFork.add(page);
      }
    }
    return Mapping.mappedPrefix(mappings, address, length) == length ? 0 : ErrnoException.ENOMEM;
  }

  @Override
  public void breakCopyOnWrite(long address, long length) {
    kernel.breakCopyOnWrite(address, length);
  }

  private List<Extent> scatter(long length, long run) {
    if (length <= 0 || run < Memory.PAGE || run > 1L << 30 || Long.bitCount(run) != 1) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          ("Cannot allocate %d bytes in units of %d: the length must be positive, and the unit a"
                  + " power of two from 4 KiB to 1 GiB.")
              .formatted(length, run));
    }
    return Stream.generate(() -> new Extent(kernel.newFrames(run), run))
        .limit(Math.ceilDiv(length, run))
        .toList();
  }

  private MemorySegment place(Arena arena, List<Extent> extents, long alignment, long pageSize) {
    long length = extents.stream().mapToLong(Extent::byteCount).sum();
    MemorySegment segment = arena.allocate(length, alignment);
    PageMap allocation = PageMap.of(segment.address(), length, extents);
    kernel.add(allocation, pageSize);
    clearAdvice(allocation);
    RawMemory.onClose(
        arena.scope(),
        () -> {
          if (kernel.remove(allocation)) {
            clearAdvice(allocation);
          }
        });
    return segment;
  }

  private synchronized void clearAdvice(PageMap allocation) {
    dontFork.subSet(allocation.address(), allocation.address() + allocation.length()).clear();
  }
}
