package io.pindown.spi;

import io.pindown.Access;
import io.pindown.RegisterOptions;

/**
 * A validated request to register: not empty, not wrapping, within the device's capabilities.
 *
 * @param address the virtual address of the first byte
 * @param length the number of bytes
 * @param access the rights to grant, and no others
 * @param options the caller's options
 * @param keyAccess the rights that {@link GrantingRegion#grant} may be asked for later
 * @param inArena whether the memory is an open arena's or a pool's, and not known to be a file. The
 *     CPU may then touch it as Java code would, without asking the system first.
 */
public record RegionRequest(
    long address,
    long length,
    Access access,
    RegisterOptions options,
    Access keyAccess,
    boolean inArena) {
  /** Makes a request for a registration on which no keys will be granted. */
  public RegionRequest(long address, long length, Access access, RegisterOptions options) {
    this(address, length, access, options, Access.LOCAL_READ, false);
  }

  /** Returns the address by which the keys must know the first byte. */
  public long iova() {
    return options.iova().orElse(address);
  }

  /** Returns the range and rights in words, for messages. */
  @Override
  public String toString() {
    return "%s at 0x%x for %s".formatted(Sizes.format(length), address, access.and(keyAccess));
  }
}
