package io.pindown.ffi.internal.verbs.queue;

import io.pindown.PindownException;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.verbs.call.DataPathCalls;
import io.pindown.ffi.internal.verbs.device.DeviceContext;
import io.pindown.ffi.internal.verbs.queue.SetUp.Partner;
import io.pindown.spi.CompletionSink;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Finds out why one connection broke, and reports that once. Completions, the device's events and
 * rdma_cm each tell a part, and the first cause counts.
 */
final class Breakage {
  private final VerbsQueue queue;
  private final VerbsConnection connection;
  private final DeviceContext device;

  /** The first cause with no work to blame. */
  private volatile @Nullable Failure cause;

  private boolean reported;

  Breakage(VerbsQueue queue, VerbsConnection connection) {
    this.queue = queue;
    this.connection = connection;
    device = queue.domain().device();
  }

  @Nullable Failure cause() {
    return cause;
  }

  /** Has the next poll report the connection as broken. Any thread may call it. */
  void breakOff(Failure why) {
    if (cause == null) {
      cause = why;
      queue.reportLater(connection);
    }
  }

  /** Takes rdma_cm's news that the connection has ended, on any thread. */
  void disconnected() {
    var _ = device.events().readAsyncEvents();
    breakOff(device.isIwarp() ? Failure.IWARP_ENDED : Failure.DISCONNECTED);
  }

  void callFailed(String call, int result) {
    breakOff(
        device.isLostAfter(result)
            ? Failure.DEVICE_LOST
            : Failure.lost(DataPathCalls.describeFailure(call, result)));
  }

  /** Notes a flushed request. It is reported only if no other completion says why. */
  void flushed(long requestId) {
    if (cause == null && !reported) {
      // An event that says why may be waiting.
      var _ = device.events().readAsyncEvents();
      breakOff(
          device.isIwarp()
              ? localCause().orElse(Failure.IWARP_ENDED)
              : explain(requestId, verbs_h.IBV_WC_WR_FLUSH_ERR()));
    }
  }

  /** Reports a completion with an error, other than a flush. */
  void reportFailed(long requestId, long workId, int status, CompletionSink sink) {
    Failure failure = explain(requestId, status);
    reported = true;
    sink.failed(workId, connection.place.number(), failure.reason(), withPeer(failure));
  }

  /** Reports what {@link #breakOff} was given, unless the sink knows of a failure already. */
  void report(CompletionSink sink) {
    Failure why = cause;
    if (why == null || connection.isClosed() || reported) {
      return;
    }
    reported = true;
    int number = connection.place.number();
    if (why.equals(Failure.WIDE_KEY)) {
      sink.failed(connection.lastSend, number, why.reason(), withPeer(why));
    } else if (isClosedByForeignPeer(why)) {
      sink.peerClosed(number, false);
    } else {
      sink.broken(number, why.reason(), withPeer(why));
    }
  }

  /** On iWARP a close looks like a refusal, so there must be nothing that it could have refused. */
  private boolean isClosedByForeignPeer(Failure why) {
    Partner partner = connection.setUp.partner();
    if (partner == null || !partner.foreign()) {
      return false;
    }
    return connection.iwarp == null
        ? why.equals(Failure.DISCONNECTED)
        : why.equals(Failure.IWARP_ENDED) && !connection.iwarp.isUnanswered();
  }

  private String withPeer(Failure failure) {
    Partner partner = connection.setUp.partner();
    return partner == null || partner.foreign()
        ? failure.why()
        : failure.why() + ". The peer is " + partner.inWords();
  }

  private Failure explain(long requestId, int status) {
    return Failure.ofStatus(
        status, RequestId.kind(requestId), device.limits().softRoce(), this::localCause);
  }

  private Optional<Failure> localCause() {
    Optional<String> problem;
    try {
      problem = connection.pair.routeProblem();
    } catch (PindownException _) {
      problem = Optional.empty();
    }
    return device.events().isLost()
        ? Optional.of(Failure.DEVICE_LOST)
        : problem.map(why -> Failure.lost(why + ". Connect again once the port is active"));
  }
}
