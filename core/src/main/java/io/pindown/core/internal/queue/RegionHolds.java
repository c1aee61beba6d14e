package io.pindown.core.internal.queue;

import io.pindown.Access;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.core.internal.call.Cleanup;
import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.core.internal.region.DomainRegistrations;
import io.pindown.core.internal.region.KeyUser;
import io.pindown.core.internal.region.Registration;
import io.pindown.spi.Work;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * The regions that the operations of one queue hold. An operation refers to a hold by its index.
 * Operations that follow one another on the same region and connection share a hold, so most of
 * them need no atomic instruction.
 *
 * <p>A work queue also <em>keeps</em> one hold on each directly registered region while no
 * operation needs it, until the region closes. That saves a tenth of the time of a lone operation.
 *
 * <p>Unless a method says otherwise, the caller holds the engine's lock.
 */
@SuppressWarnings("ReferenceEquality")
public final class RegionHolds {
  /** The connection number of a shared receive's hold. */
  static final int SHARED = 0;

  private static final int NONE = -1;

  /** One hold on a region, with what posting needs to know of it. */
  static final class Hold {
    final int index;
    long address;
    long length;
    long key;
    boolean writable;
    boolean pooled;

    /** Null while the hold is free. */
    private @Nullable AbstractRegion region;

    private @Nullable Use use;
    private int connection;
    private int operations;

    /** Whether it stays when its last operation is done. */
    private boolean kept;

    // The neighbours in the list of its use. A hold that is free or abandoned has only a next.
    private int previous;
    private int next;

    private Hold(int index) {
      this.index = index;
    }

    /** Returns whether an operation of this connection may share the hold. */
    private boolean isFreeFor(int number) {
      return connection == number || operations == 0;
    }

    /** Returns whether a range is in the region, and not empty. */
    boolean contains(long offset, long bytes) {
      long room = length - offset;
      return (offset | room | (bytes - 1) | (room - bytes)) >= 0;
    }

    private void share(int number) {
      connection = number;
      operations++;
    }
  }

  /** This queue's use of one registration. It lasts until either of them ends. */
  private final class Use implements KeyUser {
    final Registration registration;

    /** The first of its holds. A revocation reads it without the lock. */
    final AtomicInteger first = new AtomicInteger(NONE);

    /** Its kept hold. A closing handle reads it without the lock. */
    volatile @Nullable Hold kept;

    Use(Registration registration) {
      this.registration = registration;
    }

    @Override
    public void keysRevoked() {
      uses.remove(registration);
      if (first.get() != NONE) {
        // In this order: work could still be posted on a kept hold, which is not checked.
        stopKeeping(this);
        abortWorkOn(this);
      }
    }
  }

  private final QueueEngine engine;
  private final QueueOwner owner;
  private final DomainRegistrations domain;
  private final Map<Registration, Use> uses = new ConcurrentHashMap<>(2);
  private Hold[] holds = {new Hold(0)};
  private int firstFree = 0;
  private Hold latest = holds[0];

  /**
   * The holds that no operation needs any more, whose regions {@link #releaseAbandoned} has yet to
   * release.
   */
  private int firstAbandoned = NONE;

  RegionHolds(QueueEngine engine, QueueOwner owner, DomainRegistrations domain) {
    this.engine = engine;
    this.owner = owner;
    this.domain = domain;
    holds[0].next = NONE;
  }

  /** Holds a region for one more operation, or throws why it cannot be used. */
  Hold acquire(Region local, int connection, Work.Opcode opcode, long length) {
    Hold hold = latest;
    // A kept hold needs no check: whatever closes or revokes its region takes the lock and ends the
    // keeping.
    if (hold.region == local && hold.kept && hold.isFreeFor(connection)) {
      hold.share(connection);
      return hold;
    }
    return acquireChecked(local, connection, opcode, length);
  }

