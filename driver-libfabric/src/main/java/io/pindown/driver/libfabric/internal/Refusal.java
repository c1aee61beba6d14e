package io.pindown.driver.libfabric.internal;

import io.pindown.PindownException.Reason;

/** Why a target turns a request down. The order of the constants is part of the protocol. */
enum Refusal {
  UNKNOWN_KEY(
      Reason.ACCESS_DENIED, "the key is unknown in the target's domain, or its region is closed"),
  NO_RIGHT(Reason.ACCESS_DENIED, "the target's region was not registered with that right"),
  OUT_OF_BOUNDS(Reason.ACCESS_DENIED, "the bytes lie outside the target's region"),
  MISALIGNED(Reason.ACCESS_DENIED, "the word is not aligned to 8 bytes in the target's memory"),
  BAD_PAGE(
      Reason.ACCESS_DENIED,
      "the target's memory was unmapped, protected or truncated after it was registered"),
  TOO_LONG(Reason.TOO_LARGE, "the message is longer than the receive that was posted for it");

  final Reason reason;
  final String text;

  Refusal(Reason reason, String text) {
    this.reason = reason;
    this.text = text;
  }

  static Refusal of(int code) {
    Wire.require(code >= 1 && code <= values().length, "an unknown refusal");
    return values()[code - 1];
  }

  @SuppressWarnings("EnumOrdinal")
  int code() {
    return ordinal() + 1;
  }
}
