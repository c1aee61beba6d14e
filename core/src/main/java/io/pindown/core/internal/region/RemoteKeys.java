package io.pindown.core.internal.region;

import io.pindown.Capabilities;
import io.pindown.DmaBuf;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.RegisterOptions;
import io.pindown.core.internal.call.DriverFailures;
import io.pindown.core.internal.region.Registration.Death;
import io.pindown.core.management.LiveRegion;
import io.pindown.spi.DriverKey;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.GrantingRegion;
import io.pindown.spi.RegionRequest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The remote keys of the regions inside one registration, which itself has no remote rights. A key
 * is the driver's window or table entry if it grants one, and otherwise a second registration.
 *
 * <p>The monitor is held while the driver makes or revokes a key. So once {@link #revokeAll} has
 * returned, no key to the memory exists or is being made.
 */
final class RemoteKeys {
  /** The bytes of a key, among the keys of one pooled buffer. */
  record Range(long address, long length) {}

  private final Registration registration;
  private final DomainRegistrations domain;
  private final RegionRequest request;

  /** The driver's registration, if it can grant keys. */
  private final @Nullable GrantingRegion granting;

  /** A table is the device's own, so only keys of the other kinds are listed in the domain. */
  final boolean inTable;

  private @Nullable RemoteKey newest;

  RemoteKeys(Registration registration, DomainRegistrations domain, DriverRegion driver) {
    this.registration = registration;
    this.domain = domain;
    this.request = registration.request();
    this.granting = driver instanceof GrantingRegion region ? region : null;
    this.inTable = granting != null && domain.capabilities().keys() == Capabilities.Keys.TABLE;
  }

  /**
   * Returns the key for some bytes of a region, and makes it if there is none.
   *
   * @param dmaBuf the region's dma-buf, while its descriptor is sure to be open
   */
  RemoteKey keyOf(References region, long address, long length, @Nullable DmaBuf dmaBuf) {
    RemoteKey key = region.latestKey;
    if (key != null && key.opens(address, length)) {
      return key;
    }
    try {
      return findOrGrant(region, address, length, dmaBuf);
    } catch (PindownException e) {
      if (!Reclaimers.isLimit(e.reason())) {
        throw e;
      }
      return grantAtLimit(region, address, length, dmaBuf);
    }
  }

  private RemoteKey grantAtLimit(
      References region, long address, long length, @Nullable DmaBuf dmaBuf) {
    try {
      return domain.evictUntil(length, () -> findOrGrant(region, address, length, dmaBuf));
    } catch (PindownException e) {
      throw new PindownException(
          e.reason(),
          "Cannot make a remote key, which takes a second registration of the region's bytes. "
              + e.getMessage(),
          e);
    }
  }

  private synchronized RemoteKey findOrGrant(
      References region, long address, long length, @Nullable DmaBuf dmaBuf) {
    region.requireAlive();
    if (registration.isConfined()) {
      throw Requests.confinedKey(request);
    }
    RemoteKey latest = region.latestKey;
    RemoteKey key = latest == null ? null : findEarlier(region, latest, address, length);
    if (key != null) {
      region.latestKey = key;
      return key;
    }
    key = new RemoteKey(this, address, length);
    try {
      grant(key, dmaBuf);
      // Published before the check, so that either a close finds the key or this sees the close.
      region.latestKey = key;
      region.requireAlive();
      return key;
    } catch (Throwable e) {
      revoke(key);
      throw e;
    }
  }

  /** A pooled buffer has a key for each of its views whose key was asked for. */
  private @Nullable RemoteKey findEarlier(
      References region, RemoteKey latest, long address, long length) {
    Map<Range, RemoteKey> earlier = region.earlierKeys;
    if (earlier == null) {
      earlier = new HashMap<>();
      region.earlierKeys = earlier;
    }
    earlier.put(new Range(latest.localAddress, latest.length), latest);
    RemoteKey key = earlier.get(new Range(address, length));
    if (key != null && !key.opens(address, length)) {
      revoke(key);
      return null;
    }
    return key;
  }

  private void grant(RemoteKey key, @Nullable DmaBuf dmaBuf) {
    long offset = key.localAddress - request.iova();
    DriverKey granted;
    try {
      granted =
          granting == null
              ? null
              : granting.grant(offset, key.length, request.keyAccess()).orElse(null);
    } catch (RuntimeException | LinkageError e) {
      String operation = "make a remote key for " + registration;
      throw domain.device().explainIfLost(operation, DriverFailures.wrap(operation, e));
    }
    if (granted != null) {
      link(key, granted);
      key.remoteAddress = registration.remoteAddressOf(key.localAddress);
    } else {
      register(key, offset, dmaBuf);
    }
    if (!inTable) {
      domain.keysByValue.put(key.value, key);
    }
  }

  private void register(RemoteKey key, long offset, @Nullable DmaBuf dmaBuf) {
    if (dmaBuf == null && registration.isDmaBuf()) {
      throw new PindownException(
          Reason.UNSUPPORTED,
          "Cannot make another remote key for %s: that needs the descriptor. Register it again."
              .formatted(registration));
    }
    long address = request.address() + offset;
    RegisterOptions options = request.options();
    Capabilities device = domain.capabilities();
    if (options.iova().isPresent()) {
      options = options.withIova(key.localAddress);
    } else if (device.reusesKeys() && device.iovas() && !inTable) {
      // The key's value may be that of a closed region, so its addresses must not be.
      options =
          options.withIova(
              FreshIovas.PROCESS.next(address, key.length, domain.device().pageSize()));
    }
    RegionRequest exact = new RegionRequest(address, key.length, request.keyAccess(), options);
    SecondRegistration second = new SecondRegistration(exact, dmaBuf);
    link(key, second);
    key.remoteAddress = second.region.remoteAddress().orElse(exact.iova());
  }

  synchronized List<LiveRegion> list() {
    List<LiveRegion> keys = new ArrayList<>();
    for (RemoteKey key = newest; key != null; key = key.older) {
      long offset = key.localAddress - request.iova();
      keys.add(registration.describe(offset, key.length, request.keyAccess(), key.since));
    }
    return keys;
  }

  private void link(RemoteKey key, DriverKey granted) {
    key.driver = granted;
    key.since = domain.monitor().now();
    key.older = newest;
    if (newest != null) {
      newest.newer = key;
    }
    newest = key;
    key.value = granted.remoteKey();
  }

  /**
   * Revokes the keys of a region whose last handle is closed. It never throws.
   *
   * @return false if one may still work, so that the bytes must not be used again
   */
  boolean revokeKeysOf(References region) {
    try {
      synchronized (this) {
        revoke(Objects.requireNonNull(region.latestKey));
        if (region.earlierKeys != null) {
          region.earlierKeys.values().forEach(this::revoke);
        }
      }
      return true;
    } catch (Throwable _) {
      // This tries each key again, and logs a second failure.
      return registration.revoke(Death.KEY_STUCK);
    }
  }

  /** Revokes one key of a region that stays open. It never throws. */
  void revokeInvalidated(RemoteKey key) {
    try {
      synchronized (this) {
        revoke(key);
      }
    } catch (Throwable _) {
      registration.revoke(Death.KEY_STUCK);
    }
  }

  /** Revokes every key, of a registration that is no longer live. One failure stops no other. */
  synchronized void revokeAll() {
    RuntimeException failure = null;
    for (RemoteKey key = newest; key != null; ) {
      RemoteKey older = key.older;
      try {
        revoke(key);
      } catch (RuntimeException e) {
        failure = e;
      }
      key = older;
    }
    if (failure != null) {
      throw failure;
    }
  }

  private void revoke(RemoteKey key) {
    DriverKey granted = key.driver;
    if (granted == null) {
      return;
    }
    if (!inTable) {
      domain.keysByValue.remove(key.value, key);
    }
    granted.revoke();
    key.driver = null;
    if (key.older != null) {
      key.older.newer = key.newer;
    }
    if (key.newer != null) {
      key.newer.older = key.older;
    } else {
      newest = key.older;
    }
    key.newer = null;
    key.older = null;
  }

  /** Its pages are pinned already, so it counts against no budget of the domain. */
  private final class SecondRegistration implements DriverKey {
    final DriverRegion region;
    private final long pinnedBytes;

    SecondRegistration(RegionRequest exact, @Nullable DmaBuf dmaBuf) {
      pinnedBytes = dmaBuf == null ? domain.device().pinnedBytes(exact) : 0;
      region = domain.registerWithDriver(exact, dmaBuf);
      domain.device().count(1, pinnedBytes);
    }

    @Override
    public long remoteKey() {
      return region.remoteKey();
    }

    @Override
    public void revoke() {
      region.deregister();
      domain.device().count(-1, -pinnedBytes);
    }
  }
}