  private Hold acquireChecked(Region local, int connection, Work.Opcode opcode, long length) {
    if (!(local instanceof AbstractRegion region)) {
      Objects.requireNonNull(local, "the local region");
      throw Refusals.of(
          Reason.INVALID_ARGUMENT,
          opcode,
          length,
          "the local region is a wrapper or a mock. Pass the one that Pindown gave.");
    }
    Registration registration = region.registration();
    Hold hold = latest;
    if (hold.region == region
        && hold.operations > 0
        && hold.connection == connection
        && region.isOpen()
        && registration.isLive()) {
      hold.operations++;
      return hold;
    }
    Use use = hold.use;
    if (use == null || use.registration != registration) {
      use = useOf(registration, opcode, length);
    }
    hold = use.kept;
    if (hold != null && hold.region == region && hold.isFreeFor(connection)) {
      hold.share(connection);
    } else {
      hold = acquireNew(region, use, connection);
    }
    if (latest != hold) {
      latest = hold;
    }
    return hold;
  }

  private Hold acquireNew(AbstractRegion region, Use use, int connection) {
    if (firstFree == NONE) {
      grow();
    }
    Hold hold = holds[firstFree];
    Registration registration = use.registration;
    if (hold.use != use) {
      hold.use = use;
    }
    hold.address = region.localAddress();
    hold.length = region.length();
    hold.key = registration.localKey();
    hold.writable = registration.access().includes(Access.LOCAL_WRITE) && !region.isReadOnly();
    hold.pooled = region.isPooled();
    firstFree = hold.next;
    link(hold, use);
    try {
      // Its atomic instruction also orders the link before the check of the registration below.
      region.hold();
    } catch (Throwable e) {
      unlink(hold, use);
      free(hold);
      throw e;
    }
    hold.region = region;
    hold.connection = connection;
    hold.operations = 1;
    if (!registration.isLive()) {
      abandon(hold.index);
      throw registration.death();
    }
    return hold;
  }

  /** Lets a kept hold go with its last operation, or now. The caller does not hold the lock. */
  private void stopKeeping(Use use) {
    engine.lock();
    try {
      Hold hold = use.kept;
      if (hold != null) {
        use.kept = null;
        hold.kept = false;
        hold.operations++;
        abandon(hold.index);
      }
    } finally {
      engine.unlock();
    }
    releaseAbandoned();
  }

  private Use useOf(Registration registration, Work.Opcode opcode, long length) {
    Use use = uses.get(registration);
    if (use != null) {
      return use;
    }
    if (!registration.isOf(domain)) {
      throw Refusals.of(
          Reason.ACCESS_DENIED,
          opcode,
          length,
          "the local region is not of this endpoint's domain. Register it there.");
    }
    use = new Use(registration);
    // In this order, a use that the map has is always one that the registration will tell.
    registration.addUser(use);
    uses.put(registration, use);
    if (!registration.isLive()) {
      uses.remove(registration);
    }
    return use;
  }

  private void grow() {
    Hold[] larger = Arrays.copyOf(holds, 2 * holds.length);
    for (int index = holds.length; index < larger.length; index++) {
      larger[index] = new Hold(index);
      larger[index].next = index + 1 < larger.length ? index + 1 : NONE;
    }
    firstFree = holds.length;
    holds = larger;
  }

  private void link(Hold hold, Use use) {
    hold.previous = NONE;
    hold.next = use.first.getPlain();
    if (hold.next != NONE) {
      holds[hold.next].previous = hold.index;
    }
    use.first.setOpaque(hold.index);
  }

  private void unlink(Hold hold, Use use) {
    if (hold.previous == NONE) {
      use.first.setRelease(hold.next);
    } else {
      holds[hold.previous].next = hold.next;
    }
    if (hold.next != NONE) {
      holds[hold.next].previous = hold.previous;
    }
  }

  private void free(Hold hold) {
    hold.region = null;
    hold.next = firstFree;
    firstFree = hold.index;
  }

