package io.pindown.messaging;

import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.UUID;

/**
 * The greeting that names a session: {@code PDMS}, a version byte and a random token of 16 bytes. A
 * server welcomes a client with it, and the client shows it to get a connection for batches.
 */
final class Greeting {
  private static final int TAG = 0x50444d53;
  private static final byte VERSION = 1;
  private static final int BYTES = 21;

  private Greeting() {}

  static byte[] of(UUID token) {
    ByteBuffer out = ByteBuffer.allocate(BYTES).putInt(TAG).put(VERSION);
    out.putLong(token.getMostSignificantBits()).putLong(token.getLeastSignificantBits());
    return out.array();
  }

  static Optional<UUID> token(byte[] greeting) {
    ByteBuffer in = ByteBuffer.wrap(greeting);
    return greeting.length == BYTES && in.getInt() == TAG && in.get() == VERSION
        ? Optional.of(new UUID(in.getLong(), in.getLong()))
        : Optional.empty();
  }
}
