package io.pindown.core.internal.region;

import io.pindown.Capabilities;
import io.pindown.DmaBuf;
import io.pindown.PindownException;
import io.pindown.RegisterOptions;
import io.pindown.core.internal.call.DriverFailures;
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
 * The remote keys of the regions inside one registration, which itself has no remote rights.
 *
 * <p>The monitor is held while the driver makes or revokes a key. So once {@link #revokeAll} has
 * returned, no key to the memory exists or is being made.
 */
final class RemoteKeys {
  /** The bytes of a key, among those of one pooled buffer's views. */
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

  /** Returns the key of a region, or of one of its views, and makes it if there is none. */
  RemoteKey keyOf(References region, @Nullable View view, long address, long length) {
    RemoteKey key = view == null ? region.key : view.key;
    if (key != null && key.works()) {
      return key;
    }
    try {
      return findOrGrant(region, view, address, length);
    } catch (PindownException e) {
      if (!Reclaimers.isLimit(e.reason())) {
        throw e;
      }
    }
    try {
      return domain.reclaimers.retry(
          length, () -> findOrGrant(region, view, address, length), e -> e);
    } catch (PindownException e) {
      String what =
          "Cannot make a remote key, which takes a second registration of the region's bytes. ";
      throw new PindownException(e.reason(), what + e.getMessage(), e);
    }
  }

  private synchronized RemoteKey findOrGrant(
      References region, @Nullable View view, long address, long length) {
    region.requireAlive();
    if (registration.isConfined()) {
      throw Requests.confinedKey(request);
    }
    RemoteKey key = view == null ? region.key : viewKeysOf(region).get(new Range(address, length));
    if (key == null || !key.works()) {
      revoke(key);
      key = new RemoteKey(this, address, length);
      try {
        grant(key);
        if (view == null) {
          region.key = key;
        } else {
          viewKeysOf(region).put(new Range(address, length), key);
        }
        // After the key is published, so that either a close finds it or this sees the close.
        region.requireAlive();
      } catch (Throwable e) {
        revoke(key);
        throw e;
      }
    }
    if (view != null && !key.equals(view.key)) {
      key.views++;
      view.key = key;
    }
    return key;
  }

  private static Map<Range, RemoteKey> viewKeysOf(References buffer) {
    if (buffer.keysOfViews == null) {
      buffer.keysOfViews = new HashMap<>();
    }
    return buffer.keysOfViews;
  }

  private void grant(RemoteKey key) {
    long offset = key.localAddress - request.iova();
    DriverKey granted;
    try {
      granted =
          granting == null
              ? null
              : granting.grant(offset, key.length, request.keyAccess()).orElse(null);
    } catch (RuntimeException | LinkageError e) {
      String operation = "make a remote key for " + registration;
      throw domain.device.explainIfLost(operation, DriverFailures.wrap(operation, e));
    }
    if (granted != null) {
      link(key, granted);
      key.remoteAddress = registration.remoteAddressOf(key.localAddress);
    } else {
      register(key, request.address() + offset);
    }
    if (!inTable) {
      domain.keysByValue.put(key.value, key);
    }
  }

  private void register(RemoteKey key, long address) {
    RegisterOptions options = request.options();
    Capabilities device = domain.capabilities();
    if (options.iova().isPresent()) {
      options = options.withIova(key.localAddress);
    } else if (device.reusesKeys() && device.iovas() && !inTable) {
      // The key's value may be that of a closed region, so its addresses must not be.
      options =
          options.withIova(FreshIovas.PROCESS.next(address, key.length, domain.device.pageSize));
    }
    RegionRequest exact = new RegionRequest(address, key.length, request.keyAccess(), options);
    SecondRegistration second = new SecondRegistration(exact, registration.openDmaBuf());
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
        revoke(region.key);
        if (region.keysOfViews != null) {
          region.keysOfViews.values().forEach(this::revoke);
        }
      }
      return true;
    } catch (Throwable _) {
      // This tries each key again, and logs a second failure.
      return registration.revoke(Death.KEY_STUCK);
    }
  }

  /** Takes a closed view's key from it, and revokes that if no other has it. It never throws. */
  void releaseKeyOf(View view) {
    try {
      synchronized (this) {
        RemoteKey key = Objects.requireNonNull(view.key);
        view.key = null;
        if (--key.views == 0) {
          revoke(key);
          viewKeysOf(view.references()).remove(new Range(key.localAddress, key.length), key);
        }
      }
    } catch (Throwable _) {
      registration.revoke(Death.KEY_STUCK);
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

  private void revoke(@Nullable RemoteKey key) {
    if (key == null || key.driver == null) {
      return;
    }
    if (!inTable) {
      domain.keysByValue.remove(key.value, key);
    }
    key.driver.revoke();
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
      pinnedBytes = dmaBuf == null ? domain.device.pinnedBytes(exact) : 0;
      region = domain.device.register(domain.driver, exact, dmaBuf);
      domain.device.count(1, pinnedBytes);
    }

    @Override
    public long remoteKey() {
      return region.remoteKey();
    }

    @Override
    public void revoke() {
      region.deregister();
      domain.device.count(-1, -pinnedBytes);
    }
  }
}
