package io.pindown.core.internal.region;

import io.pindown.Access;
import io.pindown.DmaBuf;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.core.internal.call.Cleanup;
import io.pindown.core.internal.fork.ForkGuard.Protection;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * One registration on the device, and the one place where keys die. Whoever comes first of its
 * owner, its arena and its domain revokes it, and the others wait until that is complete.
 *
 * <p>It is created before anything is taken for it, and notes each thing as that is taken. So
 * {@link #revoke} also undoes a registration that failed half-way, even for lack of heap.
 */
public final class Registration {
  /** Why keys died. */
  enum Death {
    RELEASED(Reason.CLOSED, "its owner was closed. Keep that open while the region is in use."),
    ARENA_CLOSED(
        Reason.ARENA_CLOSED, "its arena was closed. Keep that open while the region is in use."),
    DOMAIN_CLOSED(
        Reason.CLOSED, "its domain was closed. Keep that open while the region is in use."),
    DEVICE_LOST(Reason.DEVICE_ERROR, DeviceState.LOST);

    private final Reason reason;
    private final String why;

    Death(Reason reason, String why) {
      this.reason = reason;
      this.why = why;
    }
  }

  private final DomainRegistrations domain;
  private final RegionRequest request;
  private final @Nullable DmaBuf dmaBuf;
  private final @Nullable ArenaWatch watch;

  // What has been taken. The registering thread sets these before any other thread can see this.

  /** The bytes that are reserved in the domain's budget. */
  long reservedBytes;

  /** Whether the totals of the domain and the device include this. */
  boolean counted;

  /** Whether the domain's set has this, so that the domain's close will find it. */
  boolean listedInDomain;

  /** Keeps collectable memory from being freed under the key. Null for a cache's weak entry. */
  @Nullable MemorySegment reachable;

  /** Keeps a pool from handing these bytes to another user while the keys open them. */
  @Nullable Region poolHold;

  Protection protection = Protection.NONE;

  private @Nullable DriverRegion driver;
  private long localKey;
  private long remoteKey;
  private long remoteAddress;

  /** False if no user has a handle to close, so that this is no leak when the domain closes. */
  volatile boolean needsClosing = true;

  /** The queues that have used the keys; null until there is one. */
  private volatile @Nullable Set<KeyUser> users;

  /** Those among them that keep handles held: work queues, and not endpoints. */
  private volatile @Nullable Set<KeyUser> keepers;

  private volatile @Nullable Death death;
  private volatile @Nullable Runnable listener;

  /** Whether the last revocation ran out of heap; see {@link UnfinishedRevocations}. */
  volatile boolean unfinished;

  @Nullable Registration olderUnfinished;

  // Guarded by this.
  private boolean listedAsUnfinished;
  private boolean deregistered;
  private boolean forgotten;
  private boolean driverDomainClosed;
  private @Nullable Throwable failure;
  private @Nullable Runnable whenDeregistered;

  Registration(
      DomainRegistrations domain,
      RegionRequest request,
      @Nullable DmaBuf dmaBuf,
      @Nullable ArenaWatch watch) {
    this.domain = domain;
    this.request = request;
    this.dmaBuf = dmaBuf;
    this.watch = watch;
  }

  /** Takes over what the driver registered. */
  void attach(DriverRegion region) {
    driver = region;
    localKey = region.localKey();
    remoteKey = region.remoteKey();
    remoteAddress = region.remoteAddress().orElse(request.iova());
  }

  /** Returns the range and rights. The address of a dma-buf's range is its offset. */
  public RegionRequest request() {
    return request;
  }

  /** Returns the rights. */
  public Access access() {
    return request.access();
  }

  /** Returns the local key. */
  public long localKey() {
    return localKey;
  }

  /** Returns the remote key. */
  public long remoteKey() {
    return remoteKey;
  }

  /** Returns the address by which peers know one of the registered bytes. */
  public long remoteAddressOf(long hostAddress) {
    return hostAddress - request.address() + remoteAddress;
  }

  /** Returns the watch on the memory's arena, or null if its lifetime is unknown. */
  public @Nullable ArenaWatch watch() {
    return watch;
  }

  /** Returns whether the keys belong to this domain. */
  public boolean isOf(DomainRegistrations other) {
    return domain == other;
  }

  /** Returns whether fork advice on this range can add two to the process's count of mappings. */
  public boolean splitsMappings() {
    return !protection.equals(Protection.NONE) || domain.device().libraryTracksForks();
  }

  /** Returns false once revocation has begun. */
  public boolean isLive() {
    return death == null;
  }

  /** Explains why the keys are dead. */
  public PindownException death() {
    Death cause = Objects.requireNonNullElse(death, Death.RELEASED);
    return new PindownException(
        cause.reason, "The key of %s was revoked because %s".formatted(this, cause.why));
  }

  /**
   * Sets what runs when revocation begins, perhaps more than once. Check {@link #isLive()}
   * afterwards.
   */
  public void onRevoke(Runnable listener) {
    this.listener = listener;
  }

  /**
   * Runs an action once the device can no longer reach the memory: now if that is so already, and
   * otherwise when a later revocation succeeds. It is for after {@link #revoke()} returned false.
   */
  public void whenDeregistered(Runnable action) {
    synchronized (this) {
      if (!deregistered) {
        whenDeregistered = action;
        return;
      }
    }
    action.run();
  }

  /**
   * Has a queue told of the revocation. Check {@link #isLive()} afterwards.
   *
   * @param keepsHolds whether it must also be told when a handle closes
   */
  public void addUser(KeyUser user, boolean keepsHolds) {
    // Not this object's monitor, which is held while the driver deregisters.
    synchronized (request) {
      users = with(users, user);
      if (keepsHolds) {
        keepers = with(keepers, user);
      }
    }
  }

  private static Set<KeyUser> with(@Nullable Set<KeyUser> known, KeyUser user) {
    Set<KeyUser> set = known == null ? ConcurrentHashMap.newKeySet(1) : known;
    set.add(user);
    return set;
  }

  /** Tells the queues that a handle has closed, which they may have kept held. */
  void handleClosed() {
    Set<KeyUser> queues = keepers;
    if (queues != null) {
      Cleanup.forEach("release a closed region", queues, KeyUser::handleClosed);
    }
  }

  /** Forgets a queue that has closed. */
  public void removeUser(KeyUser user) {
    Set<KeyUser> known = users;
    if (known != null) {
      known.remove(user);
    }
    known = keepers;
    if (known != null) {
      known.remove(user);
    }
  }

  /**
   * Kills the keys and fails their transfers. It is idempotent, and throws nothing at all.
   *
   * @return false if the driver failed, so that the device may still reach the memory
   */
  public boolean revoke() {
    return revoke(Death.RELEASED);
  }

  boolean revoke(Death cause) {
    if (death == null) {
      death = domain.device().isLost() ? Death.DEVICE_LOST : cause;
    }
    try {
      // Outside the monitor: failing a transfer releases regions, which may revoke others.
      boolean told = tellCacheAndQueues();
      boolean gone = deregister(cause);
      boolean finished =
          gone
              ? Cleanup.run("release what a registration held", this, Registration::forget)
              : !isWorthRetrying();
      if (told && finished) {
        unfinished = false;
      } else {
        finishLater(null);
      }
      return gone;
    } catch (Error e) {
      // Even the first use of a lambda or of a string constant needs heap.
      return finishLater(e);
    }
  }

  private boolean tellCacheAndQueues() {
    Runnable cache = listener;
    Set<KeyUser> queues = users;
    boolean told =
        cache == null || Cleanup.run("drop a revoked key from its cache", cache, Runnable::run);
    return (queues == null
            || Cleanup.forEach("fail the transfers of a revoked key", queues, KeyUser::keysRevoked))
        && told;
  }

  private synchronized boolean isWorthRetrying() {
    return (failure instanceof VirtualMachineError || !listedInDomain) && !driverDomainClosed;
  }

  /** Returns whether the keys are gone all the same. */
  private synchronized boolean finishLater(@Nullable Error cause) {
    if (cause != null) {
      failure = cause;
    }
    unfinished = true;
    if (!listedAsUnfinished) {
      UnfinishedRevocations.add(this);
      listedAsUnfinished = true;
    }
    return deregistered;
  }

  private synchronized boolean deregister(Death cause) {
    DriverRegion region = driver;
    if (deregistered || region == null) {
      deregistered = true;
      return true;
    }
    DeviceState device = domain.device();
    // A driver that has refused is not asked again for each repeated close of a handle.
    boolean refusedBefore = failure instanceof RuntimeException && cause == Death.RELEASED;
    boolean ask = !driverDomainClosed && (!refusedBefore || device.isLost());
    for (int attempt = 0; ask && attempt < Cleanup.ATTEMPTS && !deregistered; attempt++) {
      try {
        region.deregister();
        deregistered = true;
      } catch (Throwable e) {
        failure = e;
        if (!(e instanceof Error)) {
          break;
        }
      }
    }
    deregistered |= device.isLost();
    if (ask && !deregistered) {
      Telemetry.staysPinned(this, Objects.requireNonNull(failure));
    }
    return deregistered;
  }

  /** Gives back all that was taken besides the keys. Each part may be repeated. */
  private void forget() {
    Runnable toRun;
    synchronized (this) {
      if (!forgotten) {
        protection.release();
        if (watch != null) {
          watch.remove(this);
        }
        domain.remove(this);
        reachable = null;
        forgotten = true;
      }
      toRun = whenDeregistered;
      whenDeregistered = null;
    }
    if (toRun != null) {
      Cleanup.run("free memory that was pinned", toRun, Runnable::run);
    }
    if (poolHold != null) {
      poolHold.close();
    }
  }

  /** Notes that the driver may not be called for this any more. */
  synchronized void driverDomainClosed() {
    driverDomainClosed = true;
  }

  /** Returns the Error, such as a shortage of heap, that has kept the keys from being revoked. */
  synchronized @Nullable Error blockingError() {
    return !deregistered && failure instanceof Error error ? error : null;
  }

  DeviceState device() {
    return domain.device();
  }

  Optional<MemorySegment> nativeHandle() {
    return Objects.requireNonNull(driver).nativeHandle();
  }

  /** Returns the memory and the rights in words, for messages. */
  @Override
  public String toString() {
    return dmaBuf == null ? request.toString() : Requests.describe(dmaBuf, request.access());
  }
}
