package io.pindown.core.internal.region;

import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The reference count that all handles of one region share. A <em>handle</em> is what a user
 * closes. A <em>hold</em> keeps the bytes for a transfer, or for another region over them. After
 * the last handle the region's remote key is revoked, and after the last of both the bytes are
 * {@linkplain #free freed}.
 *
 * <p>A pooled or cached region gets this object only when it is first retained, held or asked for
 * its remote key, so one that is just taken and closed pays nothing for it.
 */
public abstract class References {
  private static final long FIRST_HANDLE = 1L << 62;
  private static final long HANDLE = 1L << 32;
  private static final long RETAINED_VIEWS = 1L << 31;
  private static final long HOLD = 1;

  /** A region that has been held this often is worth {@link LocalHolds}. */
  private static final int BUSY = 16;

  private static final VarHandle COUNT =
      ConstantBootstraps.fieldVarHandle(
          MethodHandles.lookup(), "count", VarHandle.class, References.class, long.class);
  private static final VarHandle LOCAL =
      ConstantBootstraps.fieldVarHandle(
          MethodHandles.lookup(), "local", VarHandle.class, References.class, LocalHolds.class);

  public final Registration registration;

  /**
   * The upper half has a bit for the first handle and counts the others. The lower has a bit for
   * all handles that were retained from a pooled buffer's {@link Views}, and counts holds.
   */
  @SuppressWarnings("UnusedVariable") // read through COUNT
  private long count = FIRST_HANDLE;

  private volatile @Nullable LocalHolds local;

  /** Counted with no lock, since a lost update does no harm. */
  private int timesHeld;

  /** Whether a remote key was ever asked for. */
  boolean keyed;

  /** Written under the lock of the registration's {@link RemoteKeys}. */
  @Nullable RemoteKey key;

  volatile @Nullable Views views;

  /** Starts with one open handle. The caller publishes this object safely. */
  protected References(Registration registration) {
    this.registration = registration;
  }

  /** Deregisters the bytes, or returns them to their cache or pool. It is called once. */
  protected abstract void free();

  /** Returns whether a handle is open. Once this is false it stays so. */
  public final boolean hasHandles() {
    return (long) COUNT.getVolatile(this) >= HANDLE;
  }

  /** Returns whether a handle is open, its own or one of a view. Once this is false it stays so. */
  public final boolean isOpen() {
    return (long) COUNT.getVolatile(this) >= RETAINED_VIEWS;
  }

  final synchronized Views views() {
    Views known = views;
    if (known == null) {
      known = new Views(this);
      views = known;
    }
    return known;
  }

  /** Adds a hold, or throws if the region is closed or its registration is revoked. */
  public final void hold() {
    add(HOLD);
  }

  /** Ends a hold. It may deregister, so call it with no lock held. */
  public final void releaseHold() {
    if (subtract(HOLD) == 0) {
      free();
    }
  }

  /** Ends a hold unless it is the last reference, and returns whether it did. */
  public final boolean tryReleaseHold() {
    long before;
    do {
      before = (long) COUNT.getVolatile(this);
    } while (before != HOLD && !COUNT.compareAndSet(this, before, before - HOLD));
    return before != HOLD;
  }

  /** Returns the holds that a queue counts by itself, if one does. */
  public final @Nullable LocalHolds localHolds() {
    return local;
  }

  /** Notes a queue's hold, and returns whether that queue should count the later ones itself. */
  public final boolean wantsLocalHolds() {
    return local == null && ++timesHeld >= BUSY;
  }

  /** Lets a queue count its holds, under its lock. It fails if another does, or after the close. */
  public final boolean startLocalHolds(LocalHolds holds) {
    if (!LOCAL.compareAndSet(this, null, holds)) {
      return false;
    }
    // A close writes the count and then reads the field, so at least one side sees the other.
    if (!hasHandles()) {
      local = null;
    }
    return local != null;
  }

  /** Moves local holds to the shared count, under their queue's lock. It may be repeated. */
  public final void endLocalHolds(LocalHolds holds) {
    if (holds.equals(local)) {
      COUNT.getAndAdd(this, (long) holds.count);
      local = null;
    }
  }

  final void addRetainedViews() {
    add(RETAINED_VIEWS);
  }

  /** The caller has a hold, so this frees nothing. */
  final void endRetainedViews() {
    var _ = subtract(RETAINED_VIEWS);
  }

  void addHandle() {
    add(HANDLE);
  }

  /** Ends a handle from {@link #addHandle}. It may deregister, so call it with no lock held. */
  void closeHandle() {
    finishClose(subtract(HANDLE - HOLD));
  }

  /** Ends the first handle. It may be repeated, and no caller returns before the keys are dead. */
  public final void closeFirstHandle() {
    long before;
    do {
      before = (long) COUNT.getVolatile(this);
      if (before < FIRST_HANDLE) {
        var _ = before < HANDLE && revokeKeys();
        return;
      }
    } while (!COUNT.compareAndSet(this, before, before - FIRST_HANDLE + HOLD));
    finishClose(before - FIRST_HANDLE + HOLD);
  }

  /** The closed handle has become a hold, which keeps the bytes until the keys are dead. */
  private void finishClose(long count) {
    if (count < HANDLE && !revokeKeys()) {
      return;
    }
    LocalHolds unmerged = count < HANDLE ? local : null;
    if (unmerged != null) {
      unmerged.merge();
    }
    // A queue that closes merges its holds too, so the count is read again.
    if ((long) COUNT.getVolatile(this) == HOLD) {
      free();
    } else {
      releaseHold();
    }
  }

  private boolean revokeKeys() {
    Views parts = views;
    return (!keyed || Objects.requireNonNull(registration.remoteKeys).revokeKeyOf(this))
        && (parts == null || parts.endUnused());
  }

  /** Throws if the region has no handle, or its registration is revoked. */
  final void requireAlive() {
    var _ = requireAtLeast(HANDLE);
  }

  private long requireAtLeast(long least) {
    long now = (long) COUNT.getVolatile(this);
    if (now < least) {
      throw AbstractRegion.closed();
    }
    if (!registration.isLive()) {
      throw registration.death();
    }
    return now;
  }

  private void add(long reference) {
    long before;
    do {
      before = requireAtLeast(Math.max(reference, RETAINED_VIEWS));
    } while (!COUNT.compareAndSet(this, before, before + reference));
  }

  private long subtract(long reference) {
    return (long) COUNT.getAndAdd(this, -reference) - reference;
  }
}
