package io.pindown.driver.tcp.internal;

import io.pindown.Access;
import io.pindown.driver.tcp.internal.KeyTable.Entry;
import io.pindown.ffi.internal.os.PageAccess;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverKey;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.GrantingRegion;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.RegionRequest;
import java.util.Optional;
import java.util.OptionalLong;

/** A protection domain: a table of keys, and the queues whose peers may use them. */
final class TcpDomain implements DriverDomain {
  static final int MAX_REGIONS = 1 << 20;

  /** The bits of a peer's address that are random. The rest is the offset in the page. */
  private static final long RANDOM_BITS = (1L << 62) - 4096;

  private final TcpDevice device;
  private final KeyTable keys = new KeyTable();

  TcpDomain(TcpDevice device) {
    this.device = device;
  }

  /** A key has only 32 bits on the wire, so a random address supplies 50 more to guess. */
  @Override
  public DriverRegion register(RegionRequest request) {
    boolean writable = request.access().and(request.keyAccess()).includes(Access.LOCAL_WRITE);
    if (!PageAccess.allows(request.address(), request.length(), writable)) {
      throw new ErrnoException("The check of its pages", ErrnoException.EFAULT);
    }
    long random = (KeySequence.RANDOM.nextLong() & RANDOM_BITS) | (request.address() & 4095);
    long remote = request.options().iova().orElse(random);
    Entry whole =
        keys.add(request.address(), request.iova(), remote, request.length(), request.access());
    whole.inArena = request.inArena();
    return new TcpRegion(keys, request.address(), whole);
  }

  private record TcpRegion(KeyTable keys, long hostAddress, Entry whole) implements GrantingRegion {
    @Override
    public long localKey() {
      return whole.remoteKey();
    }

    @Override
    public long remoteKey() {
      return whole.remoteKey();
    }

    @Override
    public OptionalLong remoteAddress() {
      return OptionalLong.of(whole.remoteAddress);
    }

    @Override
    public Optional<DriverKey> grant(long offset, long length, Access access) {
      long first = hostAddress + offset;
      return Optional.of(keys.add(first, first, whole.remoteAddress + offset, length, access));
    }

    @Override
    public void deregister() {
      whole.revoke();
    }
  }

  @Override
  public DriverQueue newQueue(QueueRequest request) {
    return new TcpQueue(device, keys, request);
  }

  @Override
  public void close() {}
}
