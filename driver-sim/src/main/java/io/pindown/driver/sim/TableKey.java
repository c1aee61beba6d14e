package io.pindown.driver.sim;

import io.pindown.Access;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.driver.sim.PostedWork.Buffer;
import io.pindown.spi.DriverKey;
import io.pindown.spi.model.EmulatedAdapter.Use;

/**
 * The ideal adapter's remote key for part of a registration.
 *
 * @param number boxed once, so that revoking allocates nothing
 * @param range its bytes, under the registration's local key
 */
record TableKey(Bus bus, Long number, Buffer range, Access access) implements DriverKey {
  @Override
  public long remoteKey() {
    return number;
  }

  @Override
  public void revoke() {
    bus.revoke(this);
  }

  /** Checks a peer's use of some bytes, and returns them under the local key. */
  Buffer toLocal(Buffer wanted, Use use) {
    long offset = wanted.iova() - range.iova();
    if (!access.includes(use.right()) || offset < 0 || offset > range.length() - wanted.length()) {
      throw new PindownException(
          Reason.ACCESS_DENIED,
          "Key 0x%x does not allow %s of %s: it grants only %s, and covers %s."
              .formatted(number, use, wanted, access, range));
    }
    return new Buffer(range.key(), wanted.iova(), wanted.length());
  }
}
