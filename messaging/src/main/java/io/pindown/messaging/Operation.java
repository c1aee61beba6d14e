package io.pindown.messaging;

import io.pindown.Connection;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import java.util.Objects;

/** One item of a batch; see {@link Session#transfer}. Immutable. */
public final class Operation {
  enum Kind {
    READ,
    WRITE,
    ATOMIC
  }

  /** Posts it. An atomic operation stores the word's old value in {@code previous}. */
  interface Post {
    boolean on(Connection connection, Region previous, long token);
  }

  final Kind kind;
  final Post post;

  private Operation(Kind kind, Post post) {
    this.kind = kind;
    this.post = post;
  }

  /** Reads all of {@code source} into the start of {@code target}. */
  public static Operation read(RemoteRegion source, Region target) {
    requireFit(source.length(), target.length());
    return new Operation(
        Kind.READ, (to, _, token) -> to.read(source, 0, target, 0, source.length(), token));
  }

  /** Writes all of {@code source} to the start of {@code target}. */
  public static Operation write(Region source, RemoteRegion target) {
    long length = source.length();
    requireFit(length, target.length());
    return new Operation(
        Kind.WRITE, (to, _, token) -> to.write(source, 0, target, 0, length, token));
  }

  /** Adds to the peer's aligned 8-byte word. */
  public static Operation fetchAndAdd(RemoteRegion word, long addend) {
    Objects.requireNonNull(word, "word");
    return new Operation(
        Kind.ATOMIC, (to, previous, token) -> to.fetchAndAdd(word, 0, addend, previous, 0, token));
  }

  /** Sets the peer's aligned 8-byte word to {@code value} if it equals {@code expected}. */
  public static Operation compareAndSwap(RemoteRegion word, long expected, long value) {
    Objects.requireNonNull(word, "word");
    return new Operation(
        Kind.ATOMIC,
        (to, previous, token) -> to.compareAndSwap(word, 0, expected, value, previous, 0, token));
  }

  private static void requireFit(long source, long target) {
    if (source > target) {
      throw new PindownException(
          Reason.OUT_OF_BOUNDS,
          "A source of %d bytes does not fit a target of %d.".formatted(source, target));
    }
  }
}
