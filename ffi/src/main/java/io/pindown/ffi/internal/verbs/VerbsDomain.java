package io.pindown.ffi.internal.verbs;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.DmaBuf;
import io.pindown.RegisterOptions;
import io.pindown.ffi.internal.generated.verbs.ibv_mr;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.os.GracePeriod;
import io.pindown.ffi.internal.verbs.call.NativeMemory;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.ffi.internal.verbs.device.DeviceContext;
import io.pindown.ffi.internal.verbs.queue.KeyRestrictions;
import io.pindown.ffi.internal.verbs.queue.QueueDomain;
import io.pindown.ffi.internal.verbs.queue.VerbsQueue;
import io.pindown.ffi.internal.verbs.window.Windows;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverKey;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.GrantingRegion;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_pd}, ours or borrowed. */
final class VerbsDomain implements DriverDomain {
  private final VerbsDevice device;
  private final DeviceContext context;
  private final MemorySegment pd;
  private final boolean borrowed;
  private final QueueDomain forQueues;
  private final KeyRestrictions restrictions;
  private final @Nullable Windows windows;

  VerbsDomain(VerbsDevice device, MemorySegment pd, boolean borrowed) {
    this.device = device;
    this.context = device.context();
    this.pd = pd;
    this.borrowed = borrowed;
    this.forQueues = device.queueDomain(pd, device.capabilities().maxMessageRegions());
    this.restrictions = forQueues.restrictions();
    boolean hasWindows = device.capabilities().keys() == Capabilities.Keys.WINDOW;
    this.windows = hasWindows ? new Windows(forQueues) : null;
  }

  @Override
  public DriverRegion register(RegionRequest request) {
    int access = request.access().bits();
    if (request.options().onDemandPaging()) {
      restrictions.checkPagedRights(request.access().and(request.keyAccess()));
      access |= verbs_h.IBV_ACCESS_ON_DEMAND();
    }
    if (request.options().relaxedOrdering()) {
      // An optional flag: the library or the kernel drops it where it is unknown.
      access |= verbs_h.IBV_ACCESS_RELAXED_ORDERING();
    }
    long iova = request.iova();
    try {
      long bindable = wantsWindows(request) ? registerForWindows(request, access) : 0;
      long mr =
          bindable != 0
              ? bindable
              : Verbs.regMr(pd, request.address(), request.length(), iova, access);
      return region(mr, request, bindable != 0, false);
    } catch (ErrnoException e) {
      throw noteIfLost(e);
    }
  }

  /** A window takes none of the options of its region, and mlx5 binds none to a dma-buf. */
  private boolean wantsWindows(RegionRequest request) {
    return windows != null
        && request.keyAccess().isRemote()
        && request.options().equals(RegisterOptions.defaults());
  }

  /** Returns 0 for memory that is only readable, since the kernel pins for writing here. */
  private long registerForWindows(RegionRequest request, int access) {
    try {
      int bindable = access | verbs_h.IBV_ACCESS_MW_BIND();
      return Verbs.regMr(pd, request.address(), request.length(), request.address(), bindable);
    } catch (ErrnoException e) {
      if (e.errno() != ErrnoException.EFAULT || request.access().includes(Access.LOCAL_WRITE)) {
        throw e;
      }
      return 0;
    }
  }

  @Override
  public DriverRegion registerDmaBuf(DmaBuf buffer, RegionRequest request) {
    try {
      int access = request.access().bits();
      long mr =
          Verbs.regDmabufMr(
              pd, buffer.offset(), buffer.length(), request.iova(), buffer.fd(), access);
      return region(mr, request, false, true);
    } catch (ErrnoException e) {
      throw noteIfLost(e);
    }
  }

  @Override
  public DriverQueue newQueue(QueueRequest request) {
    device.requireEndpoints();
    return new VerbsQueue(forQueues, request);
  }

  @Override
  public Optional<MemorySegment> nativeHandle() {
    return Optional.of(pd);
  }

  @Override
  public boolean releaseIdle() {
    return windows != null && windows.releaseIdle();
  }

  @Override
  public void close() {
    if (windows != null) {
      windows.close();
    }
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

  private DriverRegion region(long mr, RegionRequest request, boolean bindable, boolean dmaBuf) {
    long localKey = Integer.toUnsignedLong(NativeMemory.getInt(mr, ibv_mr.lkey$offset()));
    long remoteKey = Integer.toUnsignedLong(NativeMemory.getInt(mr, ibv_mr.rkey$offset()));
    try {
      boolean notVirtual = dmaBuf || request.iova() != request.address();
      Region region = new Region(this, mr, localKey, remoteKey, request, bindable ? windows : null);
      restrictions.add(localKey, !dmaBuf && request.options().onDemandPaging(), notVirtual);
      if (!dmaBuf) {
        restrictions.addSink(localKey, request.access(), request.iova(), request.address());
      }
      return region;
    } catch (RuntimeException | Error e) {
      var _ = Verbs.deregMr(mr);
      throw e;
    }
  }

  /** An {@code ibv_mr}, with the windows that can be bound to it. */
  private record Region(
      VerbsDomain domain,
      long mr,
      long localKey,
      long remoteKey,
      RegionRequest request,
      @Nullable Windows windows)
      implements GrantingRegion {
    @Override
    public Optional<DriverKey> grant(long offset, long length, Access access) {
      return windows == null
          ? Optional.empty()
          : windows.grant(mr, request.address() + offset, length, access);
    }

    @Override
    public Optional<MemorySegment> nativeHandle() {
      return Optional.of(MemorySegment.ofAddress(mr).reinterpret(ibv_mr.sizeof()));
    }

    @Override
    public void deregister() {
      domain.restrictions.remove(localKey);
      Verbs.check("ibv_dereg_mr", domain.context.destroyed(Verbs.deregMr(mr)));
      // Soft-iWARP deregisters without waiting for a packet that it is copying into the region.
      if (domain.context.limits().softIwarp() && request.access().includes(Access.REMOTE_WRITE)) {
        GracePeriod.await();
      }
    }
  }
}
