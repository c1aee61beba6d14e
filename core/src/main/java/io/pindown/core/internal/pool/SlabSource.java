package io.pindown.core.internal.pool;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.region.Registration;
import io.pindown.core.internal.region.SlabRegistrar;
import io.pindown.ffi.internal.os.Libc;

/**
 * Makes slabs: large ones where it can, so that registrations stay few, and smaller ones where a
 * limit refuses those. Nobody can tell the room under a memlock limit beforehand (io_uring counts
 * it for each user), so it finds out by trying. One thread at a time makes a slab.
 */
final class SlabSource {
  private static final long LARGEST_SHARED = 64 << 20;

  private final SlabRegistrar registrar;
  private final Access access;
  private final boolean hugePages;
  private final boolean mapped;
  private final long pageSize;
  private final long longestRegion;

  /** What the limits are thought to allow: it doubles with success and falls with refusal. */
  private long hope = Pages.HUGE;

  SlabSource(SlabRegistrar registrar, Access access, boolean hugePages) {
    this.registrar = registrar;
    this.access = access;
    this.hugePages = hugePages;
    Capabilities device = registrar.capabilities();
    mapped = device.pinning() == Capabilities.Pinning.KERNEL && Libc.unavailable().isEmpty();
    pageSize = mapped ? Libc.pageSize() : SizeClasses.PAGE;
    longestRegion = device.maxRegionLength() & -pageSize;
  }

  long pageSize() {
    return pageSize;
  }

  /** Returns the size of the largest slab that the device takes. */
  long longestRegion() {
    return longestRegion;
  }

  /**
   * Maps and registers a slab.
   *
   * @param least the smallest size that helps, in whole pages
   * @param room what is left of the pool's budget, in whole pages and at least {@code least}
   * @param reserved the size of the pool, which the slab at most doubles unless it has to
   */
  Slab make(long least, long room, long reserved) {
    long wish =
        Math.min(hope, Math.clamp(Long.highestOneBit(reserved), Pages.HUGE, LARGEST_SHARED));
    // A domain's budget is for its caches and regions too.
    wish = Math.min(wish, Long.highestOneBit(registrar.budget() / 4));
    long size = Math.min(Math.max(wish, least), Math.min(room, longestRegion));
    while (true) {
      try {
        Slab slab = register(size, size == least);
        hope = Math.max(hope, 2 * Math.min(size, LARGEST_SHARED));
        return slab;
      } catch (PindownException e) {
        if (!dependsOnSize(e.reason())) {
          throw e;
        }
        long half = Long.highestOneBit(size - 1);
        hope = Math.min(hope, half);
        if (size == least) {
          throw e;
        }
        size = Math.max(half, least);
      }
    }
  }

  /** Returns whether a refusal may pass once memory is given back. */
  static boolean isLimit(Reason reason) {
    return reason == Reason.KEY_LIMIT || reason == Reason.MAP_COUNT_LIMIT || dependsOnSize(reason);
  }

  /** A key or a mapping costs the same at any size, so a wish may evict for one. */
  private Registration registerWished(Pages pages) {
    try {
      return registrar.registerIfRoom(pages.segment(), access);
    } catch (PindownException e) {
      if (!isLimit(e.reason()) || dependsOnSize(e.reason())) {
        throw e;
      }
      return registrar.register(pages.segment(), access);
    }
  }

  private static boolean dependsOnSize(Reason reason) {
    return switch (reason) {
      case MEMLOCK_LIMIT, BUDGET_LIMIT, TABLE_LIMIT, OUT_OF_MEMORY, TOO_LARGE -> true;
      default -> false;
    };
  }

  /** Only a slab that is needed may evict: the larger ones are a guess. */
  private Slab register(long size, boolean needed) {
    Pages pages = mapped ? Pages.map(size, hugePages) : Pages.allocate(size, pageSize);
    Slab slab = null;
    try {
      slab =
          new Slab(
              pages, needed ? registrar.register(pages.segment(), access) : registerWished(pages));
      return slab;
    } finally {
      if (slab == null) {
        pages.free();
      }
    }
  }
}
