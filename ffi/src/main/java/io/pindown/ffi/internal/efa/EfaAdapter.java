package io.pindown.ffi.internal.efa;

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
import io.pindown.ffi.internal.verbs.device.Gid;
import io.pindown.spi.DriverDevice;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/**
 * What libefa tells of an open verbs device, and its address handles.
 *
 * @param device the open device
 * @param gid its network address
 * @param capabilities the {@code EFADV_DEVICE_ATTR_CAPS_*} bits
 * @param maxDatagram the most bytes of a send
 * @param maxTransfer the most bytes of a read or a write, or 0 if it does neither
 * @param maxRequests the most requests that a send queue holds
 */
public record EfaAdapter(
    DeviceContext device,
    Gid gid,
    int capabilities,
    int maxDatagram,
    long maxTransfer,
    int maxRequests) {
  static final byte PORT = 1;

  /** {@code EFADV_DEVICE_ATTR_CAPS_RDMA_WRITE}, which came after the headers of the bindings. */
  private static final int CAPS_RDMA_WRITE = 1 << 3;

  /**
   * Asks libefa about a device that a {@code VerbsDriver} has opened. Returns nothing if libibverbs
   * has not loaded a libefa with extended queue pairs.
   */
  public static Optional<EfaAdapter> of(DriverDevice verbs) {
    DeviceContext device = ((VerbsDevice) verbs).context();
    return Libc.findLoaded("libefa.so.1", "efadv_create_qp_ex")
        .map(_ -> device.call("read the limits of " + device.name(), () -> query(device)));
  }

  private static EfaAdapter query(DeviceContext device) {
    MemorySegment limits = efadv_device_attr.allocate(Arena.ofAuto());
    Verbs.check(
        "efadv_query_device",
        efa_h.efadv_query_device(device.handle(), limits, (int) limits.byteSize()));
    MemorySegment gid = ibv_gid.allocate(Arena.ofAuto());
    Verbs.check("ibv_query_gid", verbs_h.ibv_query_gid(device.handle(), PORT, 0, gid));
    return new EfaAdapter(
        device,
        Gid.read(gid.asByteBuffer(), Gid.Type.OTHER),
        efadv_device_attr.device_caps(limits),
        (int) device.port(PORT).maxMessage(),
        Integer.toUnsignedLong(efadv_device_attr.max_rdma_size(limits)),
        efadv_device_attr.max_sq_wr(limits));
  }

  /** Returns whether the adapter does RDMA reads. */
  public boolean reads() {
    return has(efa_h.EFADV_DEVICE_ATTR_CAPS_RDMA_READ());
  }

  /** Returns whether the adapter does RDMA writes. Before rdma-core 46, libefa does not tell. */
  public boolean writes() {
    return has(CAPS_RDMA_WRITE);
  }

  /** Returns a new {@code ibv_ah*}, through which a domain reaches the adapter with a GID. */
  public long createAddressHandle(MemorySegment pd, Gid peer) {
    MemorySegment path = ibv_ah_attr.allocate(Arena.ofAuto());
    ibv_ah_attr.port_num(path, PORT);
    ibv_ah_attr.is_global(path, (byte) 1);
    ibv_global_route.dgid(ibv_ah_attr.grh(path)).copyFrom(MemorySegment.ofArray(peer.bytes()));
    return device.call(
        "reach the peer from %s (EFA works within one availability zone)".formatted(device.name()),
        () -> Downcalls.create("ibv_create_ah", efa_h.ibv_create_ah$address(), pd, path).address());
  }

  /** Destroys an address handle that no request uses. */
  public void destroyAddressHandle(long handle) {
    int result = efa_h.ibv_destroy_ah(MemorySegment.ofAddress(handle));
    device.checkDestroyed("free an address handle", "ibv_destroy_ah", result, "");
  }

  boolean has(int capability) {
    return (capabilities & capability) != 0;
  }
}
