package io.pindown.core.internal.queue;

import io.pindown.Disconnect.Cause;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.ErrnoException;
import org.jspecify.annotations.Nullable;

/**
 * Why work failed or a connection ended.
 *
 * @param why the cause and the remedy, with no last full stop
 * @param thrown what was thrown, if anything was
 */
record Failure(Cause cause, Reason reason, String why, @Nullable Throwable thrown) {
  static final Failure CLOSED = new Failure(Cause.CLOSED, Reason.CLOSED, "it was closed", null);
  static final Failure ABORTED =
      ending(
          Cause.FAILED,
          "it was aborted, as happens when memory is freed under a transfer or the device is lost");
  static final Failure DEVICE_LOST =
      of(Reason.DEVICE_ERROR, "the device was reset or removed. Close it, and open it again");
  static final Failure PEER_CLOSED = ending(Cause.PEER_CLOSED, "the peer closed it");
  static final Failure PEER_ABORTED =
      ending(Cause.PEER_ABORTED, "the peer closed it before all that it had posted was done");
  static final Failure PEER_BROKE = ending(Cause.PEER_LOST, "the peer's end broke");
  static final Failure MESSAGES_LOST =
      ending(Cause.PEER_LOST, "the peer closed it, and its last messages did not arrive");
  static final Failure PEER_VANISHED =
      ending(
          Cause.PEER_LOST,
          "the peer went away without closing it. It has crashed or been killed, or cannot be reached");

  private static Failure ending(Cause cause, String why) {
    return new Failure(cause, Reason.CONNECTION_LOST, why, null);
  }

  /** Describes what a driver reported. */
  static Failure of(Reason reason, String why) {
    return new Failure(causeOf(reason), reason, why, null);
  }

  /** Describes what a driver threw. */
  static Failure of(RuntimeException thrown) {
    Reason reason = thrown instanceof PindownException known ? known.reason() : Reason.DEVICE_ERROR;
    String why =
        thrown instanceof PindownException || thrown instanceof ErrnoException
            ? String.valueOf(thrown.getMessage())
            : "the driver threw " + thrown;
    return new Failure(causeOf(reason), reason, why.replaceFirst("\\.$", ""), thrown);
  }

  static Failure ofError(Error error) {
    String why = "its queue was in the middle of a change when this was thrown: ";
    return new Failure(Cause.FAILED, Reason.DEVICE_ERROR, why.concat(error.toString()), error);
  }

  private static Cause causeOf(Reason reason) {
    return reason == Reason.CONNECTION_LOST ? Cause.PEER_LOST : Cause.FAILED;
  }

  PindownException toException(Reason as, String message) {
    return thrown == null
        ? new PindownException(as, message)
        : new PindownException(as, message, thrown);
  }
}
