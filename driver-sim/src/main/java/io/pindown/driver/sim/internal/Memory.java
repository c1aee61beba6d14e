package io.pindown.driver.sim.internal;

import io.pindown.Capabilities.Pinning;
import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.spi.HostMemory;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;

/** The host as one simulated device sees it. Failures are {@code ErrnoException}s. */
public interface Memory extends AutoCloseable {
  /**
   * What never changes about a memory.
   *
   * @param pinning what holds the pages
   * @param realFrames whether {@link Pages#layout} gives real frames
   * @param description how and why the device pins, in a few words
   * @param pageSize the base page size
   */
  record Traits(Pinning pinning, boolean realFrames, String description, long pageSize) {}

  /** Returns its traits. */
  Traits traits();

  /** Takes hold of whole pages, which must be mapped with the rights needed. */
  Pages pin(long address, long length, boolean writable);

  /** Returns a way to whatever is mapped from a page on, at the time of each access. */
  Pages onDemand(long address);

  /** Returns the memory that the fork guard must protect, if that is not the process's own. */
  default Optional<HostMemory> host() {
    return Optional.empty();
  }

  @Override
  void close();

  /** Returns one made-up extent for a range, apart from its virtual address to show a mix-up. */
  static PageMap contiguous(RegionRequest request, long pageSize) {
    long first = request.address() & -pageSize;
    long length = (request.address() + request.length() - first + pageSize - 1) & -pageSize;
    Extent extent = new Extent((first & ((1L << 48) - 1)) + (1L << 48), length);
    return PageMap.of(request.address(), request.length(), List.of(extent), pageSize)
        .withAssumed(true);
  }

  /** The pages of one registration. Offsets count from the start of the first. */
  interface Pages {
    /** Returns where the pages lie on the bus, if this memory knows better than to assume. */
    default Optional<PageMap> layout(RegionRequest request) {
      return Optional.empty();
    }

    /** Fills the target from the pages. */
    void read(long offset, MemorySegment target);

    /** Writes the source to the pages. */
    void write(long offset, MemorySegment source);

    /** Lets the pages go. */
    default void release() {}
  }
}