  /**
   * Ends one operation's share of a hold.
   *
   * @return the region if that was the last share. The caller passes it to {@link #release} outside
   *     the lock.
   */
  public @Nullable AbstractRegion giveUp(int index) {
    Hold hold = latest.index == index ? latest : holds[index];
    return --hold.operations > 0 || hold.kept ? null : end(hold);
  }

  private @Nullable AbstractRegion end(Hold hold) {
    AbstractRegion region = hold.region;
    unlink(hold, Objects.requireNonNull(hold.use));
    free(hold);
    return region;
  }

  /** Releases a region from {@link #giveUp}. The caller does not hold the lock. It never throws. */
  public static void release(AbstractRegion region) {
    try {
      region.releaseHold();
    } catch (Throwable e) {
      QueueEngine.logFailure("Cannot release the region of a transfer.", e);
    }
  }

  /** Ends all the shares of an operation, and leaves the regions for {@link #releaseAbandoned}. */
  void abandon(Operation operation) {
    for (int buffer = 0; buffer < operation.tags(); buffer++) {
      abandon(operation.tag(buffer));
    }
  }

  private void abandon(int index) {
    Hold hold = holds[index];
    if (--hold.operations == 0 && !hold.kept) {
      unlink(hold, Objects.requireNonNull(hold.use));
      hold.next = firstAbandoned;
      firstAbandoned = index;
    }
  }

  /**
   * Releases the regions of abandoned operations, with no memory needed. The caller does not hold
   * the lock.
   */
  void releaseAbandoned() {
    while (true) {
      AbstractRegion region;
      engine.lock();
      try {
        if (firstAbandoned == NONE) {
          return;
        }
        Hold hold = holds[firstAbandoned];
        firstAbandoned = hold.next;
        region = Objects.requireNonNull(hold.region);
        free(hold);
      } finally {
        engine.unlock();
      }
      release(region);
    }
  }

  /**
   * Explains a failed operation. The driver sees only a broken connection where memory was freed.
   */
  public PindownException failureOf(ManagedConnection connection, Operation operation) {
    PindownException revoked = revocationOf(operation);
    return revoked != null ? revoked : connection.failureOf(operation);
  }

  /** Explains why a failed operation's memory is gone, or returns null if it is not. */
  @Nullable PindownException revocationOf(Operation operation) {
    for (int buffer = 0; buffer < operation.tags(); buffer++) {
      Registration registration =
          Objects.requireNonNull(holds[operation.tag(buffer)].use).registration;
      if (!registration.isLive()) {
        return registration.death();
      }
    }
    return null;
  }

  private void abortWorkOn(Use use) {
    engine.lock();
    try {
      if (engine.isInProcess()) {
        // Work that has already finished need not cost its connection.
        engine.takeReports();
      }
      while (!tryAbortWorkOn(use)) {
        engine.pause();
      }
    } finally {
      engine.unlock();
    }
    Cleanup.run("deliver the transfers of a closed arena", owner, QueueOwner::completionsArrived);
  }

  /** Returns false if it has to wait for a connection that is connecting. */
  private boolean tryAbortWorkOn(Use use) {
    for (int index = use.first.getPlain(); index != NONE; index = holds[index].next) {
      ManagedConnection connection = engine.connection(holds[index].connection);
      SharedReceives shared = engine.shared();
      if (connection != null && connection.uses(index)) {
        if (connection.isConnecting()) {
          return false;
        }
        connection.abort();
      } else if (holds[index].connection == SHARED && shared != null && shared.uses(index)) {
        if (engine.isAnyConnecting()) {
          return false;
        }
        engine.abortAll();
        return true;
      }
    }
    return true;
  }

  /** Leaves the registrations, because the queue is closed. The caller does not hold the lock. */
  void close() {
    for (Use use : uses.values()) {
      stopKeeping(use);
      use.registration.removeUser(use);
    }
    uses.clear();
  }
}
