package io.pindown.core.internal.queue;

import io.pindown.PindownException.Reason;
import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.core.internal.region.DomainRegistrations;
import io.pindown.core.internal.region.KeyUser;
import io.pindown.core.internal.region.LocalHolds;
import io.pindown.core.internal.region.References;
import io.pindown.core.internal.region.Registration;
import java.lang.invoke.VarHandle;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The holds that one queue's operations have on their regions. Unless a method says otherwise, the
 * caller holds the queue's lock.
 *
 * <p>A region's last hold may deregister it, which is slow and takes other locks. So that one is
 * <em>deferred</em>, and released outside the queue's lock.
 */
@SuppressWarnings("ReferenceEquality")
final class RegionReferences {
  /** This queue's use of one registration. It lasts until either of them ends. */
  private final class Use implements KeyUser {
    final Registration registration;

    /** Its shared holds, and one for each of {@link #locals}. A revocation reads it unlocked. */
    int holds;

    final Set<Local> locals = new HashSet<>(0);

    Use(Registration registration) {
      this.registration = registration;
    }

    @Override
    public void keysRevoked() {
      // A post counts its hold and then checks the registration, and a revocation marks that and
      // then reads the count. With a fence on each side, at least one sees the other.
      VarHandle.fullFence();
      if (holds > 0) {
        queue.update(() -> queue.abortWorkOn(registration));
      }
      uses.remove(registration);
    }
  }

  /** This queue's own count of its holds on a busy region. */
  private final class Local extends LocalHolds implements Supplier<Boolean> {
    private final References region;
    private final Use use;

    Local(References region, Use use) {
      super(RegionReferences.this);
      this.region = region;
      this.use = use;
    }

    void start() {
      use.holds++;
      use.locals.add(this);
      var _ = region.startLocalHolds(this) || get();
    }

    @Override
    protected void merge() {
      var _ = queue.locked(this);
    }

    /** Merges, under the lock. */
    @Override
    public Boolean get() {
      region.endLocalHolds(this);
      boolean listed = use.locals.remove(this);
      use.holds += listed ? count - 1 : 0;
      return listed;
    }
  }

  private final Queue queue;
  final DomainRegistrations domain;
  private final Map<Registration, Use> uses = new ConcurrentHashMap<>(2);
  private @Nullable Use latest;

  private ArrayDeque<References> deferred = new ArrayDeque<>(0);

  /** The deferred regions that a thread is releasing. This object's monitor guards it. */
  private ArrayDeque<References> releasing = new ArrayDeque<>(0);

  private final Supplier<ArrayDeque<References>> swapDeferred = this::swapDeferred;

  RegionReferences(Queue queue, DomainRegistrations domain) {
    this.queue = queue;
    this.domain = domain;
  }

  /** Holds the region of the buffer that was last added to an operation, or throws why not. */
  void hold(Operation operation, AbstractRegion region, Registration registration) {
    if (!region.isOpen()) {
      throw AbstractRegion.closed();
    }
    References references = region.references();
    LocalHolds local = references.localHolds();
    if (local != null && local.owner == this) {
      local.count++;
      operation.held++;
    } else {
      holdShared(operation, references);
    }
    if (!registration.isLive()) {
      throw registration.death();
    }
  }

  private void holdShared(Operation operation, References region) {
    Use use = find(region.registration);
    if (use == null) {
      use = subscribe(region.registration, operation);
    }
    use.holds++;
    try {
      region.hold();
    } catch (Throwable e) {
      use.holds--;
      throw e;
    }
    operation.held++;
    if (region.wantsLocalHolds()) {
      new Local(region, use).start();
    }
  }

  private @Nullable Use find(Registration registration) {
    Use use = latest;
    if (use == null || use.registration != registration) {
      use = uses.get(registration);
      latest = use;
    }
    return use;
  }

  private Use subscribe(Registration registration, Operation operation) {
    if (!registration.isOf(domain)) {
      throw Refusals.of(
          Reason.ACCESS_DENIED,
          operation.opcode(),
          operation.bytes(),
          "the local region is not of this endpoint's domain. Register it there.");
    }
    Use use = new Use(registration);
    // Subscribe before inserting, so that every entry gets the revocation callback.
    registration.addUser(use);
    uses.put(registration, use);
    if (!registration.isLive()) {
      uses.remove(registration);
    }
    return use;
  }

  /**
   * Ends the holds of an operation.
   *
   * @return whether one was deferred, so that {@link #releaseDeferred} must follow
   */
  boolean release(Operation operation) {
    boolean anyDeferred = false;
    while (operation.held > 1) {
      anyDeferred |= releaseLast(operation);
    }
    return (operation.held > 0 && releaseLast(operation)) || anyDeferred;
  }

  private boolean releaseLast(Operation operation) {
    References region = operation.region(operation.held - 1).references();
    LocalHolds local = region.localHolds();
    if (local != null && local.owner == this) {
      local.count--;
      operation.held--;
      return false;
    }
    return releaseShared(operation, region);
  }

  private boolean releaseShared(Operation operation, References region) {
    Use use = find(region.registration);
    boolean defers = !region.tryReleaseHold();
    if (defers) {
      deferred.add(region);
    }
    operation.held--;
    if (use != null) {
      use.holds--;
    }
    return defers;
  }

  /** Empties a slot that was being filled when its operation was refused, if there is one. */
  void releaseUnposted(@Nullable Operation operation) {
    if (operation != null) {
      var _ = release(operation);
      operation.clear();
    }
  }

  /** Returns whether a hold is deferred that no thread is releasing yet. */
  boolean hasDeferred() {
    return !deferred.isEmpty();
  }

  /**
   * Releases the deferred holds, or waits for the thread that is doing so. The caller does not hold
   * the queue's lock.
   */
  synchronized void releaseDeferred() {
    // Some are left only if an Error cut an earlier call short.
    releaseAll();
    var _ = queue.locked(swapDeferred);
    releaseAll();
  }

  private ArrayDeque<References> swapDeferred() {
    ArrayDeque<References> full = deferred;
    deferred = releasing;
    releasing = full;
    return full;
  }

  private void releaseAll() {
    for (References region; (region = releasing.poll()) != null; ) {
      region.releaseHold();
    }
  }

  /** Leaves the registrations of a queue that is closed and empty. The caller holds no lock. */
  void close() {
    releaseDeferred();
    for (Use use : uses.values()) {
      queue.locked(() -> List.copyOf(use.locals)).forEach(Local::merge);
      use.registration.removeUser(use);
    }
    uses.clear();
  }
}
