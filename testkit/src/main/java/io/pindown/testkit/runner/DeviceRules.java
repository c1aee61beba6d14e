package io.pindown.testkit.runner;

import static io.pindown.testkit.runner.Violation.require;
import static io.pindown.testkit.runner.Violation.requireEqual;
import static io.pindown.testkit.runner.Violation.requireRefusal;
import static io.pindown.testkit.runner.Violation.requireSame;

import io.pindown.Access;
import io.pindown.DeviceEvent;
import io.pindown.DmaBuf;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Port;
import io.pindown.Region;
import io.pindown.Transfer;
import io.pindown.driver.sim.DeviceControl;
import io.pindown.ffi.internal.os.HostDmaBuf;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The rules on ports, device events and dma-bufs. */
final class DeviceRules extends Trial {
  @Checks(rule = 36, title = "Ports and their events are true")
  void portsAndEvents() {
    part(() -> {
      int previous = 0;
      for (Port port : needPorts()) {
        int number = port.number();
        require(number > previous, "Ports are counted from 1, in order, but one is %d.", number);
        require(port.mtu() > 0 || !isActive(port), "Port %d is active and has no MTU.", number);
        previous = number;
      }
      if (hasEndpoints()) {
        requireDelivers(near(), far(), "A message");
        require(hasActivePort(), "The device moves bytes, and says that no port is active.");
      }
    });
    part(() -> {
      DeviceControl control = needControl("no port was taken down");
      DeviceEvent down = cause(DeviceEvent.Kind.PORT_DOWN, control::portDown);
      requireEqual(needPorts().getFirst().number(), down.port().orElse(0), "The event's port");
      require(!hasActivePort(), "The port is down, and is said to be active.");
      cause(DeviceEvent.Kind.PORT_UP, control::portUp);
      require(hasActivePort(), "The port is up again, and is not said to be active.");
    });
  }

  @Checks(rule = 37, title = "A lost device can be closed")
  void loss() {
    DeviceControl control = needControl("the device was not removed");
    Region buffer = buffer(SHORT);
    Transfer receive = hasEndpoints() ? far().receive(buffer) : null;
    cause(DeviceEvent.Kind.DEVICE_LOST, control::loseDevice);
    if (receive != null) {
      requireFails("A lost device's receive", receive, Reason.DEVICE_ERROR, Reason.CONNECTION_LOST);
    }
    requireRefusal("Registering on a lost device", () -> buffer(SHORT));
  }

  /** A driver that lists no ports is taken to report no events either. */
  private DeviceControl needControl(String otherwise) {
    DeviceControl control = new DeviceControl();
    if (!reopenWith(control.option())) {
      throw new Skip(Note.Kind.NOT_EXERCISED, otherwise + ", which needs a simulated device");
    }
    needPorts();
    return control;
  }

  private List<Port> needPorts() {
    List<Port> ports = device.ports();
    if (ports.isEmpty()) {
      throw new Skip(Note.Kind.REFUSED, "no ports or events are reported");
    }
    return ports;
  }

  private boolean hasActivePort() {
    return device.ports().stream().anyMatch(DeviceRules::isActive);
  }

  private static boolean isActive(Port port) {
    return port.state() == Port.State.ACTIVE;
  }

  private DeviceEvent cause(DeviceEvent.Kind kind, Runnable action) {
    CompletableFuture<DeviceEvent> first = new CompletableFuture<>();
    try (var _ = device.onEvent(first::complete)) {
      action.run();
      DeviceEvent event = await(first, "The event " + kind);
      requireEqual(kind, event.kind(), "The event");
      return event;
    }
  }

  @Checks(rule = 38, title = "A dma-buf moves exact bytes")
  void dmaBuf() {
    HostDmaBuf buffer = needDmaBuf(4 * HOST_PAGE);
    MemorySegment expected = fill(buffer.bytes());
    DmaBuf range = DmaBuf.of(buffer.fd(), HOST_PAGE + 100, 2 * HOST_PAGE);
    need(capabilities.dmaBuf(), "no dma-buf", () -> domain.register(range, widest()));
    // A library may have the call while the device lacks it, so a declared one may still refuse.
    Region region =
        unlessUnsupported("no dma-buf on this device", () -> own(domain.register(range, widest())));
    buffer.closeDescriptor();
    // A short message too, which a driver must not copy by CPU from the range's offset.
    for (long count : new long[] {range.length(), SHORT}) {
      Region end = region.slice(range.length() - count, count);
      MemorySegment expectedEnd = expected.asSlice(range.offset() + range.length() - count, count);
      Region host = buffer(count);
      send(end, host);
      requireSame(expectedEnd, host.segment(), "A dma-buf, as sent");
      requireSame(expectedEnd, fetch(end), "A dma-buf, as a peer reads it");
      expectedEnd.copyFrom(fill(host.segment()));
      send(host, end);
      requireSame(expected, buffer.bytes(), "A dma-buf, after a receive");
      if (grants(Access.REMOTE_WRITE)) {
        expectedEnd.copyFrom(fill(host.segment()));
        await(near().write(host, end.remote()));
        requireSame(expected, buffer.bytes(), "A dma-buf, after a peer's write");
      }
    }
    if (widest().isRemote()) {
      requireDenied(range(region, range.length(), 1), buffer.bytes(), "past a dma-buf's range");
    }
  }

  /** Without an exporter it is a memfd, which the kernel refuses, but a stand-in may take. */
  private HostDmaBuf needDmaBuf(long size) {
    needLinux();
    Optional<String> noExporter = HostDmaBuf.udmabufUnavailable();
    HostDmaBuf buffer =
        own(noExporter.isEmpty() ? HostDmaBuf.udmabuf(size) : HostDmaBuf.memfd(size));
    if (noExporter.isPresent() && capabilities.dmaBuf()) {
      String because = ", because " + noExporter.get();
      try {
        if (isHardware()) {
          domain.register(DmaBuf.of(buffer.fd(), 0, HOST_PAGE), Access.LOCAL_READ).close();
        }
      } catch (PindownException _) {
        throw new Skip(Note.Kind.NOT_EXERCISED, "no dma-buf could be made" + because);
      }
      note(Note.Kind.NOT_EXERCISED, "a memfd stood in for a dma-buf" + because);
    }
    return buffer;
  }
}
