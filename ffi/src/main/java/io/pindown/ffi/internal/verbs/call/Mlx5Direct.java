package io.pindown.ffi.internal.verbs.call;

import io.pindown.ffi.internal.generated.verbs.ibv_pd;
import io.pindown.ffi.internal.generated.verbs.ibv_qp;
import io.pindown.ffi.internal.generated.verbs.ibv_qp_init_attr_ex;
import io.pindown.ffi.internal.generated.verbs.mlx5dv_qp_init_attr;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.os.Downcalls;
import io.pindown.ffi.internal.os.Libc;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/**
 * Creates mlx5 queue pairs without "scatter to CQE". With that feature, which {@code ibv_create_qp}
 * turns on, a short message travels in its completion, and {@code ibv_poll_cq} copies it by CPU to
 * the receive's address, with no key check. That crashes the process if the address is an IOVA, an
 * offset in a dma-buf or a GPU's pointer, or if the memory has been freed.
 */
public final class Mlx5Direct {
  private final MemorySegment createQp;

  private Mlx5Direct(MemorySegment createQp) {
    this.createQp = createQp;
  }

  /** Finds the function in the provider, which libibverbs has loaded if it has an mlx5 device. */
  public static Optional<Mlx5Direct> find() {
    return Libc.findLoaded("libmlx5.so.1", "mlx5dv_create_qp").map(Mlx5Direct::new);
  }

  /** Does what {@link Verbs#createQp} does, given an {@code ibv_qp_init_attr_ex}. */
  public MemorySegment createQp(MemorySegment pd, MemorySegment attributes) {
    ibv_qp_init_attr_ex.comp_mask(attributes, verbs_h.IBV_QP_INIT_ATTR_PD());
    ibv_qp_init_attr_ex.pd(attributes, pd);
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment direct = mlx5dv_qp_init_attr.allocate(arena);
      mlx5dv_qp_init_attr.comp_mask(direct, verbs_h.MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS());
      mlx5dv_qp_init_attr.create_flags(direct, verbs_h.MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE());
      return Downcalls.create("mlx5dv_create_qp", createQp, ibv_pd.context(pd), attributes, direct)
          .reinterpret(ibv_qp.sizeof());
    }
  }
}
