package io.pindown.ffi.internal.verbs.device;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.generated.verbs.ibv_port_attr;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.os.Memlock;
import io.pindown.ffi.internal.verbs.call.DataPathCalls;
import io.pindown.ffi.internal.verbs.call.Mlx5Direct;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.Sizes;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * An {@code ibv_context}, ours or borrowed. Any thread may use it.
 *
 * @param limits what the device reported when it was opened
 * @param mlx5 the way to create queue pairs, if this is an mlx5 device
 * @param spacer an unused {@code ibv_cq} in a Soft-iWARP context of ours, or else NULL
 * @param borrowed whether its owner has opened it and will close it
 */
public record DeviceContext(
    ListedDevice listed,
    MemorySegment handle,
    DeviceLimits limits,
    Provider provider,
    Optional<Mlx5Direct> mlx5,
    DeviceEvents events,
    MemorySegment spacer,
    boolean borrowed)
    implements AutoCloseable {
  private static final int EIO = 5;

  /**
   * Soft-iWARP's provider takes page 144 of a context's mappings for "no mapping", and so fails to
   * create any queue that starts there. A completion queue of this size, made first, covers it.
   */
  private static final int SPACER_ENTRIES = 1 << 15;

  /** Opens a device of a list that is still open. */
  public static DeviceContext open(ListedDevice device) {
    MemorySegment handle;
    try {
      handle = Verbs.openDevice(device.handle());
    } catch (ErrnoException e) {
      String access =
          "This user must be able to read and write %s; in a container, pass that device in."
              .formatted(device.node());
      throw failure(Reason.UNAVAILABLE, "open " + device.name(), e, access);
    }
    try {
      return of(device, handle, false);
    } catch (RuntimeException | Error e) {
      var _ = verbs_h.ibv_close_device(handle);
      throw e;
    }
  }

  /** Wraps a context that is open. */
  public static DeviceContext of(ListedDevice device, MemorySegment handle, boolean borrowed) {
    try {
      DeviceLimits limits = DeviceLimits.query(handle);
      Provider provider = Provider.of(device, limits);
      Optional<Mlx5Direct> mlx5 = provider == Provider.MLX5 ? Mlx5Direct.find() : Optional.empty();
      MemorySegment spacer =
          limits.softIwarp() && !borrowed
              ? Verbs.createCq(handle, SPACER_ENTRIES, MemorySegment.NULL)
              : MemorySegment.NULL;
      DeviceEvents events = new DeviceEvents(handle);
      return new DeviceContext(device, handle, limits, provider, mlx5, events, spacer, borrowed);
    } catch (ErrnoException e) {
      throw Verbs.failure(Reason.DEVICE_ERROR, "open " + device.name(), e, "");
    }
  }

  public String name() {
    return listed.name();
  }

  public boolean isIwarp() {
    return listed.isIwarp();
  }

  /** Returns the provider's functions for posting and polling. */
  public DataPathCalls dataPathCalls() {
    return new DataPathCalls(handle, provider.postsNeverBlock(), provider.pollsNeverBlock());
  }

  /** Returns whether a poll may copy a short message by CPU to the address of its receive. */
  public boolean mayCopyReceives() {
    return provider.mayCopyReceives() && mlx5.isEmpty();
  }

  /** Returns the ports as they are now. */
  public List<PortAttributes> ports() {
    return IntStream.rangeClosed(1, limits.ports()).mapToObj(this::port).toList();
  }

  /** Returns a port as it is now. */
  public PortAttributes port(int number) {
    if (number > limits.ports()) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "%s has no port %d: it has %d, counted from 1."
              .formatted(name(), number, limits.ports()));
    }
    return call(
        "query port %d of %s".formatted(number, name()), () -> PortAttributes.query(this, number));
  }

  /**
   * Returns the error of a call that destroys an object, or 0 if the object is gone. After a reset
   * or a removal the kernel has released every object, and such calls return EIO.
   */
  public int destroyed(int result) {
    if (Math.abs(result) == EIO) {
      events.deviceLost();
    }
    return events.isLost() ? 0 : Math.abs(result);
  }

  /** Throws unless the object is {@link #destroyed}. The operation follows "Cannot". */
  public void checkDestroyed(String operation, String call, int result, String remedy) {
    int error = destroyed(result);
    if (error != 0) {
      ErrnoException cause = new ErrnoException(call, error);
      throw Verbs.failure(Reason.DEVICE_ERROR, operation + " on " + name(), cause, remedy);
    }
  }

  /**
   * Returns whether the device was reset or removed, after some other call failed with this error.
   * EIO may also come from firmware that refuses one command, so a query has to confirm it.
   */
  public boolean isLostAfter(int error) {
    if (Math.abs(error) == EIO && !events.isLost()) {
      try (Arena arena = Arena.ofConfined()) {
        if (verbs_h.ibv_query_port(handle, (byte) 1, ibv_port_attr.allocate(arena)) == EIO) {
          events.deviceLost();
        }
      }
    }
    return events.isLost();
  }

  /** Makes calls that may throw an {@link ErrnoException}. The operation follows "Cannot". */
  public <T> T call(String operation, Supplier<T> calls) {
    try {
      return calls.get();
    } catch (ErrnoException e) {
      throw failure(operation, e);
    }
  }

  /** Describes a call that failed, usually to create an object. The operation follows "Cannot". */
  public PindownException failure(String operation, ErrnoException cause) {
    String remedy = isLostAfter(cause.errno()) ? "The device was reset or removed: close it." : "";
    return failure(Reason.DEVICE_ERROR, operation, cause, remedy);
  }

  /** Describes a call that failed to create a queue of any kind. */
  public PindownException queueFailure(String what, ErrnoException cause) {
    String operation = "create %s on %s".formatted(what, name());
    if (cause.errno() == ErrnoException.EOPNOTSUPP) {
      return Verbs.failure(
          Reason.UNSUPPORTED, operation, cause, "Use your own queue pairs, with Pindown.adopt.");
    }
    // The kernel answers EPERM where the memlock limit is 0.
    long memlock = Memlock.current().soft();
    if (cause.errno() != ErrnoException.ENOMEM
        && !(cause.errno() == ErrnoException.EPERM && memlock == 0)) {
      return failure(operation, cause);
    }
    String remedy = "Close other endpoints, or ask for shorter queues.";
    if (memlock != Long.MAX_VALUE) {
      remedy +=
          " Queues count against the memlock limit of %s (ulimit -l)."
              .formatted(Sizes.format(memlock));
    }
    return Verbs.failure(Reason.OUT_OF_MEMORY, operation, cause, remedy);
  }

  @Override
  public void close() {
    try {
      events.close();
    } finally {
      if (spacer.address() != 0) {
        var _ = verbs_h.ibv_destroy_cq(spacer);
      }
      if (!borrowed) {
        // It frees the context whatever it returns.
        var _ = verbs_h.ibv_close_device(handle);
      }
    }
  }

  /** The kernel answers EAGAIN only when it cannot charge a context or an object to the cgroup. */
  private static PindownException failure(
      Reason reason, String operation, ErrnoException cause, String remedy) {
    String cgroup =
        "The process's rdma cgroup is at its limit: raise rdma.max, or close what is not needed.";
    return Verbs.failure(
        reason, operation, cause, cause.errno() == ErrnoException.EAGAIN ? cgroup : remedy);
  }
}
