package io.pindown.ffi.internal.verbs.device;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Port;
import io.pindown.ffi.internal.generated.verbs.ibv_gid;
import io.pindown.ffi.internal.generated.verbs.ibv_port_attr;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.verbs.call.DataPathCalls;
import io.pindown.ffi.internal.verbs.call.Mlx5Direct;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.Sizes;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** An {@code ibv_context}, ours or borrowed. Any thread may use it. */
public final class DeviceContext implements AutoCloseable {
  private static final int EIO = 5;

  private final ListedDevice device;
  private final MemorySegment handle;
  private final boolean borrowed;
  private final DeviceLimits limits;
  private final Provider provider;
  private final Optional<Mlx5Direct> mlx5;
  private final DeviceEvents events;

  private DeviceContext(ListedDevice device, MemorySegment handle, boolean borrowed) {
    this.device = device;
    this.handle = handle;
    this.borrowed = borrowed;
    try {
      limits = DeviceLimits.query(handle);
    } catch (ErrnoException e) {
      throw Verbs.failure(Reason.DEVICE_ERROR, "read the limits of " + device.name(), e, "");
    }
    provider = Provider.of(device, limits);
    mlx5 = provider == Provider.MLX5 ? Mlx5Direct.find() : Optional.empty();
    events = new DeviceEvents(handle, borrowed);
  }

  /** Opens a device of a list that is still open. */
  public static DeviceContext open(ListedDevice device) {
    MemorySegment handle;
    try {
      handle = Verbs.openDevice(device.handle());
    } catch (ErrnoException e) {
      String operation = "open " + device.name();
      throw e.errno() == ErrnoException.EAGAIN
          ? overCgroupLimit(operation, e)
          : Verbs.failure(
              Reason.UNAVAILABLE,
              operation,
              e,
              "This user must be able to read and write %s; in a container, pass that device in."
                  .formatted(device.node()));
    }
    try {
      return new DeviceContext(device, handle, false);
    } catch (RuntimeException | Error e) {
      var _ = verbs_h.ibv_close_device(handle);
      throw e;
    }
  }

  /** Uses a context that its owner has opened and will close. */
  public static DeviceContext borrow(ListedDevice device, MemorySegment handle) {
    return new DeviceContext(device, handle, true);
  }

  /** Returns the device's name. */
  public String name() {
    return device.name();
  }

  /** Returns the {@code ibv_context*}. */
  public MemorySegment handle() {
    return handle;
  }

  /** Returns what the device reported when it was opened. */
  public DeviceLimits limits() {
    return limits;
  }

  /** Returns what is known of its provider. */
  public Provider provider() {
    return provider;
  }

  /** Returns whether it speaks iWARP, and not InfiniBand or RoCE. */
  public boolean isIwarp() {
    return device.isIwarp();
  }

  /** Returns its events. */
  public DeviceEvents events() {
    return events;
  }

  /** Returns the provider's functions for posting and polling. */
  public DataPathCalls dataPathCalls() {
    return new DataPathCalls(handle, provider.postsNeverBlock(), provider.pollsNeverBlock());
  }

  /** Returns the way to create queue pairs, if this is an mlx5 device. */
  public Optional<Mlx5Direct> mlx5() {
    return mlx5;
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
    try {
      return PortAttributes.query(device, handle, number);
    } catch (ErrnoException e) {
      throw failure("query port %d of %s".formatted(number, name()), e);
    }
  }

  /** Returns a port with its rate and addresses. */
  public Port describe(PortAttributes port) {
    return port.describe(gids(port).values(), portFile(port, "rate"));
  }

  /** Returns the GIDs in use, by index. They come and go with the interface's addresses. */
  public SortedMap<Integer, Gid> gids(PortAttributes port) {
    SortedMap<Integer, Gid> gids = new TreeMap<>();
    if (isIwarp()) {
      interfaceAddresses(port).forEach(address -> gids.put(gids.size(), Gid.ofIwarp(address)));
      return gids;
    }
    IntStream.range(0, port.gidSlots())
        .forEach(index -> gid(port, index).ifPresent(gid -> gids.put(index, gid)));
    return gids;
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
      throw Verbs.failure(
          Reason.DEVICE_ERROR,
          operation + " on " + name(),
          new ErrnoException(call, error),
          remedy);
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
    if (isLostAfter(cause.errno())) {
      return Verbs.failure(
          Reason.DEVICE_ERROR, operation, cause, "The device was reset or removed: close it.");
    }
    return cause.errno() == ErrnoException.EAGAIN
        ? overCgroupLimit(operation, cause)
        : Verbs.failure(Reason.DEVICE_ERROR, operation, cause, "");
  }

