package io.pindown;

import java.util.OptionalInt;

/** Something that happened to a device; see {@link Device#onEvent}. Immutable. */
public interface DeviceEvent {
  /** What happened. Constants may be added, so a switch needs a default. */
  enum Kind {
    /** A port became active. */
    PORT_UP,
    /** A port stopped being active. Its connections break unless it comes back soon. */
    PORT_DOWN,
    /** The device was reset or removed. Its keys and connections are dead: close it. */
    DEVICE_LOST
  }

  /** Returns what happened. */
  Kind kind();

  /** Returns the device's name. */
  String device();

  /** Returns the port's number, unless the event concerns the whole device. */
  OptionalInt port();

  /** Stands for one listener. Once it or the device is closed, no further call begins. */
  interface Subscription extends AutoCloseable {
    @Override
    void close();
  }
}
