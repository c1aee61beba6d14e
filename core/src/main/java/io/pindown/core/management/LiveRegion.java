package io.pindown.core.management;

/**
 * A registration or a remote key. The key's value is left out, since it grants access.
 *
 * @param id the number of the registration, as in Flight Recorder's events
 * @param owner the name of the pool or cache, or {@code register}
 * @param address the first byte in this process; for a dma-buf, its offset
 * @param length the number of bytes
 * @param access the rights
 * @param ageSeconds the time since it was made
 */
public record LiveRegion(
    long id, String owner, long address, long length, String access, double ageSeconds) {}
