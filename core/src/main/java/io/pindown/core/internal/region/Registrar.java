package io.pindown.core.internal.region;

import io.pindown.Access;
import io.pindown.DmaBuf;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegisterOptions;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;

/**
 * Makes the registrations of one owner: a cache, a pool, or {@code Domain.register}. It validates
 * the request, has idle registrations evicted at a limit, and undoes an attempt that fails.
 */
public final class Registrar {
  private final DomainRegistrations domain;
  private final DeviceState device;
  private final String owner;
  private final boolean sharedKeys;
  private final boolean forCache;

  /**
   * @param sharedKeys whether peers are to get each registration's own key
   * @param forCache whether its registrations let an automatic arena end, or a pool reuse a buffer
   */
  public Registrar(DomainRegistrations domain, String owner, boolean sharedKeys, boolean forCache) {
    this.domain = domain;
    this.device = domain.device;
    this.owner = owner;
    this.sharedKeys = sharedKeys;
    this.forCache = forCache;
  }

  public Region newRegion(MemorySegment segment, Access access, RegisterOptions options) {
    return newHandle(registerOrEvict(segment, validate(segment, access, options)), segment);
  }

  /** Does {@code Domain.register} for a dma-buf, which pins no host memory of this process. */
  public Region newRegion(DmaBuf buffer, Access access) {
    try {
      RegionRequest request = Requests.validate(device, buffer, access);
      Registration registration =
          domain.reclaimers.retry(request.length(), () -> register(null, buffer, request), e -> e);
      return newHandle(registration, null);
    } catch (PindownException e) {
      throw recorded(e, buffer.offset(), buffer.length());
    }
  }

  /** Returns the first handle of a region that is a whole registration, or else revokes that. */
  private Region newHandle(Registration whole, @Nullable MemorySegment segment) {
    try {
      References region =
          new References(whole) {
            @Override
            protected void free() {
              registration.revoke();
            }
          };
      Handle handle = new Handle(region, segment, whole.request());
      if (whole.isDmaBuf() && whole.remoteKeys != null && !whole.remoteKeys.inTable) {
        // The key may need the descriptor, which the caller may close before asking for the key.
        var _ = handle.key(whole.remoteKeys);
      }
      whole.handles = region;
      return domain.leaks.track(handle);
    } catch (Throwable e) {
      whole.revoke();
      throw e;
    }
  }

  /** Returns the request for a whole segment, or refuses it. */
  public RegionRequest validate(MemorySegment segment, Access access, RegisterOptions options) {
    try {
      return Requests.validate(device, segment, access, options, sharedKeys);
    } catch (PindownException e) {
      throw recorded(e, segment.address(), segment.byteSize());
    }
  }

  /** Registers as {@link #register} does. At a limit it evicts, and tries again. */
  public Registration registerOrEvict(MemorySegment segment, RegionRequest request) {
    FailedRevocations.retryAll();
    try {
      if (device.pinnedBytes(request) > domain.budget) {
        // No eviction can help.
        return register(segment, request);
      }
      return domain.reclaimers.retry(
          request.length(),
          () -> register(segment, request),
          e -> device.diagnosis().withMappingsCounted(e, request));
    } catch (PindownException e) {
      throw recorded(e, request.address(), request.length());
    }
  }

  /** Registers a validated range in the segment's scope. The caller revokes the result. */
  public Registration register(MemorySegment segment, RegionRequest request) {
    try {
      return register(segment, null, request);
    } catch (PindownException | IllegalStateException e) {
      if (segment.scope().isAlive()) {
        throw e;
      }
      // The kernel's complaint about memory that was just freed would only mislead.
      throw Requests.refusal(
          Reason.ARENA_CLOSED,
          request,
          "its arena was closed meanwhile. Keep the arena open while the memory is in use.");
    } finally {
      Reference.reachabilityFence(segment);
    }
  }

  private Registration register(
      @Nullable MemorySegment segment, @Nullable DmaBuf buffer, RegionRequest request) {
    Registration registration = new Registration(domain, owner, request, buffer);
    return domain.gate.pass(
        () -> registration.start(segment, forCache),
        () -> {
          throw Requests.refusal(
              Reason.CLOSED, registration, "the domain is closed. Use an open one.");
        });
  }

  private PindownException recorded(PindownException failure, long address, long length) {
    Telemetry.failed(device.name, address, length, failure);
    return failure;
  }
}
