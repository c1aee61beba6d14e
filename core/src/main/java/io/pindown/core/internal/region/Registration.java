package io.pindown.core.internal.region;

import io.pindown.Access;
import io.pindown.DmaBuf;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.call.Cleanup;
import io.pindown.core.internal.fork.ForkGuard.Protection;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.core.management.LiveRegion;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One registration on the device. Whichever comes first of its owner, its arena and its domain
 * revokes it, and the others wait until that is complete.
 *
 * <p>It is created before anything is taken for it, and records each thing as that is taken. So
 * {@link #revoke} also undoes a registration that failed half-way, even for lack of heap.
 */
public final class Registration implements Telemetry.Described {
  /** The package's description shows how these follow each other. */
  private enum State {
    LIVE,
    DYING,
    /** The driver threw an exception. It is not asked again for each close of a handle. */
    REFUSED,
    /** The driver's domain closed before it was deregistered, so the driver cannot be called. */
    ORPHANED,
    DEREGISTERED,
    GONE
  }

  private static final Consumer<Registration> FINISH_REVOKING = Registration::finishRevoking;

  private final DomainRegistrations domain;
  private final DeviceState device;
  private final String owner;

  /** Random, since a counter would be one more cache line that all threads write. */
  private final long id = ThreadLocalRandom.current().nextLong(Long.MAX_VALUE);

  private final long since;
  private final RegionRequest request;
  private final Access access;
  private final @Nullable DmaBuf dmaBuf;

  private final AtomicReference<@Nullable Set<KeyUser>> users = new AtomicReference<>();

  // What has been taken. The registering thread sets these before any other thread can see this.
  private @Nullable ArenaWatch watch;
  private boolean confined;
  private long reservedBytes;

  @SuppressWarnings("UnusedVariable") // It keeps collectable memory from being freed.
  private @Nullable MemorySegment reachable;

  private @Nullable References poolBuffer;
  private Protection protection = Protection.NONE;
  private @Nullable DriverRegion driver;
  private long localKey;
  long remoteKey;
  private long remoteAddress;

  /** Null if its regions have no remote rights, or share the registration's own key. */
  @Nullable RemoteKeys remoteKeys;

  /** The handles of a region from {@code register}; null for a slab or a cache entry. */
  @Nullable References handles;

  /**
   * Tells a cache to stop its hits, which do not look at the state. It runs before the state
   * changes and allocates nothing, so that no Error can leave a dead key to be hit.
   */
  public volatile Runnable beforeRevocation = () -> {};

  // Written under the monitor.
  private volatile State state = State.LIVE;
  private Death death = Death.RELEASED;

  /** The last failure to revoke. It is set if and only if {@link FailedRevocations} lists this. */
  private volatile @Nullable Throwable failure;

  volatile @Nullable Registration olderFailed;

  Registration(
      DomainRegistrations domain, String owner, RegionRequest request, @Nullable DmaBuf dmaBuf) {
    this.domain = domain;
    this.device = domain.device;
    this.owner = owner;
    this.since = domain.monitor.now();
    this.request = request;
    this.access = request.access().and(request.keyAccess());
    this.dmaBuf = dmaBuf;
  }

  /**
   * Registers the bytes, with no lock held, or else undoes all its steps.
   *
   * @throws IllegalStateException if the segment's arena has closed
   */
  Registration start(@Nullable MemorySegment segment, boolean forCache) {
    try {
      Object timer = Telemetry.startRegistration();
      if (segment != null) {
        prepare(segment, forCache);
      }
      requireDevice();
      pin();
      // A loss that was reported during the driver's call has not found this registration.
      requireDevice();
      if (watch != null) {
        watch.add(this);
      }
      Telemetry.registered(timer, domain.monitor, this);
      return this;
    } catch (Throwable e) {
      revoke();
      throw e;
    }
  }

  /**
   * Takes what host memory needs before it is pinned. For a cache it keeps neither a pool's buffer
   * nor a watched arena alive, so an automatic arena may end and revoke the entry.
   */
  private void prepare(MemorySegment segment, boolean forCache) {
    watch = ArenaWatch.cover(segment.scope(), request.address(), request.length());
    confined = ArenaWatch.isConfined(segment.scope());
    reservedBytes = domain.reserve(request);
    if (!forCache || watch == null) {
      reachable = segment;
    }
    if (!forCache && watch != null) {
      poolBuffer = watch.holdPoolBuffer(segment, access);
    }
    // Protect first: a fork between the two steps would otherwise share the pages again.
    protection = device.protectFromFork(request);
    device.breakCopyOnWrite(request);
  }

  private void requireDevice() {
    if (device.isLost()) {
      throw device.lostFailure("register " + this);
    }
  }

  private void pin() {
    DriverRegion region = device.register(domain.driver, request, dmaBuf);
    driver = region;
    domain.count(1, reservedBytes);
    domain.live.add(this);
    localKey = region.localKey();
    remoteKey = region.remoteKey();
    remoteAddress = region.remoteAddress().orElse(request.iova());
    remoteKeys = request.keyAccess().isRemote() ? new RemoteKeys(this, domain, region) : null;
  }

  /** Returns the dma-buf, if it is one, or throws once the user may have closed its descriptor. */
  @Nullable DmaBuf openDmaBuf() {
    if (dmaBuf != null && handles != null) {
      throw new PindownException(
          Reason.UNSUPPORTED,
          "Cannot make another remote key for %s: that needs the descriptor. Register it again."
              .formatted(this));
    }
    return dmaBuf;
  }

  /** Returns the range and rights. The address of a dma-buf's range is its offset. */
  public RegionRequest request() {
    return request;
  }

  /** Returns the rights of its regions. */
  public Access access() {
    return access;
  }

  public long localKey() {
    return localKey;
  }

  /** Returns the address by which peers know a byte, given that by which the local key does. */
  long remoteAddressOf(long localAddress) {
    return localAddress - request.iova() + remoteAddress;
  }

  /** Returns the watch on the memory's arena, or null if its lifetime is unknown. */
  public @Nullable ArenaWatch watch() {
    return watch;
  }

  /** Returns whether the memory is a confined arena's, which may be freed before it is revoked. */
  public boolean isConfined() {
    return confined;
  }

  public boolean isOf(DomainRegistrations other) {
    return domain == other;
  }

  /** Returns whether fork advice on this range can add two to the process's count of mappings. */
  public boolean splitsMappings() {
    return !protection.equals(Protection.NONE) || device.libraryTracksForks();
  }

  /** Returns false once revocation has begun. */
  public boolean isLive() {
    return state == State.LIVE;
  }

  boolean isGone() {
    return state == State.GONE;
  }

  boolean isDmaBuf() {
    return dmaBuf != null;
  }

  /** Returns whether it is a leak, once the domain has closed its caches and pools. */
  boolean needsClosing() {
    return isLive() && (handles == null || handles.hasHandles());
  }

  /** Explains why it was revoked. */
  public PindownException death() {
    return new PindownException(
        death.reason, "The key of %s was revoked because %s".formatted(this, death.why));
  }

  /** Has a user told of the revocation. It takes no lock. Check {@link #isLive()} afterwards. */
  public void addUser(KeyUser user) {
    Set<KeyUser> known =
        users.updateAndGet(set -> set != null ? set : ConcurrentHashMap.newKeySet(1));
    Objects.requireNonNull(known).add(user);
  }

  public void removeUser(KeyUser user) {
    Set<KeyUser> known = users.get();
    if (known != null) {
      known.remove(user);
    }
  }

  /**
   * Ends the keys and fails their transfers. It is idempotent, and throws nothing at all.
   *
   * @return false if the driver failed, so that the device may still reach the memory
   */
  public boolean revoke() {
    return revoke(Death.RELEASED);
  }

  boolean revoke(Death cause) {
    beforeRevocation.run();
    synchronized (this) {
      boolean lost = device.isLost();
      if (state == State.LIVE) {
        death = lost ? Death.DEVICE_LOST : cause;
        state = State.DYING;
      } else if (state == State.REFUSED && (lost || cause != Death.RELEASED)) {
        state = State.DYING;
      } else if (state == State.ORPHANED && lost) {
        state = State.DEREGISTERED;
      }
    }
    Throwable thrown = Cleanup.attempt(this, FINISH_REVOKING);
    if (thrown != null) {
      failed(thrown);
    }
    return state == State.DEREGISTERED || state == State.GONE;
  }

  /** Each step may be repeated, so that a later call finishes what an Error cut short. */
  private void finishRevoking() {
    try {
      // Outside the monitor: failing a transfer releases regions, which may revoke others.
      Set<KeyUser> known = users.get();
      if (known != null) {
        known.forEach(KeyUser::keysRevoked);
      }
    } finally {
      deregister();
    }
    References buffer = releaseTheRest();
    if (buffer != null) {
      buffer.releaseHold();
    }
  }

  private synchronized void deregister() {
    if (state != State.DYING) {
      return;
    }
    try {
      if (remoteKeys != null) {
        remoteKeys.revokeAll();
      }
      if (driver != null) {
        driver.deregister();
      }
    } catch (RuntimeException e) {
      if (!device.isLost()) {
        state = State.REFUSED;
        failed(e);
        return;
      }
    }
    state = State.DEREGISTERED;
  }

  /** Returns the pool's buffer, for the caller to release outside the monitor. */
  private synchronized @Nullable References releaseTheRest() {
    if (state != State.DEREGISTERED) {
      return null;
    }
    protection.release();
    if (watch != null) {
      watch.remove(this);
    }
    if (driver != null) {
      Telemetry.deregistered(domain.monitor, this);
      domain.count(-1, -reservedBytes);
      driver = null;
    }
    domain.unreserve(reservedBytes);
    reservedBytes = 0;
    // Last, so that a domain's close that no longer finds this need not wait for it.
    domain.live.remove(this);
    reachable = null;
    state = State.GONE;
    return poolBuffer;
  }

  private synchronized void failed(Throwable cause) {
    if (failure == null) {
      FailedRevocations.add(this);
    }
    failure = cause;
    Telemetry.staysPinned(this, cause);
  }

  /** Revokes for the last time, since the driver's domain is about to close. */
  void revokeWithDomain() {
    revoke(Death.DOMAIN_CLOSED);
    synchronized (this) {
      if (state == State.DYING || state == State.REFUSED) {
        state = State.ORPHANED;
      }
    }
  }

  /** Tries a failed revocation again, if its cause may have passed. */
  void retryRevocation() {
    if (state == State.DYING || state == State.DEREGISTERED || device.isLost()) {
      revoke();
    }
  }

  /** Returns the Error, such as a shortage of heap, that keeps it from being deregistered. */
  @Nullable Error blockingError() {
    return state == State.DYING && failure instanceof Error error ? error : null;
  }

  synchronized Optional<MemorySegment> nativeHandle() {
    if (!isLive()) {
      throw death();
    }
    return Objects.requireNonNull(driver).nativeHandle();
  }

  @Override
  public LiveRegion describe() {
    return describe(0, request.length(), access, since);
  }

  List<LiveRegion> listKeys() {
    RemoteKeys keys = remoteKeys;
    return keys != null
        ? keys.list()
        : request.access().isRemote() ? List.of(describe()) : List.of();
  }

  LiveRegion describe(long offset, long length, Access rights, long made) {
    double age = (domain.monitor.now() - made) / 1e9;
    return new LiveRegion(id, owner, request.address() + offset, length, rights.toString(), age);
  }

  @Override
  public String toString() {
    return Requests.describe(request, dmaBuf);
  }
}
