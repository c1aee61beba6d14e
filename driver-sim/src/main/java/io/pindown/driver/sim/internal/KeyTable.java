package io.pindown.driver.sim.internal;

import io.pindown.Access;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.driver.sim.internal.PostedWork.Buffer;
import io.pindown.spi.DriverKey;
import io.pindown.spi.model.EmulatedAdapter.Use;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The ideal adapter's remote keys for parts of registrations. The bus's monitor guards it. */
final class KeyTable {
  private final Bus bus;
  private final Map<Long, Entry> entries = new HashMap<>();

  /** Odd, where the keys of registrations are even. It goes up by 4, through all 32 bits. */
  private int lastKey = Integer.MIN_VALUE + 1;

  KeyTable(Bus bus) {
    this.bus = bus;
  }

  /** Adds a key for a range, which is given under the local key of its registration. */
  DriverKey add(Buffer range, Access access) {
    synchronized (bus) {
      Entry entry;
      do {
        lastKey += 4;
        entry = new Entry(Integer.toUnsignedLong(lastKey), range, access);
      } while (entries.putIfAbsent(entry.key, entry) != null);
      return entry;
    }
  }

  /**
   * Checks a peer's use of a range, and returns it under the local key. Null if it is no key here.
   */
  @Nullable Buffer toLocal(Buffer wanted, Use use) {
    Entry entry = entries.get(wanted.key());
    if (entry == null) {
      return null;
    }
    long offset = wanted.iova() - entry.range.iova();
    if (!entry.access.includes(use.right())
        || offset < 0
        || offset > entry.range.length() - wanted.length()) {
      throw new PindownException(
          Reason.ACCESS_DENIED,
          "Key 0x%x does not allow %s of %d bytes at 0x%x: it grants only %s, and covers %d bytes at 0x%x."
              .formatted(
                  wanted.key(),
                  use,
                  wanted.length(),
                  wanted.iova(),
                  entry.access,
                  entry.range.length(),
                  entry.range.iova()));
    }
    return new Buffer(entry.range.key(), wanted.iova(), wanted.length());
  }

  private final class Entry implements DriverKey {
    /** Boxed once, so that revoking allocates nothing. */
    private final Long key;

    private final Buffer range;
    private final Access access;

    Entry(long key, Buffer range, Access access) {
      this.key = key;
      this.range = range;
      this.access = access;
    }

    @Override
    public long remoteKey() {
      return key;
    }

    @Override
    public void revoke() {
      synchronized (bus) {
        entries.remove(key, this);
      }
    }
  }
}
