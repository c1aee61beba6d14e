package io.pindown.ffi.internal.verbs.device;

/**
 * What rdma-core's source says of the provider behind a device, and libibverbs does not. A provider
 * is known by the device's kernel driver.
 */
public enum Provider {
  /** ConnectX-4 and later. */
  MLX5(true, true, true),
  /** InfiniHost, and ConnectX-3 and earlier. */
  MTHCA_OR_MLX4(true, true, false),
  /** Soft-RoCE, where a post is a system call. */
  SOFT_ROCE(false, true, false),
  /** irdma, bnxt_re, qedr and ocrdma. A post to bnxt_re may sleep, to pace its doorbells. */
  OTHER_WITHOUT_COPY(false, false, false),
  /** hns, and any provider of which nothing is known. */
  OTHER(false, false, true);

  private final boolean postsNeverBlock;
  private final boolean pollsNeverBlock;
  private final boolean mayCopyReceives;

  Provider(boolean postsNeverBlock, boolean pollsNeverBlock, boolean mayCopyReceives) {
    this.postsNeverBlock = postsNeverBlock;
    this.pollsNeverBlock = pollsNeverBlock;
    this.mayCopyReceives = mayCopyReceives;
  }

  static Provider of(ListedDevice device, DeviceLimits limits) {
    if (limits.softRoce()) {
      return SOFT_ROCE;
    }
    return switch (device.kernelDriver().orElse("")) {
      case "mlx5_core", "mlx5_core.sf" -> MLX5;
      case "ib_mthca", "mlx4_core" -> MTHCA_OR_MLX4;
      case "i40e", "ice", "idpf", "bnxt_en", "qede", "be2net" -> OTHER_WITHOUT_COPY;
      default -> OTHER;
    };
  }

  boolean postsNeverBlock() {
    return postsNeverBlock;
  }

  boolean pollsNeverBlock() {
    return pollsNeverBlock;
  }

  /** Returns whether its poll may copy a short message by CPU to the address of the receive. */
  boolean mayCopyReceives() {
    return mayCopyReceives;
  }
}
