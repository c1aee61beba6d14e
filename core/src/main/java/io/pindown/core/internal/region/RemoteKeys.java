package io.pindown.core.internal.region;

import io.pindown.Capabilities;
import io.pindown.DmaBuf;
import io.pindown.PindownException;
import io.pindown.RegisterOptions;
import io.pindown.RemoteRegion;
import io.pindown.core.internal.call.DriverFailures;
import io.pindown.core.management.LiveRegion;
import io.pindown.ffi.internal.os.LightLock;
import io.pindown.spi.DriverKey;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.GrantingRegion;
import io.pindown.spi.RegionRequest;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The remote keys of the regions inside one registration, which itself has no remote rights.
 *
 * <p>The lock is held while the driver makes or revokes a key. So once {@link #revokeAll} has
 * returned, no key to the memory exists or is being made.
 */
final class RemoteKeys {
  private static final int FIRST_SWEEP = 64;

  private final Registration registration;
  private final DomainRegistrations domain;
  private final RegionRequest request;

  // The first byte, as the local key and as granted keys know it.
  private final long iova;
  private final long remoteAddress;

  /** The driver's registration, if it can grant keys. */
  private final @Nullable GrantingRegion granting;

  /** A table is the device's own, so only keys of the other kinds are listed in the domain. */
  final boolean inTable;

  private final LightLock lock = new LightLock();

  /**
   * Every key that may work, and revoked ones until the list is swept. Each sweep makes a new list,
   * since the collector makes a store into an old object cost as much as a lock.
   */
  private List<RemoteKey> all = new ArrayList<>();

  private int nextSweep = FIRST_SWEEP;

  RemoteKeys(Registration registration, DomainRegistrations domain, DriverRegion driver) {
    this.registration = registration;
    this.domain = domain;
    this.request = registration.request();
    this.iova = request.iova();
    this.remoteAddress = registration.remoteAddressOf(iova);
    this.granting = driver instanceof GrantingRegion region ? region : null;
    this.inTable = granting != null && domain.capabilities().keys() == Capabilities.Keys.TABLE;
  }

  /** Returns the key of a region, and makes it if there is none. */
  RemoteRegion keyOf(References region, long address, long length) {
    RemoteKey key = region.key;
    RemoteRegion known = key == null ? null : key.ifWorking();
    if (known != null) {
      return known;
    }
    long offset = address - iova;
    try {
      return lockAndFind(region, offset, length);
    } catch (PindownException e) {
      if (!Reclaimers.isLimit(e.reason())) {
        throw e;
      }
    }
    try {
      return domain.reclaimers.retry(length, () -> lockAndFind(region, offset, length), e -> e);
    } catch (PindownException e) {
      String what =
          "Cannot make a remote key, which takes a second registration of the region's bytes. ";
      throw new PindownException(e.reason(), what + e.getMessage(), e);
    }
  }

  private RemoteRegion lockAndFind(References region, long offset, long length) {
    if (registration.isConfined()) {
      throw Requests.confinedKey(request);
    }
    // The lock's atomic instruction puts this write before the check that the region is open. So
    // either that check sees a close, or the close takes the lock too and finds the key.
    region.keyed = true;
    long outer = lock.lock();
    try {
      region.requireAlive();
      RemoteRegion remote = findOrGrant(region, offset, length);
      lock.unlock(outer);
      return remote;
    } catch (Throwable e) {
      lock.holder = outer;
      throw e;
    }
  }

  private RemoteRegion findOrGrant(References region, long offset, long length) {
    RemoteKey key = region.key;
    if (key == null || key.ifWorking() == null) {
      revoke(key);
      key = newKey(offset);
      try {
        grant(key, length);
        region.requireAlive();
        // Other threads read it with no lock.
        VarHandle.releaseFence();
        region.key = key;
      } catch (Throwable e) {
        revoke(key);
        throw e;
      }
    }
    return Objects.requireNonNull(key.remote);
  }

  /** Lists a key before the driver makes it, so that a lack of heap cannot lose one. */
  private RemoteKey newKey(long offset) {
    if (all.size() >= nextSweep) {
      List<RemoteKey> swept = new ArrayList<>(all.size());
      for (RemoteKey key : all) {
        if (key.driver != null) {
          swept.add(key);
        }
      }
      all = swept;
      nextSweep = FIRST_SWEEP + 2 * swept.size();
    }
    RemoteKey key = new RemoteKey(this, offset, domain.monitor.now());
    all.add(key);
    return key;
  }

  private void grant(RemoteKey key, long length) {
    DriverKey granted;
    try {
      granted =
          granting == null
              ? null
              : granting.grant(key.offset, length, request.keyAccess()).orElse(null);
    } catch (RuntimeException | LinkageError e) {
      String operation = "make a remote key for " + registration;
      throw domain.device.explainIfLost(operation, DriverFailures.wrap(operation, e));
    }
    long address = remoteAddress + key.offset;
    if (granted == null) {
      SecondRegistration second =
          new SecondRegistration(exactRequest(key.offset, length), registration.openDmaBuf());
      granted = second;
      key.driver = second;
      address = second.region.remoteAddress().orElse(second.exact.iova());
    }
    key.driver = granted;
    key.remote = new RemoteRegion(address, length, granted.remoteKey());
    if (!inTable) {
      domain.keysByValue.put(key.remote.key(), key);
    }
  }

  private RegionRequest exactRequest(long offset, long length) {
    long address = request.address() + offset;
    RegisterOptions options = request.options();
    Capabilities device = domain.capabilities();
    if (options.iova().isPresent()) {
      options = options.withIova(iova + offset);
    } else if (device.reusesKeys() && device.iovas() && !inTable) {
      // The key's value may be that of a closed region, so its addresses must not be.
      options = options.withIova(FreshIovas.PROCESS.next(address, length, domain.device.pageSize));
    }
    return new RegionRequest(address, length, request.keyAccess(), options);
  }

  List<LiveRegion> list() {
    long outer = lock.lock();
    try {
      List<LiveRegion> keys = new ArrayList<>();
      for (RemoteKey key : all) {
        if (key.driver != null && key.remote != null) {
          keys.add(
              registration.describe(
                  key.offset, key.remote.length(), request.keyAccess(), key.since));
        }
      }
      return keys;
    } finally {
      lock.holder = outer;
    }
  }

  /**
   * Revokes the key of a region whose last handle is closed. It never throws.
   *
   * @return false if it may still work, so that the bytes must not be used again
   */
  boolean revokeKeyOf(References region) {
    long outer = lock.lock();
    try {
      revoke(region.key);
      lock.unlock(outer);
      return true;
    } catch (Throwable _) {
      lock.holder = outer;
      // This tries each key again, and logs a second failure.
      return registration.revoke(Death.KEY_STUCK);
    }
  }

  /** Revokes the key of a region that stays open. It never throws. */
  void end(RemoteKey key) {
    long outer = lock.lock();
    try {
      revoke(key);
      lock.unlock(outer);
    } catch (Throwable _) {
      lock.holder = outer;
      registration.revoke(Death.KEY_STUCK);
    }
  }

  /** Revokes every key, of a registration that is no longer live. One failure stops no other. */
  void revokeAll() {
    RuntimeException failure = null;
    long outer = lock.lock();
    try {
      // With no iterator, since this must work on a full heap.
      for (int i = 0; i < all.size(); i++) {
        try {
          revoke(all.get(i));
        } catch (RuntimeException e) {
          failure = e;
        }
      }
    } finally {
      lock.holder = outer;
    }
    if (failure != null) {
      throw failure;
    }
  }

  private void revoke(@Nullable RemoteKey key) {
    if (key == null || key.driver == null) {
      return;
    }
    if (!inTable && key.remote != null) {
      domain.keysByValue.remove(key.remote.key(), key);
    }
    key.driver.revoke();
    key.driver = null;
  }

  /** Its pages are pinned already, so it counts against no budget of the domain. */
  private final class SecondRegistration implements DriverKey {
    final RegionRequest exact;
    final DriverRegion region;
    private final long pinnedBytes;

    SecondRegistration(RegionRequest exact, @Nullable DmaBuf dmaBuf) {
      this.exact = exact;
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
