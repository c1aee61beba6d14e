package io.pindown.spi;

import io.pindown.Capabilities;
import io.pindown.Handshake;
import io.pindown.Port;
import io.pindown.spi.connect.Connector;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;

/** An open device, as a driver implements it. {@link Driver} gives the threading rules. */
public interface DriverDevice extends AutoCloseable {
  /** Returns a one-line description. */
  String description();

  /**
   * Returns the limits. The core asks once, and refuses rights, lengths and features beyond them.
   */
  Capabilities capabilities();

  /** Creates a protection domain. */
  DriverDomain newDomain();

  /**
   * Returns the driver's own way to set up connections with this handshake. Without one, Pindown
   * runs the default handshake by itself and refuses any other.
   */
  default Optional<Connector> connector(Handshake handshake) {
    return Optional.empty();
  }

  /** Returns the ports as they are now, or none if the driver cannot tell. */
  default List<Port> ports() {
    return List.of();
  }

  /**
   * Starts to report the device's events. The core calls it once, right after the device is opened.
   *
   * @return what a thread must wait in for the reports to be made, or nothing if the driver needs
   *     no thread for them
   */
  default Optional<EventSource> watchEvents(DeviceEventSink sink) {
    return Optional.empty();
  }

  /** Returns the memory that the device pins, if that is not the process's own. */
  default Optional<HostMemory> hostMemory() {
    return Optional.empty();
  }

  /** Returns the native library's handle for the device, if there is one. */
  default Optional<MemorySegment> nativeHandle() {
    return Optional.empty();
  }

  @Override
  void close();
}
