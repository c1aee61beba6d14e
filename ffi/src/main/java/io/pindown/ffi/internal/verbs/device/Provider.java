package io.pindown.ffi.internal.verbs.device;

/**
 * What rdma-core's source says of the provider behind a device, and libibverbs does not. A provider
 * is known by the device's kernel driver.
 */
public enum Provider {
  /** ConnectX-4 and later. */
  MLX5,
  /** ConnectX-3 and earlier. */
  MLX4,
  /** InfiniHost. */
  MTHCA,
  /** Soft-RoCE, where a post is a system call. */
  SOFT_ROCE,
  /** Soft-iWARP, where a post may be a system call. */
  SOFT_IWARP,
  /** Intel E810 and X722. */
  IRDMA,
  /** Broadcom. A post may sleep, to pace its doorbells. */
  BNXT_RE,
  /** qedr, ocrdma and cxgb4. */
  OTHER_WITHOUT_COPY,
  /** hns, and any provider of which nothing is known. */
  OTHER;

  static Provider of(ListedDevice device, DeviceLimits limits) {
    if (limits.softRoce()) {
      return SOFT_ROCE;
    }
    if (limits.softIwarp()) {
      return SOFT_IWARP;
    }
    return switch (device.kernelDriver().orElse("")) {
      case "mlx5_core", "mlx5_core.sf" -> MLX5;
      case "mlx4_core" -> MLX4;
      case "ib_mthca" -> MTHCA;
      case "i40e", "ice", "idpf" -> IRDMA;
      case "bnxt_en" -> BNXT_RE;
      case "qede", "be2net", "cxgb4" -> OTHER_WITHOUT_COPY;
      default -> OTHER;
    };
  }

  /** Returns whether a failure names the oldest request that no completion has covered. */
  public boolean blamesOldestRequest() {
    return this == IRDMA || this == BNXT_RE;
  }

  /** Returns whether, before rdma-core 50, an empty request has the length of its predecessor. */
  public boolean keepsLengthInChain() {
    return this == BNXT_RE;
  }

  /** Returns whether the adapter fails a write of no bytes, as UCX has seen it do. */
  public boolean failsEmptyWrites() {
    return this == MTHCA;
  }

  /** Returns whether the kernel driver passes a queue pair's retry timer on to the adapter. */
  public boolean takesRetryTimer() {
    return this != IRDMA;
  }

  boolean postsNeverBlock() {
    return this == MLX5 || this == MLX4 || this == MTHCA;
  }

  boolean pollsNeverBlock() {
    return postsNeverBlock() || this == SOFT_ROCE;
  }

  /** Returns whether its poll may copy a short message by CPU to the address of the receive. */
  boolean mayCopyReceives() {
    return this == MLX5 || this == OTHER;
  }
}
