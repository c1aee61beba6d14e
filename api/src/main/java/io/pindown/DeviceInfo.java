package io.pindown;

import java.util.List;

/** A device that {@link Pindown#open(String)} accepts. */
public interface DeviceInfo {
  /** Returns the name to open it by. */
  String name();

  /** Returns the name of the driver that serves it. */
  String driver();

  /** Returns a one-line description. */
  String description();

  /** Returns whether it is one of the kernel's RDMA devices, Soft-RoCE included. */
  boolean isHardware();

  /** Returns the ports as they were at the listing, or none if the driver does not tell them. */
  List<Port> ports();
}
