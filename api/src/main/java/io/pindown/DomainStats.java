package io.pindown;

/** A snapshot of what a domain holds on its device. */
public interface DomainStats {
  /** Returns the registrations that are live on the device, those of caches and pools included. */
  long registrations();

  /**
   * Returns the bytes of the host pages that they pin. Overlaps count twice, as they do for the
   * kernel. On-demand regions and dma-bufs count for nothing.
   */
  long pinnedBytes();
}
