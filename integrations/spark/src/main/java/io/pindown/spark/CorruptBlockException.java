package io.pindown.spark;

import java.io.IOException;

/**
 * Says that a block is damaged in the owner's file. Spark's client would deliver it as it is, so
 * the fetch must fail instead of falling back, and Spark then runs the map task again.
 */
final class CorruptBlockException extends IOException {
  private static final long serialVersionUID = 1L;

  CorruptBlockException(String message) {
    super(message);
  }
}
