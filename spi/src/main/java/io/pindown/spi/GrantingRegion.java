package io.pindown.spi;

import io.pindown.Access;
import java.util.Optional;

/**
 * A registration that can make remote keys for parts of itself, without registering again. A driver
 * need not implement it: the core then makes each key a registration of its own, through {@link
 * DriverDomain#register}. {@link io.pindown.Capabilities#keys()} says which to expect.
 */
public interface GrantingRegion extends DriverRegion {
  /**
   * Makes a key that opens exactly these bytes with these rights, although the registration itself
   * has no remote right. Its value must not be one that was revoked within the domain's last
   * 2<sup>20</sup> grants. The core makes one call at a time on a region and its keys, and revokes
   * all the keys before it deregisters. A failure leaves nothing behind.
   *
   * @param offset where the bytes start in the registration
   * @param access at most {@link RegionRequest#keyAccess()}
   * @return nothing if the device cannot make this key now, so that the core registers the bytes
   */
  Optional<DriverKey> grant(long offset, long length, Access access);
}
