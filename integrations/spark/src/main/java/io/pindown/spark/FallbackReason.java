package io.pindown.spark;

/** Why blocks did not go by RDMA. Each reason has a counter, and is logged once. */
enum FallbackReason {
  /** This executor has no usable device, or could not open its control port. */
  NO_DEVICE("noDevice"),
  /** RDMA would bypass Spark's network encryption. */
  ENCRYPTION("encryption"),
  /** The blocks are chunks that a shuffle service merged. */
  PUSH_MERGED("pushMerged"),
  /** The owner is gone, cannot be reached, or has no device. */
  PEER_UNAVAILABLE("peerUnavailable"),
  /** The owner cannot find or read the block. */
  BLOCK_UNAVAILABLE("blockUnavailable"),
  /** The owner or the reader could not get a buffer. */
  NO_MEMORY("noMemory"),
  /** The owner did not answer in time. */
  TIMEOUT("timeout"),
  /** The bytes that arrived are not those that the owner has. */
  CHECKSUM("checksum"),
  /** A read failed, or something else went wrong on the way. */
  TRANSFER_FAILED("transferFailed");

  /** The name that users see, in metrics and in the log. */
  final String metricName;

  FallbackReason(String metricName) {
    this.metricName = metricName;
  }
}