  /** Describes a call that failed to create a queue of any kind. */
  public PindownException queueFailure(String what, ErrnoException cause) {
    String operation = "create %s on %s".formatted(what, name());
    if (cause.errno() == ErrnoException.EOPNOTSUPP) {
      return Verbs.failure(
          Reason.UNSUPPORTED, operation, cause, "Use your own queue pairs, with Pindown.adopt.");
    }
    // The kernel answers EPERM where the memlock limit is 0.
    long memlock = Libc.getrlimit(Libc.RLIMIT_MEMLOCK).soft();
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
      if (!borrowed) {
        // It frees the context whatever it returns.
        var _ = verbs_h.ibv_close_device(handle);
      }
    }
  }

  Optional<Gid> gid(PortAttributes port, int index) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment raw = ibv_gid.allocate(arena);
      if (verbs_h.ibv_query_gid(handle, (byte) port.number(), index, raw) != 0) {
        return Optional.empty();
      }
      Gid.Type type =
          switch (port.linkLayer()) {
            case INFINIBAND -> Gid.Type.INFINIBAND;
            case ETHERNET -> Gid.Type.ROCE;
            case UNSPECIFIED -> Gid.Type.OTHER;
          };
      return Optional.of(Gid.read(ByteBuffer.wrap(raw.toArray(JAVA_BYTE)), type))
          .filter(gid -> !gid.isEmpty())
          .map(gid -> type == Gid.Type.ROCE ? withRoceVersion(gid, port, index) : gid);
    }
  }

  /** Returns an entry of the table of partition keys, or 0 if it cannot be read. */
  int pkey(PortAttributes port, int index) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment key = arena.allocate(JAVA_SHORT);
      return verbs_h.ibv_query_pkey(handle, (byte) port.number(), index, key) == 0
          ? Short.toUnsignedInt(key.get(JAVA_SHORT.withOrder(ByteOrder.BIG_ENDIAN), 0))
          : 0;
    }
  }

  /** Old kernels do not name the interface, but its hardware address is the start of GID 0. */
  private List<InetAddress> interfaceAddresses(PortAttributes port) {
    Optional<String> name = portFile(port, "gid_attrs/ndevs/0");
    byte[] hardware = Arrays.copyOf(gid(port, 0).map(Gid::bytes).orElse(new byte[0]), 6);
    List<InetAddress> found = new ArrayList<>();
    try {
      for (NetworkInterface each : NetworkInterface.networkInterfaces().toList()) {
        if (name.equals(Optional.of(each.getName()))
            || Arrays.equals(each.getHardwareAddress(), hardware)) {
          each.inetAddresses().filter(address -> !address.isLinkLocalAddress()).forEach(found::add);
        }
      }
    } catch (SocketException _) {
      // An interface went away meanwhile.
    }
    return found;
  }

  private Gid withRoceVersion(Gid gid, PortAttributes port, int index) {
    return portFile(port, "gid_attrs/types/" + index)
        .map(text -> text.endsWith("v2") ? Gid.Type.ROCE_V2 : Gid.Type.ROCE_V1)
        .map(version -> new Gid(gid.prefix(), gid.suffix(), version))
        .orElse(gid);
  }

  private Optional<String> portFile(PortAttributes port, String name) {
    return Sysfs.text(device.sysfs().resolve("ports/" + port.number()).resolve(name));
  }

  /** The kernel answers EAGAIN only when it cannot charge a context or an object to the cgroup. */
  private static PindownException overCgroupLimit(String operation, ErrnoException cause) {
    return Verbs.failure(
        Reason.DEVICE_ERROR,
        operation,
        cause,
        "The process's rdma cgroup is at its limit: raise rdma.max, or close what is not needed.");
  }
}
