package io.pindown.ffi.internal.verbs.device;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.ffi.internal.generated.verbs.ibv_context;
import io.pindown.ffi.internal.generated.verbs.ibv_device_attr;
import io.pindown.ffi.internal.generated.verbs.ibv_device_attr_ex;
import io.pindown.ffi.internal.generated.verbs.ibv_odp_caps;
import io.pindown.ffi.internal.generated.verbs.verbs_context;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.verbs.call.Verbs;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * What {@code ibv_query_device_ex} reports, as far as we need it.
 *
 * @param maxWorkRequests the depth of the deepest send or receive queue
 * @param maxBuffers the most scatter-gather entries of a work request, whatever its operation
 * @param maxCompletions the size of the largest completion queue
 * @param maxSharedReceives the depth of the deepest shared receive queue; 0 if there are none
 * @param maxSharedBuffers the most scatter-gather entries of a shared receive
 * @param readsAsInitiator how many reads and atomic operations a queue pair can have under way
 * @param readsAsResponder how many of its peer's it can serve at once
 * @param pagingOperations the {@code IBV_ODP_SUPPORT_*} bits of the operations that a reliable
 *     connection can do on a region with on-demand paging; 0 if there is no such paging
 */
public record DeviceLimits(
    long maxRegionLength,
    long pageSizeMask,
    int maxRegions,
    int maxWorkRequests,
    int maxBuffers,
    int maxCompletions,
    int maxSharedReceives,
    int maxSharedBuffers,
    int readsAsInitiator,
    int readsAsResponder,
    boolean atomics,
    int pagingOperations,
    boolean softRoce,
    boolean softIwarp,
    int ports) {
  private static final int SOFT_ROCE_VENDOR = 0xffffff;
  private static final int SOFT_IWARP_VENDOR = 0x626d74;
  private static final long ABI_IS_EXTENDED = -1;

  static DeviceLimits query(MemorySegment context) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment extended = ibv_device_attr_ex.allocate(arena);
      MemorySegment basic = ibv_device_attr_ex.orig_attr(extended);
      if (!queryExtended(context, extended)) {
        extended.fill((byte) 0);
        Verbs.check("ibv_query_device", verbs_h.ibv_query_device(context, basic));
      }
      int buffers = ibv_device_attr.max_sge(basic);
      int readBuffers = ibv_device_attr.max_sge_rd(basic);
      return new DeviceLimits(
          orUnlimited(ibv_device_attr.max_mr_size(basic)),
          ibv_device_attr.page_size_cap(basic),
          ibv_device_attr.max_mr(basic),
          ibv_device_attr.max_qp_wr(basic),
          Math.max(1, readBuffers > 0 ? Math.min(buffers, readBuffers) : buffers),
          ibv_device_attr.max_cqe(basic),
          ibv_device_attr.max_srq(basic) > 0 ? ibv_device_attr.max_srq_wr(basic) : 0,
          Math.max(1, ibv_device_attr.max_srq_sge(basic)),
          ibv_device_attr.max_qp_init_rd_atom(basic),
          ibv_device_attr.max_qp_rd_atom(basic),
          ibv_device_attr.atomic_cap(basic) != verbs_h.IBV_ATOMIC_NONE(),
          pagingOperations(ibv_device_attr_ex.odp_caps(extended)),
          ibv_device_attr.vendor_id(basic) == SOFT_ROCE_VENDOR,
          ibv_device_attr.vendor_id(basic) == SOFT_IWARP_VENDOR,
          Byte.toUnsignedInt(ibv_device_attr.phys_port_cnt(basic)));
    }
  }

  /** Turns 2^64 - 1, which means no limit, and 0, which means unknown, into the largest long. */
  public static long orUnlimited(long limit) {
    return limit <= 0 ? Long.MAX_VALUE : limit;
  }

  /**
   * Returns the offset of {@code ibv_context.abi_compat}. It follows a mutex, whose size differs by
   * architecture, so it is the one field that we read for which the generated offset will not do.
   */
  public static long abiCompatOffset(String arch) {
    return ibv_context.mutex$offset() + (arch.equals("aarch64") ? 48 : 40);
  }

  private static int pagingOperations(MemorySegment caps) {
    return (ibv_odp_caps.general_caps(caps) & verbs_h.IBV_ODP_SUPPORT()) == 0
        ? 0
        : ibv_odp_caps.per_transport_caps.rc_odp_caps(ibv_odp_caps.per_transport_caps(caps));
  }

  /** The function is inline in C: it calls through a table that lies just before the context. */
  private static boolean queryExtended(MemorySegment context, MemorySegment attributes) {
    long marker = abiCompatOffset(System.getProperty("os.arch"));
    long contextSize = marker + Long.BYTES;
    if (context.reinterpret(contextSize).get(JAVA_LONG, marker) != ABI_IS_EXTENDED) {
      return false;
    }
    long before = verbs_context.context$offset();
    MemorySegment table = MemorySegment.ofAddress(context.address() - before).reinterpret(before);
    long size = table.get(JAVA_LONG, verbs_context.sz$offset());
    if (size < before - verbs_context.query_device_ex$offset() + contextSize) {
      return false;
    }
    MemorySegment query = verbs_context.query_device_ex(table);
    return query.address() != 0
        && verbs_context.query_device_ex.invoke(
                query, context, MemorySegment.NULL, attributes, attributes.byteSize())
            == 0;
  }
}
