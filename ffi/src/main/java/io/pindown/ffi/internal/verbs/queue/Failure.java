package io.pindown.ffi.internal.verbs.queue;

import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Why work failed or a connection broke, in the terms of a {@link io.pindown.spi.CompletionSink}.
 */
record Failure(Reason reason, String why) {
  static final Failure DEVICE_LOST = lost("the device was reset or removed. Close it");

  static final Failure WIDE_KEY =
      new Failure(Reason.ACCESS_DENIED, "the key was refused, because verbs keys have 32 bits");

  static final Failure DISCONNECTED = lost("the peer has disconnected");

  /** The peer's adapter says why in a last message, which verbs does not show us. */
  static final Failure IWARP_ENDED =
      lost(
          "the connection ended, and iWARP does not tell why. Either the peer has closed it or died, or one side refused a key, or a message found no receive or too short a one. With Handshake.RDMA_CM a send does not wait for its receive");

  static Failure lost(String why) {
    return new Failure(Reason.CONNECTION_LOST, why);
  }

  /** Returns whether a status says only that the connection has ended, as most do on iWARP. */
  static boolean blamesNoRequest(int status, boolean iwarp) {
    return status == verbs_h.IBV_WC_WR_FLUSH_ERR()
        || (iwarp
            && status != verbs_h.IBV_WC_SUCCESS()
            && status != verbs_h.IBV_WC_LOC_LEN_ERR()
            && status != verbs_h.IBV_WC_LOC_PROT_ERR());
  }

  /** Explains the {@code ibv_event_type} that has put a queue pair in error, if it is one. */
  static Optional<Failure> ofEvent(int type) {
    if (type == verbs_h.IBV_EVENT_DEVICE_FATAL()) {
      return Optional.of(DEVICE_LOST);
    }
    if (type == verbs_h.IBV_EVENT_QP_ACCESS_ERR()) {
      return Optional.of(lost("our device refused a key or an address that the peer used"));
    }
    if (type == verbs_h.IBV_EVENT_QP_REQ_ERR()) {
      return Optional.of(lost("our device refused an invalid request from the peer"));
    }
    return type == verbs_h.IBV_EVENT_QP_FATAL()
        ? Optional.of(lost("the device reported a fatal error of this queue pair"))
        : Optional.empty();
  }

  /**
   * Explains an {@code ibv_wc_status}.
   *
   * @param kind the request's {@link RequestId#kind}
   * @param softRoce whether the status comes from Soft-RoCE
   * @param localCause looks for a cause on our side, which is named before the peer is blamed
   */
  static Failure ofStatus(
      int status, long kind, boolean softRoce, Supplier<Optional<Failure>> localCause) {
    String code = " (" + verbs_h.ibv_wc_status_str(status).getString(0) + ")";
    if (isTooLong(status, kind, softRoce)) {
      return new Failure(
          Reason.TOO_LARGE,
          "the message is longer than its receive" + code + ". Post longer receives");
    }
    if (status == verbs_h.IBV_WC_LOC_PROT_ERR() || status == verbs_h.IBV_WC_LOC_ACCESS_ERR()) {
      return new Failure(Reason.ACCESS_DENIED, "the device refused a local key" + code);
    }
    return ofRefusal(status, kind, code).or(localCause).orElseGet(() -> ofLoss(status, code));
  }

  /** Soft-RoCE reports a receive that is too short as a malformed one, which ours never are. */
  private static boolean isTooLong(int status, long kind, boolean softRoce) {
    if (RequestId.isReceive(kind)) {
      return status == verbs_h.IBV_WC_LOC_LEN_ERR()
          || (softRoce && status == verbs_h.IBV_WC_LOC_QP_OP_ERR());
    }
    return kind == RequestId.SEND
        && (status == verbs_h.IBV_WC_LOC_LEN_ERR()
            || status == verbs_h.IBV_WC_REM_INV_REQ_ERR()
            || (softRoce && status == verbs_h.IBV_WC_REM_OP_ERR()));
  }

  /** Explains an answer by which the peer's device refuses access to its memory. */
  private static Optional<Failure> ofRefusal(int status, long kind, String code) {
    boolean byKey = status == verbs_h.IBV_WC_REM_ACCESS_ERR();
    if (kind == RequestId.SEND || !(byKey || status == verbs_h.IBV_WC_REM_INV_REQ_ERR())) {
      return Optional.empty();
    }
    if (RequestId.isReceive(kind)) {
      return Optional.of(
          new Failure(
              Reason.ACCESS_DENIED,
              "our device refused the peer's message"
                  + code
                  + ", as it does a send with invalidate for a key of this kind. Have the peer send without invalidating"));
    }
    if (kind == RequestId.PROBE) {
      return Optional.of(
          lost(
              "the peer's queue pair refused our heartbeat, which is a write of no bytes"
                  + code
                  + ". Give that queue pair IBV_ACCESS_REMOTE_WRITE, or turn heartbeats off with heartbeatMs=0 or EndpointOptions.withHeartbeat"));
    }
    return Optional.of(
        new Failure(
            Reason.ACCESS_DENIED,
            byKey
                ? "the peer refused the key"
                    + code
                    + ". Its region must be open, in the domain of the peer's endpoint, and grant this right to these bytes"
                : "the peer's queue pair refused the operation"
                    + code
                    + ". Its qp_access_flags must allow it, and an atomic operation needs a word aligned to 8"));
  }

  private static Failure ofLoss(int status, String code) {
    if (status == verbs_h.IBV_WC_RETRY_EXC_ERR()) {
      return lost(
          "the peer does not answer"
              + code
              + ". It has died, closed its endpoint, not connected yet, or cannot be reached by this port, GID and partition. If only long transfers fail, lower the mtu option");
    }
    if (status == verbs_h.IBV_WC_WR_FLUSH_ERR()
        || status == verbs_h.IBV_WC_REM_OP_ERR()
        || status == verbs_h.IBV_WC_REM_ACCESS_ERR()) {
      return lost("the connection broke" + code + ". The peer may know why");
    }
    return new Failure(Reason.DEVICE_ERROR, "the device reported status " + status + code);
  }
}
