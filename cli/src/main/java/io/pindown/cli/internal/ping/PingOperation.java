package io.pindown.cli.internal.ping;

/** What {@code ping} checks and measures. */
enum PingOperation {
  /** Reads the server's buffer. */
  READ,
  /** Writes the server's buffer, until the server's device has acknowledged it. */
  WRITE,
  /** Sends a message, until the server's process has sent it back. */
  SEND
}
