package io.pindown.driver.libfabric.internal;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.Work.Opcode;
import java.lang.foreign.ValueLayout;

/**
 * The protocol between two connections. Numbers are little-endian, and counts wrap around.
 *
 * <p>A <em>message</em> is a header and any number of <em>frames</em>. A frame is a request, or the
 * result of a read or an atomic operation. Up to {@link #MAX_INLINE} bytes of data follow their
 * frame in the message. Longer data travels in <em>pieces</em>: the last frame of a message
 * announces one, and libfabric's next message is that piece, straight from and to the users'
 * memory.
 *
 * <p>Requests are served in order. One that must wait, for a receive or behind a long read, waits
 * in the target's {@link Backlog}, so that results and acknowledgements still flow. A piece cannot
 * wait there. So a request's piece is sent only when all earlier reads are done, and the peer has
 * {@link #CREDITS} for all requests so far.
 */
final class Wire {
  static final ValueLayout.OfInt INT = ValueLayout.JAVA_INT_UNALIGNED.withOrder(LITTLE_ENDIAN);
  static final ValueLayout.OfLong LONG = ValueLayout.JAVA_LONG_UNALIGNED.withOrder(LITTLE_ENDIAN);

  static final int MAX_MESSAGE = 32 << 10;
  static final int MAX_INLINE = 8 << 10;
  static final int MAX_PIECE = 1 << 20;

  /** The most requests that are sent and not acknowledged. */
  static final int MAX_REQUESTS = 256;

  /** Header: how many of the reader's requests have succeeded, ever. */
  static final int SERVED = 0;

  /** Header: how many of the reader's requests that end a receive are sure to find one, ever. */
  static final int CREDITS = 4;

  /** Header: {@link #PING} and {@link #GOODBYE}. */
  static final int FLAGS = 8;

  /** Header: 0, or the {@link Refusal#code()} for the first request that has not succeeded. */
  static final int REFUSAL = 12;

  static final int HEADER_BYTES = 16;

  /** Asks for any message in return. */
  static final int PING = 1;

  /** The sender has closed its end, which a datagram endpoint's peer would not notice. */
  static final int GOODBYE = 2;

  /** Frame: one of the kinds below, perhaps with {@link #HAS_IMMEDIATE}. */
  static final int KIND = 0;

  static final int IMMEDIATE = 4;
  static final int LENGTH = 8;
  static final int ADDRESS = 16;
  static final int KEY = 24;
  static final int FRAME_BYTES = 32;

  /** The data of an atomic request: its operand, then the value that it expects. */
  static final int OPERAND = FRAME_BYTES;

  static final int EXPECTED = OPERAND + Long.BYTES;

  static final int READ = 1;
  static final int WRITE = 2;
  static final int SEND = 3;
  static final int FETCH_AND_ADD = 4;
  static final int COMPARE_AND_SWAP = 5;
  static final int PROBE = 6;
  static final int RESULT = 7;
  static final int REQUEST_PIECE = 8;
  static final int RESULT_PIECE = 9;
  static final int HAS_IMMEDIATE = 0x100;

  private Wire() {}

  static int kind(Opcode opcode) {
    return switch (opcode) {
      case READ -> READ;
      case WRITE -> WRITE;
      case SEND -> SEND;
      case FETCH_AND_ADD -> FETCH_AND_ADD;
      case COMPARE_AND_SWAP -> COMPARE_AND_SWAP;
      case PROBE -> PROBE;
      case RECEIVE -> 0;
    };
  }

  /** Returns how many bytes follow a frame in its message. */
  static int inlineBytes(int kind, long length) {
    return switch (kind) {
      case WRITE, SEND, RESULT -> length <= MAX_INLINE ? (int) length : 0;
      case FETCH_AND_ADD, COMPARE_AND_SWAP -> 2 * Long.BYTES;
      default -> 0;
    };
  }

  /** Returns whether a request's data follows in pieces. */
  static boolean hasPieces(int kind, long length) {
    return (kind == WRITE || kind == SEND) && length > MAX_INLINE;
  }

  /** Throws, which ends the connection, if the peer has not kept to the protocol. */
  static void require(boolean holds, String otherwise) {
    if (!holds) {
      throw new PindownException(
          Reason.DEVICE_ERROR, "the peer broke the protocol: it sent " + otherwise);
    }
  }
}
