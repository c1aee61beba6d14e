package io.pindown;

import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** An open adapter. Whoever opened it closes it, which closes its domains. */
public interface Device extends AutoCloseable {
  /** Returns the device's name, without options. */
  String name();

  /** Returns the name of the driver that serves it. */
  String driver();

  /**
   * Returns a one-line description. That of a simulated device says how it pins memory, and why.
   */
  String description();

  /** Returns what {@link DeviceInfo#isHardware()} says of this device. */
  boolean isHardware();

  /** Returns what the device can do. */
  Capabilities capabilities();

  /** Returns the ports as they are now. The list is empty if the driver does not tell them. */
  List<Port> ports();

  /**
   * Calls the listener when a port goes up or down, or the device is lost. The calls come in order,
   * one at a time, on a thread of their own; they may block and may close anything. A listener that
   * is added after the loss is told of it too.
   */
  DeviceEvent.Subscription onEvent(Consumer<DeviceEvent> listener);

  /** Creates a protection domain with no budget, which the caller closes. */
  default Domain newDomain() {
    return newDomain(DomainOptions.defaults());
  }

  /** Creates a protection domain, which the caller closes. */
  Domain newDomain(DomainOptions options);

  /** Returns the {@code struct ibv_context*} of a verbs device, valid until it is closed. */
  Optional<MemorySegment> nativeHandle();

  @Override
  void close();
}
