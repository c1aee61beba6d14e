package io.pindown.core.internal.region;

import io.pindown.Access;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/** What all handles share: each is a range of bytes inside a {@link Registration}. */
public abstract class AbstractRegion implements Region {
  /** For subclasses. */
  protected AbstractRegion() {}

  /** Returns the registration whose keys this handle gives. */
  public abstract Registration registration();

  /** Returns false once this handle is closed. */
  public abstract boolean isOpen();

  /** Throws {@link #dead()} unless alive, and must not race with {@link #close()}. */
  @Override
  public abstract AbstractRegion retain();

  /**
   * Keeps the bytes and the keys for a transfer until {@link #releaseHold()}, even if this handle
   * is closed meanwhile. It is {@link #retain()} without a new handle, and allocates nothing.
   *
   * @throws PindownException if the region is not alive
   */
  public abstract void hold();

  /** Ends one {@link #hold()}. It may deregister, so call it with no lock held. */
  public abstract void releaseHold();

  /**
   * Returns whether closing this handle calls {@link KeyUser#handleClosed}, so that a queue may
   * keep it held while idle.
   */
  public boolean tellsOfClose() {
    return false;
  }

  /**
   * Returns whether {@link #releaseHold()} is likely to deregister, which is slow. It is a hint.
   */
  public boolean releaseMayDeregister() {
    return false;
  }

  /** Returns the first byte as the local key knows it: the address that was registered. */
  public long localAddress() {
    return segment().address();
  }

  /** Returns whether this handle gives its bytes only for reading. */
  public boolean isReadOnly() {
    return segment().isReadOnly();
  }

  /** Returns whether these are a pool's bytes, which are sure to be host memory with no IOVA. */
  public boolean isPooled() {
    return false;
  }

  @Override
  public long address() {
    return registration().remoteAddressOf(segment().address());
  }

  @Override
  public long length() {
    return segment().byteSize();
  }

  @Override
  public long localKey() {
    return alive().localKey();
  }

  @Override
  public final long remoteKey() {
    return alive().remoteKey();
  }

  @Override
  public final Access access() {
    return registration().access();
  }

  @Override
  public final RemoteRegion remote() {
    long key = remoteKey();
    return new RemoteRegion(address(), length(), key);
  }

  @Override
  public final boolean isAlive() {
    return isOpen() && registration().isLive();
  }

  @Override
  public final Region slice(long offset, long length) {
    alive();
    if (offset < 0 || length <= 0 || length > length() - offset) {
      throw new PindownException(
          Reason.OUT_OF_BOUNDS,
          "Cannot slice %d bytes at offset %d from a region of %d bytes."
              .formatted(length, offset, length()));
    }
    return newSlice(offset, length);
  }

  AbstractRegion newSlice(long offset, long length) {
    return new SliceRegion(this, offset, length, isReadOnly(), false);
  }

  /**
   * Returns a handle that owns this one, and gives its bytes only for reading. If it throws, it has
   * closed this one.
   */
  public final AbstractRegion asReadOnly() {
    try {
      return new SliceRegion(this, 0, length(), true, true);
    } catch (Throwable e) {
      close();
      throw e;
    }
  }

  @Override
  public final Optional<MemorySegment> nativeHandle() {
    return alive().nativeHandle();
  }

  /** Returns the registration, or throws if this handle or its keys are dead. */
  protected final Registration alive() {
    Registration registration = registration();
    if (!isOpen()) {
      throw closed();
    }
    if (!registration.isLive()) {
      throw registration.death();
    }
    return registration;
  }

  /** Returns the failure for a use of this handle when it is not alive. */
  protected final PindownException dead() {
    return isOpen() ? registration().death() : closed();
  }

  /** Returns the failure for a use of a closed handle. */
  protected static PindownException closed() {
    return new PindownException(
        Reason.CLOSED, "The region is closed. Keep it open, or retain() it, while it is in use.");
  }

  @Override
  public String toString() {
    return isAlive()
        ? "Region[0x%x+%d, %s]".formatted(address(), length(), access())
        : "Region[closed]";
  }
}
