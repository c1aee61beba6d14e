package io.pindown.testkit.internal;

import static io.pindown.testkit.internal.Probe.HOST_PAGE;
import static io.pindown.testkit.internal.Probe.SHORT;
import static io.pindown.testkit.internal.Probe.await;
import static io.pindown.testkit.internal.Probe.bytes;
import static io.pindown.testkit.internal.Violation.require;
import static io.pindown.testkit.internal.Violation.requireRefusal;
import static io.pindown.testkit.internal.Violation.requireSame;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.DeviceEvent;
import io.pindown.DmaBuf;
import io.pindown.Domain;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Port;
import io.pindown.Region;
import io.pindown.Transfer;
import io.pindown.driver.sim.DeviceControl;
import io.pindown.ffi.internal.os.HostDmaBuf;
import io.pindown.testkit.internal.Probe.Endpoints;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;

/** The rules on ports, device events and dma-bufs. */
final class DeviceRules {
  private DeviceRules() {}

  static void ports(Trial trial) {
    trial.onDevice(probe -> {
      List<Port> ports = portsOf(trial.device());
      int previous = 0;
      for (Port port : ports) {
        require(
            port.number() > previous,
            "Ports are counted from 1, in order, but one is %d.",
            port.number());
        require(
            port.mtu() > 0 || port.state() != Port.State.ACTIVE,
            "Port %d is active and has no MTU.",
            port.number());
        previous = port.number();
      }
      if (trial.hasEndpoints()) {
        probe.requireDelivers(probe.link().near(), probe.link().far(), "A message");
        require(
            hasActivePort(trial.device()),
            "The device moves bytes, and says that no port is active.");
      }
    });
    underControl(
        trial,
        "no port was taken down",
        (device, control) -> {
          DeviceEvent down = cause(device, DeviceEvent.Kind.PORT_DOWN, control::portDown);
          require(
              down.port().equals(OptionalInt.of(portsOf(device).getFirst().number())),
              "The event names port %s, which did not go down.",
              down.port());
          require(!hasActivePort(device), "The port is down, and is said to be active.");
          var _ = cause(device, DeviceEvent.Kind.PORT_UP, control::portUp);
          require(hasActivePort(device), "The port is up again, and is not said to be active.");
        });
  }

  static void loss(Trial trial) {
    underControl(
        trial,
        "the device was not removed",
        (device, control) ->
            Probe.use(
                device,
                1,
                probe -> {
                  Region buffer = probe.buffer(SHORT);
                  Optional<Transfer> receive =
                      trial.hasEndpoints()
                          ? Optional.of(probe.link().far().receive(buffer))
                          : Optional.empty();
                  var _ = cause(device, DeviceEvent.Kind.DEVICE_LOST, control::loseDevice);
                  receive.ifPresent(transfer ->
                      requireRefusal(
                          "A receive on a lost device",
                          () -> await(transfer),
                          Reason.DEVICE_ERROR,
                          Reason.CONNECTION_LOST));
                  requireRefusal("Registering on a lost device", () -> probe.buffer(SHORT));
                }));
  }

  /** A driver that lists no ports is taken to report no events either. */
  private static void underControl(
      Trial trial, String otherwise, BiConsumer<Device, DeviceControl> part) {
    DeviceControl control = new DeviceControl();
    trial.onReopened(
        trial.reopenWith(control.option()),
        otherwise + ", which needs a simulated device",
        device -> {
          var _ = portsOf(device);
          part.accept(device, control);
        });
  }

  private static List<Port> portsOf(Device device) {
    List<Port> ports = device.ports();
    if (ports.isEmpty()) {
      throw new Unsupported("no ports or events are reported");
    }
    return ports;
  }

  private static boolean hasActivePort(Device device) {
    return device.ports().stream().anyMatch(port -> port.state() == Port.State.ACTIVE);
  }

  private static DeviceEvent cause(Device device, DeviceEvent.Kind kind, Runnable action) {
    CompletableFuture<DeviceEvent> first = new CompletableFuture<>();
    try (var _ = device.onEvent(first::complete)) {
      action.run();
      DeviceEvent event = await(first, "The event " + kind);
      require(event.kind() == kind, "The event should be %s, and is %s.", kind, event.kind());
      return event;
    }
  }

  static void dmaBuf(Trial trial) {
    if (!trial.hasNativeCalls()) {
      return;
    }
    Optional<String> noExporter = HostDmaBuf.udmabufUnavailable();
    long size = 4L * HOST_PAGE;
    try (HostDmaBuf buffer =
        noExporter.isEmpty() ? HostDmaBuf.udmabuf(size) : HostDmaBuf.memfd(size)) {
      if (noExporter.isPresent() && trial.capabilities().dmaBuf()) {
        if (trial.isHardware() && !takes(trial, buffer)) {
          trial.notExercised("no dma-buf could be made, because " + noExporter.get());
          return;
        }
        trial.notExercised("a memfd stood in for a dma-buf, because " + noExporter.get());
      }
      trial.onDevice(probe -> moveThrough(probe, buffer));
    }
  }

  /** The kernel refuses a memfd for an adapter, but a stand-in for one may take it. */
  private static boolean takes(Trial trial, HostDmaBuf memfd) {
    try (Domain domain = trial.device().newDomain()) {
      domain.register(DmaBuf.of(memfd.fd(), 0, HOST_PAGE), Access.LOCAL_READ).close();
      return true;
    } catch (PindownException _) {
      return false;
    }
  }

  private static void moveThrough(Probe probe, HostDmaBuf buffer) {
    int offset = HOST_PAGE + 100;
    int length = 2 * HOST_PAGE;
    byte[] expected = probe.fill(buffer.bytes());
    MemorySegment view = buffer.bytes().asSlice(offset, length);
    Region region = register(probe, DmaBuf.of(buffer.fd(), offset, length));
    probe.onClose(region::close);
    buffer.closeDescriptor();
    // A short message too, which a driver must not copy by CPU from the range's offset.
    for (int count : new int[] {length, SHORT}) {
      Region part = region.slice(length - count, count);
      Region host = probe.buffer(count);
      probe.send(part, host);
      requireSame(bytes(view.asSlice(length - count)), bytes(host.segment()), "A dma-buf, as sent");
      requireSame(bytes(host.segment()), probe.fetch(part), "A dma-buf, as a peer reads it");
      System.arraycopy(probe.fill(host.segment()), 0, expected, offset + length - count, count);
      probe.send(host, part);
      requireSame(expected, bytes(buffer.bytes()), "A dma-buf, after a receive");
      if (probe.grants(Access.REMOTE_WRITE)) {
        System.arraycopy(probe.fill(host.segment()), 0, expected, offset + length - count, count);
        Endpoints link = probe.link();
        await(link.near().write(host, part.remote()));
        requireSame(expected, bytes(buffer.bytes()), "A dma-buf, after a peer's write");
      }
    }
    if (probe.widest().isRemote()) {
      probe.requireDenied(
          probe.domain,
          Probe.range(region, length, 1),
          probe.widest(),
          buffer.bytes(),
          "past a dma-buf's range");
    }
  }

  /** A library may have the call while the device lacks it, so a declared one may still refuse. */
  private static Region register(Probe probe, DmaBuf range) {
    Probe.need(
        probe.capabilities.dmaBuf(), "dma-buf", () -> probe.domain.register(range, probe.widest()));
    try {
      return probe.domain.register(range, probe.widest());
    } catch (PindownException e) {
      throw e.reason() == Reason.UNSUPPORTED ? new Unsupported("no dma-buf on this device") : e;
    }
  }
}
