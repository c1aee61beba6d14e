package io.pindown.driver.efa.internal.srd;

import io.pindown.Access;
import io.pindown.DmaBuf;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.driver.tcp.internal.rdmap.Key;
import io.pindown.driver.tcp.internal.rdmap.Keys;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A verbs domain whose keys the software protocol knows too. So one key serves a peer whether the
 * adapter or the protocol carries its request.
 */
final class SrdDomain implements DriverDomain, Keys {
  private final SrdDevice device;
  private final DriverDomain verbs;
  private final MemorySegment pd;
  private final Access adapterRights;
  private final AdapterCopy copier;
  private final Map<Integer, Key> localKeys = new ConcurrentHashMap<>();
  private final Map<Integer, Key> remoteKeys = new ConcurrentHashMap<>();

  /** The port that was opened last. A new queue opens another if it has failed or closed. */
  private @Nullable SrdPort port;

  /** Takes the rights that the adapter can register memory with. */
  SrdDomain(SrdDevice device, DriverDomain verbs, Access adapterRights) {
    this.device = device;
    this.verbs = verbs;
    this.adapterRights = adapterRights;
    pd = verbs.nativeHandle().orElseThrow();
    copier = new AdapterCopy(device.adapter, pd);
  }

  @Override
  public DriverRegion register(RegionRequest request) {
    long iova = request.iova();
    Key key = new Key(request.address(), iova, iova, request.length(), request.access());
    return track(verbs.register(forAdapter(request)), request.access(), _ -> key);
  }

  @Override
  public DriverRegion registerDmaBuf(DmaBuf buffer, RegionRequest request) {
    Access access = request.access();
    if (access.and(request.keyAccess()).includes(Access.REMOTE_ATOMIC)) {
      throw new PindownException(
          Reason.UNSUPPORTED,
          "Cannot register a dma-buf for REMOTE_ATOMIC on EFA, where the CPU does atomic operations.");
    }
    return track(
        verbs.registerDmaBuf(buffer, forAdapter(request)),
        access,
        localKey -> copier.keyOf(localKey, request.iova(), buffer.length(), access));
  }

  private RegionRequest forAdapter(RegionRequest request) {
    Access access =
        Stream.of(Access.LOCAL_WRITE, Access.REMOTE_READ, Access.REMOTE_WRITE)
            .filter(right -> request.access().includes(right) && adapterRights.includes(right))
            .reduce(Access.LOCAL_READ, Access::and);
    return new RegionRequest(request.address(), request.length(), access, request.options());
  }

  private DriverRegion track(DriverRegion registered, Access access, IntFunction<Key> keyOf) {
    int localKey = (int) registered.localKey();
    try {
      Key key = keyOf.apply(localKey);
      Region region =
          new Region(this, registered, key, registered.localKey(), registered.remoteKey());
      localKeys.put(localKey, key);
      if (access.isRemote()) {
        remoteKeys.put((int) registered.remoteKey(), key);
      }
      return region;
    } catch (RuntimeException | Error e) {
      localKeys.remove(localKey);
      registered.deregister();
      throw e;
    }
  }

  @Override
  public @Nullable Key find(int stag) {
    return remoteKeys.get(stag);
  }

  @Override
  public @Nullable Key findLocal(long localKey) {
    return localKeys.get((int) localKey);
  }

  @Override
  public synchronized DriverQueue newQueue(QueueRequest request) {
    if (port == null || !port.retain()) {
      port = new SrdPort(device, pd);
    }
    return new SrdQueue(port, this, request);
  }

  @Override
  public Optional<MemorySegment> nativeHandle() {
    return verbs.nativeHandle();
  }

  @Override
  public void close() {
    copier.close();
    verbs.close();
  }

  private record Region(
      SrdDomain domain, DriverRegion registered, Key key, long localKey, long remoteKey)
      implements DriverRegion {
    @Override
    public Optional<MemorySegment> nativeHandle() {
      return registered.nativeHandle();
    }

    /** The tables come first, because the adapter may give the keys out again at once. */
    @Override
    public void deregister() {
      key.revoke();
      domain.remoteKeys.remove((int) remoteKey, key);
      domain.localKeys.remove((int) localKey, key);
      registered.deregister();
    }
  }
}
