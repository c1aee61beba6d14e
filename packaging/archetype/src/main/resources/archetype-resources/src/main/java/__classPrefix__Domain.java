package ${package};

import static ${package}.${classPrefix}Device.LOCK;

import io.pindown.Access;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverKey;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.GrantingRegion;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;

/** A protection domain: a table of keys. */
final class ${classPrefix}Domain implements DriverDomain {
  /** No number is used twice, so a revoked key stays dead. Over a network, make them random. */
  private static final AtomicLong NUMBERS = new AtomicLong();

  private final Map<Long, Key> keys = new HashMap<>();

  @Override
  public DriverRegion register(RegionRequest request) {
    Access allRights = request.access().and(request.keyAccess());
    if (${classPrefix}Memory.at(request.address(), request.length(), allRights).isEmpty()) {
      // Pindown finds out what is wrong with the range, and tells the user.
      throw new ErrnoException("The check of its pages", ErrnoException.EFAULT);
    }
    return add(new Key(request.address(), request.iova(), request.length(), request.access()));
  }

  private Key add(Key key) {
    synchronized (LOCK) {
      keys.put(key.number, key);
    }
    return key;
  }

  /** Returns the bytes, if the key opens them all with this right. The caller holds the lock. */
  Optional<MemorySegment> resolve(long number, long iova, long length, Access right) {
    Key key = keys.get(number);
    if (key == null || !key.access.includes(right)) {
      return Optional.empty();
    }
    // The IOVA may come from a peer, so no sum with it is safe from overflow.
    long offset = iova - key.iova;
    if (offset < 0 || offset > key.length - length) {
      return Optional.empty();
    }
    return ${classPrefix}Memory.at(key.address + offset, length, right);
  }

  @Override
  public DriverQueue newQueue(QueueRequest request) {
    return new ${classPrefix}Queue(this, request.onReady());
  }

  @Override
  public void close() {}

  /** An entry of the table: a registration, or a remote key for part of one. */
  private final class Key implements GrantingRegion, DriverKey {
    final long number = NUMBERS.incrementAndGet();
    final long address;
    final long iova;
    final long length;
    final Access access;

    Key(long address, long iova, long length, Access access) {
      this.address = address;
      this.iova = iova;
      this.length = length;
      this.access = access;
    }

    @Override
    public long localKey() {
      return number;
    }

    @Override
    public long remoteKey() {
      return number;
    }

    @Override
    public Optional<DriverKey> grant(long offset, long bytes, Access rights) {
      return Optional.of(add(new Key(address + offset, iova + offset, bytes, rights)));
    }

    /** Taking the lock waits for a copy that is under way. */
    @Override
    public void revoke() {
      synchronized (LOCK) {
        keys.remove(number);
      }
    }

    @Override
    public void deregister() {
      revoke();
    }
  }
}
