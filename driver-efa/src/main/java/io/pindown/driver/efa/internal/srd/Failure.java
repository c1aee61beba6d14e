package io.pindown.driver.efa.internal.srd;

import io.pindown.PindownException.Reason;

/** Why a connection ends, in the terms of {@code CompletionSink.failed}. */
record Failure(Reason reason, String why) {
  static final int SUCCESS = 0;
  static final int NO_RECEIVE = 10;

  private static final String SECURITY_GROUP =
      "Both instances need a security group that allows all traffic to and from itself";

  /** Explains a status of the adapter. The numbers are those of rdma-core's efa_io_defs.h. */
  static Failure of(int status) {
    return switch (status) {
      case 5 -> new Failure(Reason.ACCESS_DENIED, "the adapter refused the local buffer's key");
      case 7 ->
          new Failure(
              Reason.ACCESS_DENIED,
              "the peer's adapter refused the key. Its region may be closed, or lack the right or the range");
      case 8, 9 -> lost("the peer has closed its end, or its process has ended");
      case 13 -> lost("the peer's adapter has stopped answering");
      case 14 -> lost("the peer has closed its end");
      case 15 -> lost("the peer's adapter has never answered. " + SECURITY_GROUP);
      default -> new Failure(Reason.DEVICE_ERROR, "the adapter gave the status " + status);
    };
  }

  static Failure ofSilence(boolean connected, long millis) {
    return lost(
        connected
            ? "the peer has been silent for %d ms (peerTimeoutMs)".formatted(millis)
            : "the peer has not connected in %d ms (peerTimeoutMs). %s"
                .formatted(millis, SECURITY_GROUP));
  }

  static Failure lost(String why) {
    return new Failure(Reason.CONNECTION_LOST, why);
  }
}
