package io.pindown.driver.tcp.internal.rdmap;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.PindownException.Reason;
import io.pindown.spi.Work.Opcode;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Writes and reads the payload of a terminate message, and words its cause for each side. */
final class Terminate {
  private Terminate() {}

  static byte[] of(Violation violation) {
    boolean ours = violation.work != null && violation.work.opcode != Opcode.RECEIVE;
    Fault fault = ours ? Fault.LOCAL_FAILURE : violation.fault;
    return ByteBuffer.allocate(Integer.BYTES).putShort((short) fault.code).array();
  }

  /** Also quotes the headers of the bad segment, as far as it has them. */
  static byte[] quoting(Violation violation, MemorySegment segment, int length) {
    int control = segment.byteSize() < Short.BYTES ? 0 : segment.get(Wire.SHORT, 0);
    int quoted = (control & Wire.TAGGED) != 0 ? Wire.TAGGED_HEADER : Wire.UNTAGGED_HEADER;
    if (segment.byteSize() < quoted) {
      return of(violation);
    }
    int flags = Wire.QUOTES_LENGTH | Wire.QUOTES_HEADER;
    if ((control & (Wire.TAGGED | Wire.OPCODE_MASK)) == Wire.READ_REQUEST
        && segment.byteSize() >= quoted + Wire.READ_REQUEST_BYTES) {
      flags |= Wire.QUOTES_REQUEST;
      quoted += Wire.READ_REQUEST_BYTES;
    }
    return ByteBuffer.allocate(Integer.BYTES + Short.BYTES + quoted)
        .put(of(violation), 0, Short.BYTES)
        .putShort((short) flags)
        .putShort((short) length)
        .put(segment.asSlice(0, quoted).toArray(JAVA_BYTE))
        .array();
  }

  /** Words a fault that we have found. */
  static Ending explain(Violation violation) {
    Fault fault = violation.fault;
    if (violation.work == null) {
      return new Ending.Failure(
          null, Reason.CONNECTION_LOST, "we refused what the peer sent: " + fault.text);
    }
    return new Ending.Failure(
        violation.work,
        fault.reason,
        fault == Fault.BAD_PAGE
            ? "the local buffer was unmapped, protected or truncated after it was registered"
            : fault.text);
  }

  /**
   * Words a fault that the peer has found. A Pindown peer has acknowledged all before the work that
   * it refuses. With a standard peer that is true only of reads.
   */
  static Ending read(Segment segment, @Nullable Operation oldest, boolean extended) {
    // Of a long segment, only the header need have arrived.
    boolean hasCode =
        segment.payloadLength >= Integer.BYTES && segment.payloadLength <= Wire.SHORT_MESSAGE;
    int code = hasCode ? segment.intAt(0) >>> Short.SIZE : Fault.MALFORMED.code;
    Fault fault = Fault.of(code).orElse(null);
    if (fault == null) {
      return new Ending.Failure(
          null,
          Reason.CONNECTION_LOST,
          "the peer ended the connection with the iWARP error of layer %d, type %d and code %d"
              .formatted(code >> 12, code >> 8 & 0xf, code & 0xff));
    }
    boolean refusesRead = fault.code >> 8 == 1 && oldest != null && oldest.getsAnswer();
    if (oldest != null && fault.reason != Reason.CONNECTION_LOST && (extended || refusesRead)) {
      return new Ending.Failure(oldest, fault.reason, fault.text);
    }
    return new Ending.Failure(
        null, Reason.CONNECTION_LOST, "the peer ended the connection: " + fault.text);
  }
}
