package io.pindown.core.internal.queue;

import io.pindown.Connection;

/** Lets a test reach the wrap-around of sequence numbers without four billion operations. */
public final class Sequences {
  private Sequences() {}

  public static void startAt(Connection connection, int sequence) {
    ((QueueConnection) connection).sends.nextPiece = sequence;
  }
}
