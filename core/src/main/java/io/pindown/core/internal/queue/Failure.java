package io.pindown.core.internal.queue;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.ErrnoException;
import org.jspecify.annotations.Nullable;

/**
 * Why work failed or a connection broke.
 *
 * @param why the cause and the remedy, with no last full stop
 * @param thrown what the driver threw, if it did
 */
record Failure(Reason reason, String why, @Nullable Throwable thrown) {
  /** Made beforehand, since it is needed when the heap is full. */
  private static final Failure UNEXPLAINED =
      new Failure(
          Reason.DEVICE_ERROR, "the driver failed, and there was no memory to say why", null);

  /** Describes what a driver threw. It never throws itself. */
  static Failure of(Throwable thrown) {
    try {
      if (thrown instanceof PindownException known) {
        return new Failure(known.reason(), withoutStop(known.getMessage()), thrown);
      }
      String why =
          thrown instanceof ErrnoException ? thrown.getMessage() : "the driver threw " + thrown;
      return new Failure(Reason.DEVICE_ERROR, withoutStop(why), thrown);
    } catch (Throwable _) {
      return UNEXPLAINED;
    }
  }

  static String withoutStop(@Nullable String sentence) {
    String text = String.valueOf(sentence);
    return text.endsWith(".") ? text.substring(0, text.length() - 1) : text;
  }

  PindownException toException(String message) {
    return thrown == null
        ? new PindownException(reason, message)
        : new PindownException(reason, message, thrown);
  }
}
