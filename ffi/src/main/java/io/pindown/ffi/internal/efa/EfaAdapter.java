package io.pindown.ffi.internal.efa;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.ffi.internal.generated.efa.efa_h;
import io.pindown.ffi.internal.generated.efa.efadv_device_attr;
import io.pindown.ffi.internal.generated.verbs.ibv_ah_attr;
import io.pindown.ffi.internal.generated.verbs.ibv_gid;
import io.pindown.ffi.internal.generated.verbs.ibv_global_route;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.os.Downcalls;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.verbs.VerbsDevice;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.ffi.internal.verbs.device.DeviceContext;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.EventSource;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/** What libefa tells of an open verbs device, and its address handles. */
public final class EfaAdapter {
  static final byte PORT = 1;

  /** {@code EFADV_DEVICE_ATTR_CAPS_RDMA_WRITE}, which came after the headers of the bindings. */
  private static final int CAPS_RDMA_WRITE = 1 << 3;

  private final DeviceContext context;
  private final MemorySegment limits = efadv_device_attr.allocate(Arena.ofAuto());
  private final MemorySegment gid = ibv_gid.allocate(Arena.ofAuto());
  private final int maxDatagram;

  private EfaAdapter(DeviceContext context) {
    this.context = context;
    try {
      Verbs.check(
          "efadv_query_device",
          efa_h.efadv_query_device(context.handle(), limits, (int) limits.byteSize()));
      Verbs.check("ibv_query_gid", verbs_h.ibv_query_gid(context.handle(), PORT, 0, gid));
    } catch (ErrnoException e) {
      throw context.failure("read the limits of " + context.name(), e);
    }
    maxDatagram = (int) context.port(PORT).maxMessage();
  }

  /**
   * Asks libefa about a device that a {@code VerbsDriver} has opened. Returns nothing if libibverbs
   * has not loaded a libefa with extended queue pairs.
   */
  public static Optional<EfaAdapter> of(DriverDevice device) {
    return Libc.findLoaded("libefa.so.1", "efadv_create_qp_ex")
        .map(_ -> new EfaAdapter(((VerbsDevice) device).context()));
  }

  /** Returns the device's name. */
  public String name() {
    return context.name();
  }

  /** Returns whether the adapter does RDMA reads. */
  public boolean reads() {
    return has(efa_h.EFADV_DEVICE_ATTR_CAPS_RDMA_READ());
  }

  /** Returns whether the adapter does RDMA writes. Before rdma-core 46, libefa does not tell. */
  public boolean writes() {
    return has(CAPS_RDMA_WRITE);
  }

  /** Returns the most bytes of a send. */
  public int maxDatagram() {
    return maxDatagram;
  }

  /** Returns the most bytes of a read or a write, or 0 if the adapter does neither. */
  public long maxTransfer() {
    return Integer.toUnsignedLong(efadv_device_attr.max_rdma_size(limits));
  }

  /** Returns the most requests that a send queue holds. */
  public int maxRequests() {
    return efadv_device_attr.max_sq_wr(limits);
  }

  /** Returns the adapter's network address. */
  public byte[] gid() {
    return gid.toArray(JAVA_BYTE);
  }

  /** Returns where completions are signalled. */
  public EventSource events() {
    return context.events();
  }

  /** Returns whether the device has been reset or removed. */
  public boolean isLost() {
    return context.events().isLost();
  }

  /** Returns a new {@code ibv_ah*}, through which a domain reaches the adapter with a GID. */
  public long createAddressHandle(MemorySegment pd, byte[] peer) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment path = ibv_ah_attr.allocate(arena);
      ibv_ah_attr.port_num(path, PORT);
      ibv_ah_attr.is_global(path, (byte) 1);
      ibv_global_route.dgid(ibv_ah_attr.grh(path)).copyFrom(MemorySegment.ofArray(peer));
      return Downcalls.create("ibv_create_ah", efa_h.ibv_create_ah$address(), pd, path).address();
    } catch (ErrnoException e) {
      throw context.failure(
          "reach the peer from %s (EFA works within one availability zone)".formatted(name()), e);
    }
  }

  /** Destroys an address handle that no request uses. */
  public void destroyAddressHandle(long handle) {
    int result = efa_h.ibv_destroy_ah(MemorySegment.ofAddress(handle));
    context.checkDestroyed("free an address handle", "ibv_destroy_ah", result, "");
  }

  boolean retriesWithoutReceive() {
    return has(efa_h.EFADV_DEVICE_ATTR_CAPS_RNR_RETRY());
  }

  DeviceContext context() {
    return context;
  }

  private boolean has(int capability) {
    return (efadv_device_attr.device_caps(limits) & capability) != 0;
  }
}
