package io.pindown.messaging;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.RemoteRegion;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * One send between two messengers: a type byte, a flag byte, the call's number in 8 bytes, and a
 * payload.
 *
 * @param lent whether the payload is a {@link RemoteRegion} that holds the message
 */
@SuppressWarnings({"ArrayRecordComponent", "EnumOrdinal"}) // frames are never compared
record Frame(Frame.Type type, boolean lent, long id, byte[] payload) {
  static final int MAX_BYTES = 4096;
  static final int HEADER_BYTES = 10;
  static final int MAX_INLINE = MAX_BYTES - HEADER_BYTES;

  /** The most calls that one side may have unanswered. It is all the flow control there is. */
  static final int WINDOW = 32;

  private static final int MAX_FAILURE_CHARACTERS = 1000;
  private static final ValueLayout.OfLong ID = JAVA_LONG_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);
  private static final Type[] TYPES = Type.values();

  /** The type byte is the position in this list, from 1. */
  enum Type {
    /** A call that wants the handler's reply. */
    REQUEST,
    /** A call that is answered with an empty reply. */
    MESSAGE,
    /** A call that gives back the leases that it lists. */
    RELEASE,
    /** The answer to a call. */
    REPLY,
    /** The answer to a call that failed: a reason's name, a space and a message, in UTF-8. */
    FAILURE,
    /** The caller has given up. The call is still answered. */
    CANCEL,
    /** The caller has no more use for the key of a reply. */
    TAKEN,
    /** The sender accepts no new calls, and asks the same of its peer. */
    CLOSING,
    /** After closing, all of the sender's calls and batches are done. */
    FINISHED
  }

  static Frame of(Type type, long id) {
    return new Frame(type, false, id, new byte[0]);
  }

  static Frame failure(long id, Reason reason, String message) {
    String text = message.substring(0, Math.min(message.length(), MAX_FAILURE_CHARACTERS));
    return new Frame(Type.FAILURE, false, id, (reason + " " + text).getBytes(UTF_8));
  }

  /** Returns the exception that ends the session of a peer that broke the protocol. */
  static PindownException violation(String what) {
    return new PindownException(
        Reason.CONNECTION_LOST, "The peer broke the messaging protocol: it sent " + what + ".");
  }

  /** Copies a frame out of a receive buffer. */
  static Frame parse(MemorySegment bytes) {
    if (bytes.byteSize() < HEADER_BYTES) {
      throw violation("a frame of " + bytes.byteSize() + " bytes");
    }
    int code = bytes.get(JAVA_BYTE, 0);
    int flag = bytes.get(JAVA_BYTE, 1);
    if (code < 1 || code > TYPES.length || flag < 0 || flag > 1) {
      throw violation("a frame of type " + code + " with the flag " + flag);
    }
    byte[] payload = bytes.asSlice(HEADER_BYTES).toArray(JAVA_BYTE);
    Frame frame = new Frame(TYPES[code - 1], flag == 1, bytes.get(ID, 2), payload);
    if (frame.lent
        && (frame.type.compareTo(Type.REPLY) > 0 || frame.remote().length() <= MAX_INLINE)) {
      throw violation("a key in a " + frame.type + " that needs none");
    }
    return frame;
  }

  /** Writes the frame at the start of a buffer, and returns its length. */
  long writeTo(MemorySegment buffer) {
    buffer.set(JAVA_BYTE, 0, (byte) (type.ordinal() + 1));
    buffer.set(JAVA_BYTE, 1, (byte) (lent ? 1 : 0));
    buffer.set(ID, 2, id);
    MemorySegment.copy(payload, 0, buffer, JAVA_BYTE, HEADER_BYTES, payload.length);
    return (long) HEADER_BYTES + payload.length;
  }

  RemoteRegion remote() {
    try {
      return RemoteRegion.fromBytes(payload);
    } catch (PindownException e) {
      throw violation("a bad key (" + e.getMessage() + ")");
    }
  }

  /** Returns the length of the message, wherever it is. */
  long length() {
    return lent ? remote().length() : payload.length;
  }

  PindownException toException() {
    String[] parts = new String(payload, UTF_8).split(" ", 2);
    Reason reason =
        Arrays.stream(Reason.values())
            .filter(known -> known.name().equals(parts[0]))
            .findAny()
            .orElse(Reason.OUTCOME_UNKNOWN);
    return new PindownException(reason, parts[parts.length - 1]);
  }
}
