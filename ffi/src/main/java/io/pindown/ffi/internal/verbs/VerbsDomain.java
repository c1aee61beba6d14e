package io.pindown.ffi.internal.verbs;

import io.pindown.DmaBuf;
import io.pindown.ffi.internal.generated.verbs.ibv_mr;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.verbs.call.NativeMemory;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.ffi.internal.verbs.device.DeviceContext;
import io.pindown.ffi.internal.verbs.queue.KeyRestrictions;
import io.pindown.ffi.internal.verbs.queue.QueueDomain;
import io.pindown.ffi.internal.verbs.queue.VerbsQueue;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/** An {@code ibv_pd}, ours or borrowed. */
final class VerbsDomain implements DriverDomain {
  private final VerbsDevice device;
  private final DeviceContext context;
  private final MemorySegment pd;
  private final boolean borrowed;
  private final KeyRestrictions restrictions;

  VerbsDomain(VerbsDevice device, MemorySegment pd, boolean borrowed) {
    this.device = device;
    this.context = device.context();
    this.pd = pd;
    this.borrowed = borrowed;
    this.restrictions = new KeyRestrictions(context);
  }

  @Override
  public DriverRegion register(RegionRequest request) {
    int access = request.access().bits();
    boolean paged = request.options().onDemandPaging();
    if (paged) {
      restrictions.checkPagedRights(request.access().and(request.keyAccess()));
      access |= verbs_h.IBV_ACCESS_ON_DEMAND();
    }
    if (request.options().relaxedOrdering()) {
      // An optional flag: the library or the kernel drops it where it is unknown.
      access |= verbs_h.IBV_ACCESS_RELAXED_ORDERING();
    }
    long iova = request.iova();
    boolean notVirtual = iova != request.address();
    try {
      DriverRegion region =
          region(
              Verbs.regMr(pd, request.address(), request.length(), iova, access),
              paged,
              notVirtual);
      restrictions.addSink(region.localKey(), request.access(), iova, request.address());
      return region;
    } catch (ErrnoException e) {
      throw noteIfLost(e);
    }
  }

  @Override
  public DriverRegion registerDmaBuf(DmaBuf buffer, RegionRequest request) {
    try {
      return region(
          Verbs.regDmabufMr(
              pd,
              buffer.offset(),
              buffer.length(),
              request.iova(),
              buffer.fd(),
              request.access().bits()),
          false,
          true);
    } catch (ErrnoException e) {
      throw noteIfLost(e);
    }
  }

  @Override
  public DriverQueue newQueue(QueueRequest request) {
    device.requireEndpoints();
    int maxBuffers = device.capabilities().maxMessageRegions();
    return new VerbsQueue(
        new QueueDomain(context, device.options(), device.rdmaCm(), maxBuffers, pd, restrictions),
        request);
  }

  @Override
  public Optional<MemorySegment> nativeHandle() {
    return Optional.of(pd);
  }

  @Override
  public void close() {
    if (!borrowed) {
      context.checkDestroyed(
          "free a domain",
          "ibv_dealloc_pd",
          verbs_h.ibv_dealloc_pd(pd),
          "Destroy first whatever was built on its native handle.");
    }
  }

  /** The core explains a failed registration, and must know first if the device is gone. */
  private ErrnoException noteIfLost(ErrnoException failure) {
    var _ = context.isLostAfter(failure.errno());
    return failure;
  }

  private DriverRegion region(long mr, boolean paged, boolean notVirtual) {
    try {
      VerbsRegion region = new VerbsRegion(mr);
      restrictions.add(region.localKey, paged, notVirtual);
      return region;
    } catch (RuntimeException | Error e) {
      var _ = Verbs.deregMr(mr);
      throw e;
    }
  }

  /** An {@code ibv_mr}. */
  private final class VerbsRegion implements DriverRegion {
    private final long mr;
    private final long localKey;
    private final long remoteKey;

    VerbsRegion(long mr) {
      this.mr = mr;
      this.localKey = Integer.toUnsignedLong(NativeMemory.getInt(mr, ibv_mr.lkey$offset()));
      this.remoteKey = Integer.toUnsignedLong(NativeMemory.getInt(mr, ibv_mr.rkey$offset()));
    }

    @Override
    public long localKey() {
      return localKey;
    }

    @Override
    public long remoteKey() {
      return remoteKey;
    }

    @Override
    public Optional<MemorySegment> nativeHandle() {
      return Optional.of(MemorySegment.ofAddress(mr).reinterpret(ibv_mr.sizeof()));
    }

    @Override
    public void deregister() {
      restrictions.remove(localKey);
      Verbs.check("ibv_dereg_mr", context.destroyed(Verbs.deregMr(mr)));
    }
  }
}
