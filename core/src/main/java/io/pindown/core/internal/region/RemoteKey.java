package io.pindown.core.internal.region;

import io.pindown.spi.DriverKey;
import org.jspecify.annotations.Nullable;

/**
 * The key that peers use for exactly one region: the driver's window or table entry if it grants
 * one, and otherwise a second registration. The monitor of its {@link RemoteKeys} guards it.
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

  /** How many views of a pooled buffer have this key. */
  int views;

  @Nullable RemoteKey newer;
  @Nullable RemoteKey older;

  RemoteKey(RemoteKeys keys, long localAddress, long length) {
    this.keys = keys;
    this.localAddress = localAddress;
    this.length = length;
  }

  /** Returns whether neither we nor a peer have ended it. It needs no lock. */
  boolean works() {
    DriverKey key = driver;
    return key != null && !key.isInvalidated();
  }

  long remoteAddressOf(long address) {
    return address - localAddress + remoteAddress;
  }
}
