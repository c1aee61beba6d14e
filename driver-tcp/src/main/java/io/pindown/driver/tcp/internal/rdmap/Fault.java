package io.pindown.driver.tcp.internal.rdmap;

import static io.pindown.PindownException.Reason.ACCESS_DENIED;
import static io.pindown.PindownException.Reason.CONNECTION_LOST;
import static io.pindown.PindownException.Reason.TOO_LARGE;

import io.pindown.PindownException.Reason;
import java.util.Arrays;
import java.util.Optional;

/** The causes in a terminate message. Each code is a layer, an error type and two digits more. */
public enum Fault {
  LOCAL_FAILURE(0x0000, CONNECTION_LOST, "work of its own failed"),
  UNKNOWN_KEY(
      0x0100, ACCESS_DENIED, "the key is unknown in the target's domain, or its region is closed"),
  OUT_OF_BOUNDS(0x0101, ACCESS_DENIED, "the bytes lie outside the target's region"),
  NO_RIGHT(0x0102, ACCESS_DENIED, "the target's region was not registered with that right"),
  CANNOT_INVALIDATE(0x0109, ACCESS_DENIED, "a send names a key that cannot be invalidated"),
  BAD_PAGE(
      0x01ff,
      ACCESS_DENIED,
      "the target's memory was unmapped, protected or truncated after it was registered"),
  RDMAP_VERSION(0x0205, CONNECTION_LOST, "a frame has an RDMAP version other than 1"),
  UNEXPECTED_OPCODE(0x0206, CONNECTION_LOST, "a frame has an unknown or unexpected opcode"),
  MISALIGNED(
      0x0207, ACCESS_DENIED, "the request cannot be served, as when a word is not aligned to 8"),
  MALFORMED(0x02ff, CONNECTION_LOST, "a frame has a wrong length, or a field that cannot be right"),
  TAGGED_UNKNOWN_KEY(0x1100, ACCESS_DENIED, UNKNOWN_KEY.text),
  TAGGED_OUT_OF_BOUNDS(0x1101, ACCESS_DENIED, OUT_OF_BOUNDS.text),
  TAGGED_DDP_VERSION(0x1104, CONNECTION_LOST, "a frame has a DDP version other than 1"),
  UNKNOWN_QUEUE(0x1201, CONNECTION_LOST, "a frame names the wrong queue"),
  NO_BUFFER(
      0x1202, CONNECTION_LOST, "a message found no receive, or too many reads were in flight"),
  MESSAGE_NUMBER(0x1203, CONNECTION_LOST, "a frame has the wrong message number"),
  MESSAGE_OFFSET(0x1204, CONNECTION_LOST, "a frame has the wrong offset in its message"),
  TOO_LONG(0x1205, TOO_LARGE, "the message is longer than the receive that was posted for it"),
  DDP_VERSION(0x1206, CONNECTION_LOST, TAGGED_DDP_VERSION.text),
  BAD_CRC(0x2002, CONNECTION_LOST, "a frame has a wrong CRC, so it was damaged on the way");

  final int code;
  final Reason reason;
  final String text;

  Fault(int code, Reason reason, String text) {
    this.code = code;
    this.reason = reason;
    this.text = text;
  }

  /** Linux's Soft-iWARP sends the layer and the error type in each other's place. */
  static Optional<Fault> of(int code) {
    int swapped = (code & 0xf000) >> 4 | (code & 0x0f00) << 4 | (code & 0xff);
    return exactly(code).or(() -> exactly(swapped));
  }

  private static Optional<Fault> exactly(int code) {
    return Arrays.stream(values()).filter(fault -> fault.code == code).findFirst();
  }
}
