package io.pindown.core.internal.region;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/**
 * The reference count that all handles of one region share. A <em>handle</em> is what a user
 * closes. A <em>hold</em> keeps the bytes for a transfer, or for another region over them. After
 * the last of both the bytes are {@linkplain #free freed}.
 *
 * <p>A pooled or cached region gets this object only when it is first retained or held, so one that
 * is just taken and closed pays nothing for it.
 */
public abstract class References {
  private static final long HANDLE = 1L << 32;
  private static final long HOLD = 1;
  private static final VarHandle COUNT;

  static {
    try {
      COUNT = MethodHandles.lookup().findVarHandle(References.class, "count", long.class);
    } catch (ReflectiveOperationException e) {
      throw new ExceptionInInitializerError(e);
    }
  }

  /** The registration that contains the region. */
  public final Registration registration;

  /** The upper half counts the open handles, and the lower half the holds. */
  private long count = HANDLE;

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
  final boolean tryReleaseHold() {
    long before;
    do {
      before = (long) COUNT.getVolatile(this);
    } while (before != HOLD && !COUNT.compareAndSet(this, before, before - HOLD));
    return before != HOLD;
  }

  final void addHandle() {
    add(HANDLE);
  }

  /** Ends a handle. It may deregister, so call it with no lock held. */
  public final void closeHandle() {
    if (subtract(HANDLE) == 0) {
      free();
    }
  }

  private void add(long reference) {
    long before;
    do {
      before = (long) COUNT.getVolatile(this);
      if (before < HANDLE) {
        throw AbstractRegion.closed();
      }
      if (!registration.isLive()) {
        throw registration.death();
      }
    } while (!COUNT.compareAndSet(this, before, before + reference));
  }

  private long subtract(long reference) {
    return (long) COUNT.getAndAdd(this, -reference) - reference;
  }
}
