package io.pindown.core.internal.region;

import io.pindown.spi.DriverKey;
import org.jspecify.annotations.Nullable;

/**
 * The key that peers use for exactly one region. The monitor of its {@link RemoteKeys} guards it.
 */
final class RemoteKey {
  final RemoteKeys keys;

  /** The first byte, as the local key knows it. */
  final long localAddress;

  final long length;

  // Set once, before any other thread can see this.
  long value;
  long remoteAddress;
  long since;

  /** Null before it is granted, and after it is revoked. */
  @Nullable DriverKey driver;

  @Nullable RemoteKey newer;
  @Nullable RemoteKey older;

  RemoteKey(RemoteKeys keys, long localAddress, long length) {
    this.keys = keys;
    this.localAddress = localAddress;
    this.length = length;
  }

  /** Returns whether it is for these bytes and still works. It needs no lock. */
  boolean opens(long address, long bytes) {
    DriverKey key = driver;
    return localAddress == address && length == bytes && key != null && !key.isInvalidated();
  }

  long remoteAddressOf(long address) {
    return address - localAddress + remoteAddress;
  }
}
