package io.pindown.core.internal.pool;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.PoolOptions;
import io.pindown.core.internal.region.Limits;
import io.pindown.core.internal.region.Registration;
import io.pindown.core.internal.region.SlabRegistrar;
import io.pindown.ffi.internal.os.Hugetlb;
import io.pindown.ffi.internal.os.Libc;
import java.lang.foreign.MemorySegment;
import java.util.function.BiFunction;

/**
 * Maps and registers slabs: large ones where it can, so that registrations stay few, and smaller
 * ones where a limit refuses those. The room under a memlock limit cannot be known beforehand
 * (io_uring counts it for each user), so it finds out by trying. The growth lock guards it.
 */
final class SlabFactory {
  /** A larger slab is made only for one buffer that needs it. */
  private static final long LARGEST_SHARED = 64 << 20;

  final SlabSizes sizes;
  private final SlabRegistrar registrar;
  private final Access access;
  private final boolean hugePages;
  private final NumaPlacement placement;

  /** Whether the pages come from {@code mmap}. A device that pins nothing needs no native call. */
  private final boolean mapped;

  /** The largest size worth trying. It doubles after a success and halves after a refusal. */
  private long sizeCeiling = Hugetlb.PAGE_SIZE;

  SlabFactory(SlabRegistrar registrar, Access access, PoolOptions options) {
    this.registrar = registrar;
    this.access = access;
    Capabilities device = registrar.capabilities();
    hugePages = options.hugePages();
    placement = NumaPlacement.of(options, device);
    mapped =
        !placement.isAnywhere()
            || (device.pinning() == Capabilities.Pinning.KERNEL && Libc.unavailable().isEmpty());
    long pageSize = mapped ? Libc.pageSize() : SizeClasses.PAGE;
    sizes = new SlabSizes(options.maxBytes(), device.maxRegionLength(), pageSize);
  }

  /**
   * Makes a slab for blocks of one size.
   *
   * @param poolSize the bytes that the pool has, which leave room for one such block
   * @param adopt makes the slab and keeps it. If it throws, the memory is freed and its keys die
   */
  Slab make(long blockSize, long poolSize, BiFunction<SlabMemory, Registration, Slab> adopt) {
    long smallest = sizes.smallestSlab(blockSize);
    long largest = Math.min(sizes.maxBytes - poolSize, sizes.longestBuffer);
    long limit = Math.clamp(preferredSize(poolSize), smallest, largest);
    while (true) {
      long size = sizes.fit(limit, blockSize);
      try {
        Slab slab = register(size, size == smallest, adopt);
        sizeCeiling = Math.max(sizeCeiling, 2 * Math.min(limit, LARGEST_SHARED));
        return slab;
      } catch (PindownException e) {
        if (!dependsOnSize(e.reason())) {
          throw e;
        }
        long half = Long.highestOneBit(size - 1);
        sizeCeiling = Math.min(sizeCeiling, half);
        if (size == smallest) {
          throw e;
        }
        limit = Math.max(half, smallest);
      }
    }
  }

  /** Returns whether a refusal may pass once memory is given back. */
  static boolean isLimit(Reason reason) {
    return Limits.isLimit(reason) || dependsOnSize(reason);
  }

  private static boolean dependsOnSize(Reason reason) {
    return switch (reason) {
      case MEMLOCK_LIMIT, BUDGET_LIMIT, TABLE_LIMIT, OUT_OF_MEMORY, TOO_LARGE -> true;
      default -> false;
    };
  }

  /** A slab at most doubles the pool, and leaves most of a domain's budget to its other users. */
  private long preferredSize(long poolSize) {
    long doubling = Math.clamp(Long.highestOneBit(poolSize), Hugetlb.PAGE_SIZE, LARGEST_SHARED);
    return Math.min(Math.min(sizeCeiling, doubling), Long.highestOneBit(registrar.budget() / 4));
  }

  private Slab register(
      long size, boolean smallest, BiFunction<SlabMemory, Registration, Slab> adopt) {
    SlabMemory memory = new SlabMemory();
    try {
      if (mapped) {
        memory.map(size, hugePages, placement);
      } else {
        memory.allocate(size, sizes.pageSize);
      }
      MemorySegment pages = memory.segment();
      return adopt.apply(
          memory, smallest ? registrar.register(pages, access) : registerOversized(pages));
    } catch (Throwable e) {
      // Ending the scope revokes the registration, if it came to one.
      if (memory.endScope()) {
        memory.free();
      }
      throw e;
    }
  }

  /**
   * Registers a slab that is larger than is needed now, so it must not evict others' idle memory to
   * get its bytes. It may evict to get a key or a mapping, as a smaller slab would need those too.
   */
  private Registration registerOversized(MemorySegment pages) {
    try {
      return registrar.registerIfRoom(pages, access);
    } catch (PindownException e) {
      if (!isLimit(e.reason()) || dependsOnSize(e.reason())) {
        throw e;
      }
      return registrar.register(pages, access);
    }
  }
}
