package io.pindown.core.internal.pool;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.os.Hugetlb;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.Sizes;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Whole pages that no other allocation shares. They are given back in two steps. First their scope
 * ends, so that a segment which outlives them throws. Then they are unmapped.
 */
@SuppressWarnings("MustBeClosedChecker") // endScope() and free() close the arenas
final class SlabMemory {
  private static final long HUGE = Hugetlb.PAGE_SIZE;

  private final Arena scope = Arena.ofShared();
  private MemorySegment segment = MemorySegment.NULL;

  /** Owns the pages if they come from the JVM's allocator. */
  private @Nullable Arena owner;

  // What is mapped, noted at once after each system call so that free() can undo a failure.
  private long mappedAddress;
  private long mappedLength;

  /** Takes pages from the JVM's allocator, which needs no native function. */
  void allocate(long length, long pageSize) {
    Arena arena = Arena.ofShared();
    owner = arena;
    long address;
    try {
      address = arena.allocate(length, pageSize).address();
    } catch (OutOfMemoryError e) {
      throw outOfMemory(length, e);
    }
    segment = RawMemory.view(address, length, scope);
  }

  /** Maps pages. Huge ones are hugetlb pages if there are any, else transparent huge pages. */
  void map(long length, boolean huge, NumaPlacement placement) {
    try {
      if (!(huge && length % HUGE == 0 && mapHugetlb(length, placement))) {
        mapOrdinary(length, huge && length >= HUGE);
        placement.apply(mappedAddress, length, false);
      }
    } catch (ErrnoException e) {
      throw outOfMemory(length, e);
    }
    segment = RawMemory.view(mappedAddress, length, scope);
  }

  MemorySegment segment() {
    return segment;
  }

  /** Makes every segment of the pages throw. Returns false while a channel or call is using one. */
  boolean endScope() {
    try {
      if (scope.scope().isAlive()) {
        scope.close();
      }
      return true;
    } catch (IllegalStateException _) {
      return false;
    }
  }

  /** Gives back the pages, whose scope has ended. It is idempotent. */
  synchronized void free() {
    if (owner != null) {
      owner.close();
      owner = null;
    }
    unmap();
  }

  private boolean mapHugetlb(long length, NumaPlacement placement) {
    try {
      mmap(length, Hugetlb.MMAP_FLAGS);
      placement.apply(mappedAddress, length, true);
      Hugetlb.faultIn(mappedAddress, length);
      return true;
    } catch (ErrnoException _) {
      // Most machines reserve none, and a cgroup or a NUMA node may refuse those that they have.
      unmap();
      return false;
    }
  }

  private void mapOrdinary(long length, boolean huge) {
    mmap(huge ? length + HUGE : length, 0);
    long hugeLength = huge ? length & -HUGE : 0;
    if (huge) {
      trimTo(SizeClasses.roundUp(mappedAddress, HUGE), length);
      // Advice only: a kernel without transparent huge pages refuses it, and small pages work too.
      var _ = Libc.madvise(mappedAddress, hugeLength, Libc.MADV_HUGEPAGE);
    }
    // A huge page shared with a neighbouring mapping would be charged in full to the memlock limit.
    var _ = Libc.madvise(mappedAddress + hugeLength, length - hugeLength, Libc.MADV_NOHUGEPAGE);
  }

  private void trimTo(long address, long length) {
    if (address > mappedAddress) {
      Libc.munmap(mappedAddress, address - mappedAddress);
      mappedLength -= address - mappedAddress;
      mappedAddress = address;
    }
    Libc.munmap(address + length, mappedLength - length);
    mappedLength = length;
  }

  private void mmap(long length, int flags) {
    mappedAddress = Libc.mapAnonymous(length, flags);
    mappedLength = length;
  }

  private void unmap() {
    if (mappedLength > 0) {
      Libc.munmap(mappedAddress, mappedLength);
      mappedLength = 0;
    }
  }

  private static PindownException outOfMemory(long length, Throwable cause) {
    return new PindownException(
        Reason.OUT_OF_MEMORY,
        "The system refused the pool %s of memory (%s). Free memory, or raise the process's limit on memory or on mappings (vm.max_map_count)."
            .formatted(Sizes.format(length), cause.getMessage()),
        cause);
  }
}
