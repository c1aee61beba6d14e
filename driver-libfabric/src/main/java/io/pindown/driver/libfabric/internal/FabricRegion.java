package io.pindown.driver.libfabric.internal;

import io.pindown.Access;
import io.pindown.ffi.internal.fabric.FiMemoryRegion;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.RegionRequest;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** One registration. It counts the connections that are touching it for a peer. */
final class FabricRegion implements DriverRegion {
  private static final int REVOKED = Integer.MIN_VALUE;

  /** What the provider wants with each buffer of the region, or 0. */
  final long descriptor;

  private final FabricDomain domain;
  private final long key;
  private final long start;
  private final long iova;
  private final long length;
  private final Access access;
  private final @Nullable FiMemoryRegion registration;

  /** The number of users, with {@link #REVOKED} set once there can be no new one. */
  private final AtomicInteger state = new AtomicInteger();

  FabricRegion(
      FabricDomain domain, long key, RegionRequest request, @Nullable FiMemoryRegion registration) {
    this.domain = domain;
    this.key = key;
    this.registration = registration;
    start = request.address();
    iova = request.iova();
    length = request.length();
    access = request.access();
    descriptor = registration == null ? 0 : registration.descriptor();
  }

  @Override
  public long localKey() {
    return key;
  }

  @Override
  public long remoteKey() {
    return key;
  }

  boolean allows(Access right) {
    return access.includes(right);
  }

  /** Takes an address as the key knows it, and a count that is not negative. */
  boolean contains(long address, long count) {
    return count <= length && Long.compareUnsigned(address - iova, length - count) <= 0;
  }

  long hostAddress(long address) {
    return address - iova + start;
  }

  /** Returns whether the memory may be touched until {@link #release}. */
  boolean acquire() {
    int seen;
    do {
      seen = state.get();
    } while (seen >= 0 && !state.weakCompareAndSetVolatile(seen, seen + 1));
    return seen >= 0;
  }

  void release() {
    state.decrementAndGet();
  }

  boolean isInUse() {
    return (state.get() & ~REVOKED) != 0;
  }

  @Override
  public void deregister() {
    int seen;
    do {
      seen = state.get();
    } while (!state.weakCompareAndSetVolatile(seen, seen | REVOKED));
    domain.keys().remove(key);
    if (isInUse()) {
      domain.takeBack(this);
    }
    if (registration != null) {
      registration.close();
    }
  }
}
