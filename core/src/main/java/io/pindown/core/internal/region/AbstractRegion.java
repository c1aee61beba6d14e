package io.pindown.core.internal.region;

import io.pindown.Access;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What all handles share: each is a range of bytes inside a {@link Registration}. */
public abstract class AbstractRegion implements Region {
  private static final VarHandle REFERENCES =
      ConstantBootstraps.fieldVarHandle(
          MethodHandles.lookup(),
          "references",
          VarHandle.class,
          AbstractRegion.class,
          References.class);

  private final long localAddress;
  private final long length;
  private final boolean readOnly;
  private final boolean pooled;

  /** Null until {@link #references()} is first called. */
  protected volatile @Nullable References references;

  /** Where the handle was made, if leaks are tracked. */
  Leaks.@Nullable Origin origin;

  protected AbstractRegion(long localAddress, long length, boolean readOnly, boolean pooled) {
    this.localAddress = localAddress;
    this.length = length;
    this.readOnly = readOnly;
    this.pooled = pooled;
  }

  public abstract Registration registration();

  public abstract boolean isOpen();

  /** Sets {@link #references} without the fence of a volatile write. */
  protected final void publish(References found) {
    REFERENCES.setRelease(this, found);
  }

  /** Sets and returns {@link #references}, or throws if this handle is closed. */
  protected References findReferences() {
    return Objects.requireNonNull(references);
  }

  /**
   * Returns the count that this handle shares, or throws if it has none and is closed. Only the
   * first call may allocate, or take a lock under which no other is taken.
   */
  public final References references() {
    References known = references;
    return known != null ? known : findReferences();
  }

  /** Returns the first byte as the local key knows it. */
  public final long localAddress() {
    return localAddress;
  }

  public final boolean isReadOnly() {
    return readOnly;
  }

  /** Returns whether these are a pool's bytes, which are sure to be host memory with no IOVA. */
  public final boolean isPooled() {
    return pooled;
  }

  @Override
  public final long address() {
    Registration registration = pooled ? alive() : registration();
    RemoteKeys keys = registration.remoteKeys;
    // A key that is a second registration may have addresses of its own.
    return keys == null || keys.inTable || !isAlive() || registration.isConfined()
        ? registration.remoteAddressOf(localAddress)
        : key(keys).address();
  }

  @Override
  public final long length() {
    return length;
  }

  @Override
  public long localKey() {
    return alive().localKey();
  }

  @Override
  public final long remoteKey() {
    return remote().key();
  }

  RemoteRegion key(RemoteKeys keys) {
    return keys.keyOf(references(), localAddress, length);
  }

  @Override
  public final Access access() {
    return registration().access();
  }

  @Override
  public final RemoteRegion remote() {
    Registration registration = alive();
    RemoteKeys keys = registration.remoteKeys;
    if (keys == null) {
      return new RemoteRegion(
          registration.remoteAddressOf(localAddress), length, registration.remoteKey);
    }
    return key(keys);
  }

  @Override
  public final boolean isAlive() {
    return isOpen() && registration().isLive();
  }

  @Override
  public final Region slice(long offset, long length) {
    alive();
    if (offset < 0 || length <= 0 || length > this.length - offset) {
      throw new PindownException(
          Reason.OUT_OF_BOUNDS,
          "Cannot slice %d bytes at offset %d from a region of %d bytes."
              .formatted(length, offset, this.length));
    }
    return new SliceRegion(this, offset, length, false);
  }

  @Override
  public AbstractRegion retain() {
    AbstractRegion second = new Handle(this, references());
    return origin == null ? second : origin.trackAlso(second);
  }

  protected final void stopTracking() {
    if (origin != null) {
      origin.forget(this);
    }
  }

  @Override
  public final Optional<MemorySegment> nativeHandle() {
    return alive().nativeHandle();
  }

  /** Returns the registration, or throws if this handle is closed or that is revoked. */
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

  public static PindownException closed() {
    return new PindownException(
        Reason.CLOSED, "The region is closed. Keep it open, or retain() it, while it is in use.");
  }

  @Override
  public String toString() {
    return isAlive()
        ? "Region[0x%x+%d, %s]".formatted(localAddress, length, access())
        : "Region[closed]";
  }
}
