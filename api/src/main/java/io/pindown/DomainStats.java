package io.pindown;

/** A snapshot of what a domain holds on its device. */
public interface DomainStats {
  /** Returns the registrations that are live on the device, those of caches and pools included. */
  long registrations();

  /**
   * Returns the bytes of the host pages that they cover, which the domain's budget limits. Overlaps
   * count twice, as they do for the kernel. On-demand regions and dma-bufs count for nothing.
   */
  long registeredBytes();

  /**
   * Returns how many of those are pinned: all on an adapter, real or simulated, and none on {@code
   * fabric:tcp}.
   */
  long pinnedBytes();
}
