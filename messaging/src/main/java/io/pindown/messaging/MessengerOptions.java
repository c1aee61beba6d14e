package io.pindown.messaging;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.time.Duration;

/** The limits of a {@link Messenger}. Immutable: each {@code with} method returns a copy. */
public final class MessengerOptions {
  private static final MessengerOptions DEFAULTS =
      new MessengerOptions(16 << 20, 256L << 20, 1024, 4096, Duration.ofSeconds(10));

  static final int STALLS_PER_TIMEOUT = 10;

  private final int maxMessageBytes;
  private final long maxBytes;
  private final int maxSessions;
  private final int maxLeases;
  private final Duration peerTimeout;

  /** How long a peer may move nothing before it counts as stalled. */
  final Duration stallTime;

  private MessengerOptions(
      int maxMessageBytes, long maxBytes, int maxSessions, int maxLeases, Duration peerTimeout) {
    this.maxMessageBytes = (int) within("maxMessageBytes", maxMessageBytes, 1 << 30);
    this.maxBytes = within("maxBytes", maxBytes, 1L << 40);
    this.maxSessions = (int) within("maxSessions", maxSessions, 1 << 20);
    this.maxLeases = (int) within("maxLeases", maxLeases, 1 << 24);
    this.peerTimeout = peerTimeout;
    stallTime = peerTimeout.dividedBy(STALLS_PER_TIMEOUT);
  }

  /** Returns the default options. */
  public static MessengerOptions defaults() {
    return DEFAULTS;
  }

  /** Returns the longest message, request or reply, in either direction; 16 MiB by default. */
  public int maxMessageBytes() {
    return maxMessageBytes;
  }

  /** Sets {@link #maxMessageBytes()}, to at most 1 GiB. */
  public MessengerOptions withMaxMessageBytes(int maxMessageBytes) {
    return new MessengerOptions(maxMessageBytes, maxBytes, maxSessions, maxLeases, peerTimeout);
  }

  /**
   * Returns the bytes of large requests at which no more are read, and of large replies at which no
   * more handlers start, for all peers together; 256 MiB each by default. A peer whose last reply
   * was small waits only at twice that.
   */
  public long maxBytes() {
    return maxBytes;
  }

  /** Sets {@link #maxBytes()}. */
  public MessengerOptions withMaxBytes(long maxBytes) {
    return new MessengerOptions(maxMessageBytes, maxBytes, maxSessions, maxLeases, peerTimeout);
  }

  /** Returns the number of sessions at which clients are turned away; 1,024 by default. */
  public int maxSessions() {
    return maxSessions;
  }

  /** Sets {@link #maxSessions()}. */
  public MessengerOptions withMaxSessions(int maxSessions) {
    return new MessengerOptions(maxMessageBytes, maxBytes, maxSessions, maxLeases, peerTimeout);
  }

  /** Returns the most leases that one peer may hold; 4,096 by default. */
  public int maxLeases() {
    return maxLeases;
  }

  /** Sets {@link #maxLeases()}. */
  public MessengerOptions withMaxLeases(int maxLeases) {
    return new MessengerOptions(maxMessageBytes, maxBytes, maxSessions, maxLeases, peerTimeout);
  }

  /**
   * Returns how long a peer may take to connect, to move one large message, or to finish when a
   * session closes; 10 seconds by default. A slower peer loses its session. One that holds up
   * others at {@link #maxBytes()} may lose it after a tenth of this.
   */
  public Duration peerTimeout() {
    return peerTimeout;
  }

  /** Sets {@link #peerTimeout()}. */
  public MessengerOptions withPeerTimeout(Duration peerTimeout) {
    if (!peerTimeout.isPositive()) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT, "peerTimeout must be positive, but is " + peerTimeout + ".");
    }
    return new MessengerOptions(maxMessageBytes, maxBytes, maxSessions, maxLeases, peerTimeout);
  }

  void checkLength(long length) {
    if (length > maxMessageBytes) {
      throw new PindownException(
          Reason.TOO_LARGE,
          "It has %d bytes, and MessengerOptions.maxMessageBytes is %d."
              .formatted(length, maxMessageBytes));
    }
  }

  private static long within(String name, long value, long max) {
    if (value < 1 || value > max) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "%s must be from 1 to %d, but is %d.".formatted(name, max, value));
    }
    return value;
  }

  @Override
  public String toString() {
    return "MessengerOptions[maxMessageBytes=%d, maxBytes=%d, maxSessions=%d, maxLeases=%d, peerTimeout=%s]"
        .formatted(maxMessageBytes, maxBytes, maxSessions, maxLeases, peerTimeout);
  }
}
