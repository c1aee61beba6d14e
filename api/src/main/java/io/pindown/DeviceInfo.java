package io.pindown;

import java.util.List;

/** A device that {@link Pindown#open(String)} accepts. */
public interface DeviceInfo {
  /** Returns the name to open it by. */
  String name();

  /** Returns the name of the driver that serves it. */
  String driver();

  /** Returns one line for people. */
  String description();

  /** Returns whether its keys are real: true for every kernel device, Soft-RoCE included. */
  boolean isHardware();

  /** Returns the ports as they were at the listing, or none if the driver does not tell them. */
  default List<Port> ports() {
    return List.of();
  }
}
