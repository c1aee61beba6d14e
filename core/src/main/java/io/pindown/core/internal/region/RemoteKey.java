package io.pindown.core.internal.region;

import io.pindown.RemoteRegion;
import io.pindown.spi.DriverKey;
import org.jspecify.annotations.Nullable;

/**
 * The key that peers use for exactly one region: the driver's window or table entry if it grants
 * one, and otherwise a second registration. The lock of its {@link RemoteKeys} guards it.
 */
final class RemoteKey {
  final RemoteKeys keys;

  /** The first byte, counted from the start of the registration. */
  final long offset;

  final long since;

  /** Null before it is granted, and after it is revoked. */
  @Nullable DriverKey driver;

  /** Null before it is granted. */
  @Nullable RemoteRegion remote;

  RemoteKey(RemoteKeys keys, long offset, long since) {
    this.keys = keys;
    this.offset = offset;
    this.since = since;
  }

  /** Returns what peers need, or null if we or a peer have ended the key. It needs no lock. */
  @Nullable RemoteRegion ifWorking() {
    DriverKey key = driver;
    return key == null || key.isInvalidated() ? null : remote;
  }
}
