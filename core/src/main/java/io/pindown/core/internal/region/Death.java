package io.pindown.core.internal.region;

import io.pindown.PindownException.Reason;

/** Why a registration was revoked. */
enum Death {
  RELEASED(Reason.CLOSED, "its owner was closed. Keep that open while the region is in use."),
  ARENA_CLOSED(
      Reason.ARENA_CLOSED, "its arena was closed. Keep that open while the region is in use."),
  DOMAIN_CLOSED(Reason.CLOSED, "its domain was closed. Keep that open while the region is in use."),
  KEY_STUCK(
      Reason.DEVICE_ERROR,
      "the driver failed to revoke a remote key to the same memory. See the kernel's log."),
  DEVICE_LOST(Reason.DEVICE_ERROR, DeviceState.LOST);

  final Reason reason;
  final String why;

  Death(Reason reason, String why) {
    this.reason = reason;
    this.why = why;
  }
}
