package io.pindown;

import java.util.AbstractList;
import java.util.List;

/**
 * Where a range of virtual memory lies on the bus. The extents are whole host pages in virtual
 * order, from the page of the first byte to the page of the last. Immutable and always consistent.
 */
public final class PageMap extends Value<PageMap> {
  private final long address;
  private final long length;
  private final long hostPageSize;
  private long iova;
  private boolean hugetlb;
  private boolean assumed;

  // Two plain arrays, so that the compiler can vectorize a planner's walk over millions of extents.
  private final long[] busAddresses;
  private final long[] byteCounts;

  private PageMap(long address, long length, long hostPageSize, int extentCount) {
    this.address = address;
    this.length = length;
    this.hostPageSize = hostPageSize;

    this.busAddresses = new long[extentCount];
    this.byteCounts = new long[extentCount];
  }

  /** Describes a layout on a host with 4 KiB pages. */
  public static PageMap of(long address, long length, List<Extent> extents) {
    return of(address, length, extents, 4096);
  }

  /**
   * Describes a layout.
   *
   * @throws PindownException if the extents are not exactly the host pages that the range touches
   */
  public static PageMap of(long address, long length, List<Extent> extents, long hostPageSize) {
    Checks.range("a layout", address, length);
    if (hostPageSize < 4096 || Long.bitCount(hostPageSize) != 1) {
      throw Checks.invalid(
          "A host page is a power of two of at least 4096 bytes, not " + hostPageSize + ".");
    }
    PageMap layout = new PageMap(address, length, hostPageSize, extents.size());
    long pages = 0;
    int next = 0;
    for (Extent extent : extents) {
      if (((extent.busAddress() | extent.byteCount()) & (hostPageSize - 1)) != 0) {
        throw Checks.invalid(
            "Extent %d (%s) is not whole host pages: its address and size must be multiples of %d."
                .formatted(next + 1, extent, hostPageSize));
      }
      // Saturates far above any possible need, so that the sum cannot wrap back to a match.
      pages = Math.min(pages + extent.byteCount() / hostPageSize, 1L << 62);
      layout.busAddresses[next] = extent.busAddress();
      layout.byteCounts[next++] = extent.byteCount();
    }
    long needed =
        Long.divideUnsigned((address & (hostPageSize - 1)) + length - 1, hostPageSize) + 1;
    if (pages != needed) {
      throw Checks.invalid(
          "%d bytes at 0x%x touch %d host pages of %d bytes, but the extents hold %d. Give exactly those pages, or another length."
              .formatted(length, address, needed, hostPageSize, pages));
    }
    return layout.withIova(address);
  }

  /** Returns this layout as keys would know it at another address with the same page offset. */
  public PageMap withIova(long iova) {
    Checks.range("an IOVA", iova, length);
    if (((iova ^ address) & (hostPageSize - 1)) != 0) {
      throw Checks.invalid(
          "IOVA 0x%x and address 0x%x must have the same offset in a host page of %d bytes."
              .formatted(iova, address, hostPageSize));
    }
    return with(copy -> copy.iova = iova);
  }

  /** Sets {@link #hugetlb()}. */
  public PageMap withHugetlb(boolean hugetlb) {
    return with(copy -> copy.hugetlb = hugetlb);
  }

  /** Sets {@link #assumed()}. */
  public PageMap withAssumed(boolean assumed) {
    return with(copy -> copy.assumed = assumed);
  }

  /** Returns the virtual address of the first byte. */
  public long address() {
    return address;
  }

  /** Returns the length in bytes. */
  public long length() {
    return length;
  }

  /** Returns the address by which keys know the first byte; by default {@link #address()}. */
  public long iova() {
    return iova;
  }

  /** Returns the host's base page size. */
  public long hostPageSize() {
    return hostPageSize;
  }

  /** Returns whether all of the memory is hugetlbfs memory, which some drivers ask. */
  public boolean hugetlb() {
    return hugetlb;
  }

  /** Returns whether the bus addresses are made up because the real frames could not be read. */
  public boolean assumed() {
    return assumed;
  }

  /** Returns the extents. */
  public List<Extent> extents() {
    return new AbstractList<>() {
      @Override
      public Extent get(int index) {

        return new Extent(extentBusAddress(index), extentByteCount(index));
      }

      @Override
      public int size() {
        return extentCount();
      }
    };
  }

  /** Returns the number of extents. */
  public int extentCount() {
    return busAddresses.length;
  }

  /** Returns an extent's bus address without allocating. */
  public long extentBusAddress(int index) {
    return busAddresses[index];
  }

  /** Returns an extent's byte count without allocating. */
  public long extentByteCount(int index) {
    return byteCounts[index];
  }

  @Override
  public String toString() {
    return "PageMap[0x%x+%d, iova 0x%x, host page %d, %s]"
        .formatted(
            address,
            length,
            iova,
            hostPageSize,
            extentCount() <= 16 ? extents() : extentCount() + " extents");
  }
}
