package io.pindown.driver.libfabric.internal;

import io.pindown.Access;
import io.pindown.ffi.internal.fabric.FiDomain;
import io.pindown.ffi.internal.fabric.FiFabric;
import io.pindown.ffi.internal.fabric.FiMemoryRegion;
import io.pindown.ffi.internal.fabric.Heap;
import io.pindown.ffi.internal.fabric.PageAccess;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** A protection domain: a table of keys, and the queues whose peers may use them. */
final class FabricDomain implements DriverDomain {
  /** How long a deregistration lets a piece that is under way finish. */
  private static final long GRACE_NANOS = 50_000_000;

  private static final long PAUSE_NANOS = 50_000;

  private final FiFabric fabric;
  private final FabricSettings settings;
  private final FabricEvents events;
  private final KeyTable keys = new KeyTable();
  private final Set<FabricQueue> queues = ConcurrentHashMap.newKeySet();

  /** Where a datagram provider has the buffers registered. Connected tcp needs no registration. */
  private final @Nullable FiDomain registrar;

  FabricDomain(FiFabric fabric, FabricSettings settings, FabricEvents events) {
    this.fabric = fabric;
    this.settings = settings;
    this.events = events;
    registrar = settings.provider().connected ? null : fabric.openDomain();
  }

  @Override
  public DriverRegion register(RegionRequest request) {
    boolean writable = request.access().includes(Access.LOCAL_WRITE);
    if (!PageAccess.allows(request.address(), request.length(), writable)) {
      throw new ErrnoException("The check of its pages", ErrnoException.EFAULT);
    }
    FiMemoryRegion registration =
        registrar == null
            ? null
            : registrar.register(request.address(), request.length(), writable);
    try {
      return keys.add(key -> new FabricRegion(this, key, request, registration));
    } catch (RuntimeException | Error e) {
      if (registration != null) {
        registration.close();
      }
      throw e;
    }
  }

  /**
   * Returns once nothing touches a revoked region. A piece that is under way usually finishes, or
   * has finished and its completion is unread. The peer's next piece is then refused in the
   * ordinary way. If the peer is too slow for that, its connection is closed under the piece.
   */
  void takeBack(FabricRegion region) {
    long deadline = System.nanoTime() + GRACE_NANOS;
    try {
      while (true) {
        queues.forEach(FabricQueue::assist);
        if (!region.isInUse() || System.nanoTime() - deadline >= 0) {
          return;
        }
        LockSupport.parkNanos(PAUSE_NANOS);
      }
    } finally {
      if (region.isInUse()) {
        queues.forEach(queue -> queue.abandon(region));
      }
    }
  }

  @Override
  public DriverQueue newQueue(QueueRequest request) {
    return Resources.build(resources -> {
      Transport transport =
          registrar == null
              ? new ConnectedTransport(resources, fabric, settings)
              : new DatagramTransport(resources, fabric, registrar, settings.provider());
      FabricQueue queue = new FabricQueue(this, transport, request);
      queues.add(queue);
      return queue;
    });
  }

  MessageBuffer newBuffer(long length) {
    MemorySegment memory = Heap.allocate(length);
    try {
      return new MessageBuffer(
          memory, registrar == null ? null : registrar.register(memory.address(), length, true));
    } catch (RuntimeException | Error e) {
      Heap.free(memory);
      throw e;
    }
  }

  void remove(FabricQueue queue) {
    queues.remove(queue);
  }

  FiFabric fabric() {
    return fabric;
  }

  FabricSettings settings() {
    return settings;
  }

  FabricEvents events() {
    return events;
  }

  KeyTable keys() {
    return keys;
  }

  @Override
  public void close() {
    if (registrar != null) {
      registrar.close();
    }
  }
}
