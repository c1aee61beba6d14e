package io.pindown.core.internal.region;

import io.pindown.Access;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.core.internal.fork.ForkGuard.Protection;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * One registration on the device, and the one place where keys die: whoever comes first of its
 * owner, its arena and its domain revokes it, and the others wait until that is complete.
 */
public final class Registration {
  /** Why keys died. */
  enum Death {
    RELEASED(Reason.CLOSED, "its owner was closed"),
    ARENA_CLOSED(Reason.ARENA_CLOSED, "its arena was closed"),
    DOMAIN_CLOSED(Reason.CLOSED, "its domain was closed");

    private final Reason reason;
    private final String clause;

    Death(Reason reason, String clause) {
      this.reason = reason;
      this.clause = clause;
    }
  }

  private final DomainRegistrations registry;
  private final RegionRequest request;
  private final DriverRegion driver;
  private final long localKey;
  private final long remoteKey;
  private final long iovaOffset;
  private final @Nullable Protection protection;
  private final @Nullable ArenaWatch watch;

  /** Keeps a pool from handing these bytes to another user while the keys open them. */
  private final @Nullable Region loan;

  /** The queues that have used the keys; null until there is one. */
  private volatile @Nullable Set<KeyUser> users;

  private volatile @Nullable Death death;
  private volatile @Nullable Runnable listener;

  /** Keeps collectable memory from being freed under the key. Null for a cache's weak entry. */
  @SuppressWarnings("UnusedVariable")
  private @Nullable MemorySegment reachable;

  private boolean deregistered;
  private boolean stuck;

  Registration(
      DomainRegistrations registry,
      RegionRequest request,
      DriverRegion driver,
      @Nullable Protection protection,
      @Nullable ArenaWatch watch,
      @Nullable MemorySegment reachable,
      @Nullable Region loan) {
    this.registry = registry;
    this.request = request;
    this.driver = driver;
    this.localKey = driver.localKey();
    this.remoteKey = driver.remoteKey();
    this.iovaOffset = request.iova() - request.address();
    this.protection = protection;
    this.watch = watch;
    this.reachable = reachable;
    this.loan = loan;
  }

  /** Returns the range and rights. */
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

  /** Returns the watch on the memory's arena, or null if its lifetime is unknown. */
  public @Nullable ArenaWatch watch() {
    return watch;
  }

  /** Returns whether the keys belong to this domain. */
  public boolean isOf(DomainRegistrations domain) {
    return registry == domain;
  }

  /** Returns false once revocation has begun. */
  public boolean isLive() {
    return death == null;
  }

  /** Explains why the keys are dead. */
  public PindownException death() {
    Death cause = death;
    Death known = cause == null ? Death.RELEASED : cause;
    return new PindownException(
        known.reason,
        "The key of %s was revoked because %s. Keep that open while the region is in use."
            .formatted(request, known.clause));
  }

  /** Sets what runs when revocation begins. Check {@link #isLive()} afterwards. */
  public void onRevoke(Runnable listener) {
    this.listener = listener;
  }

  /** Has a queue told of the revocation. Check {@link #isLive()} afterwards. */
  public void addUser(KeyUser user) {
    Set<KeyUser> known = users;
    if (known == null) {
      // Not this object's monitor, which is held while the driver deregisters.
      synchronized (request) {
        known = users;
        if (known == null) {
          known = ConcurrentHashMap.newKeySet(1);
          users = known;
        }
      }
    }
    known.add(user);
  }

  /** Forgets a queue that has closed. */
  public void removeUser(KeyUser user) {
    Set<KeyUser> known = users;
    if (known != null) {
      known.remove(user);
    }
  }

  /**
   * Kills the keys and fails their transfers. It is idempotent and never throws.
   *
   * @return false if the driver failed, so that the device may still reach the memory
   */
  public boolean revoke() {
    return revoke(Death.RELEASED);
  }

  boolean revoke(Death cause) {
    if (death == null) {
      death = cause;
    }
    Runnable toRun = listener;
    if (toRun != null) {
      toRun.run();
    }
    // Outside the monitor: failing a transfer releases regions, which may revoke others.
    Set<KeyUser> toTell = users;
    if (toTell != null) {
      toTell.forEach(KeyUser::keysRevoked);
    }

    boolean done = deregister(cause == Death.DOMAIN_CLOSED);

    if (done && loan != null) {
      loan.close();
    }
    return done;
  }

  private synchronized boolean deregister(boolean retry) {
    if (deregistered || (stuck && !retry)) {
      return deregistered;
    }
    try {
      driver.deregister();
    } catch (RuntimeException e) {
      stuck = true;
      Telemetry.cannot("deregister " + request + ", which stays pinned", e);
      return false;
    }
    deregistered = true;
    if (protection != null) {
      protection.release();
    }
    registry.remove(this);
    if (watch != null) {
      watch.remove(this);
    }
    reachable = null;
    return true;
  }

  long iovaOf(long address) {
    return address + iovaOffset;
  }

  Optional<MemorySegment> nativeHandle() {
    return driver.nativeHandle();
  }
}
