package io.pindown.spi;

import io.pindown.PindownException.Reason;

/**
 * Takes the reports of {@link DriverQueue#poll}, during that call only. Drivers do not implement
 * it. It runs no user code and does not call the driver. Report work once the device is done with
 * its buffers.
 */
public interface CompletionSink {
  /** Stands for the connection of a shared receive where none is known. */
  int NO_CONNECTION = -1;

  /** Reports that this work, which is not a receive, succeeded. Reports may come in any order. */
  void succeeded(long id);

  /**
   * Reports that this work succeeded, and so did all that was posted before it on the same
   * connection, receives apart. With this, a driver need ask its device for only the last
   * completion of a batch.
   */
  void succeededThrough(long id);

  /**
   * Reports that a receive, shared or not, has ended well.
   *
   * @param connection the number of the connection that took it
   * @param bytes the length of the message; 0 if a write with immediate data ended the receive
   */
  void received(long id, int connection, long bytes, boolean hasImmediate, int immediate);

  /**
   * Reports that the message of the next {@link #received} told the device to invalidate this key
   * of ours.
   */
  void invalidated(long remoteKey);

  /**
   * Reports that work failed, which breaks its connection. Pindown polls until the queue is empty,
   * closes the connection, and fails the rest of its work. So work that was merely flushed need not
   * be reported. Report first what succeeded before the failure.
   *
   * @param connection the number of its connection, or {@link #NO_CONNECTION}
   * @param reason {@code ACCESS_DENIED} for a refused key, {@code TOO_LARGE} for a message above
   *     its receive, {@code CONNECTION_LOST} for a peer that is gone, else {@code DEVICE_ERROR}
   * @param why the cause and the remedy, as it would follow "A read of 4 KiB on mlx5_0 failed: ",
   *     with no last full stop. Pindown adds the operation, the peer, and for a refused key, the
   *     key.
   */
  void failed(long id, int connection, Reason reason, String why);

  /**
   * Reports that a connection broke with no work to blame, as when the peer's socket closes or the
   * device is lost. The reason and the text are as in {@link #failed}.
   */
  void broken(int connection, Reason reason, String why);

  /**
   * Reports the peer's {@link DriverConnection#goodbye}, after its last message. Pindown then ends
   * the connection, with this as the cause even if the same poll reported {@code CONNECTION_LOST}.
   */
  void peerClosed(int connection, boolean dropped);
}
