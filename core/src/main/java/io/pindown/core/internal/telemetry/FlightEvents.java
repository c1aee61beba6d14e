package io.pindown.core.internal.telemetry;

import io.pindown.DeviceEvent;
import io.pindown.PindownException;
import io.pindown.core.management.LiveRegion;
import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.Label;
import jdk.jfr.MemoryAddress;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;

/**
 * The Flight Recorder events. Their names and fields are API. Loading an event's class starts up
 * much of the recorder, so make one only if {@link Telemetry#isRecording()}.
 */
final class FlightEvents {
  private FlightEvents() {}

  @Name("io.pindown.DeviceEvent")
  @Label("Device Event")
  @Category("Pindown")
  @StackTrace(false)
  static final class DeviceChanged extends Event {
    String device;
    String kind;

    @Description("0 if the event concerns the whole device")
    int port;

    DeviceChanged(DeviceEvent change) {
      device = change.device();
      kind = change.kind().name();
      port = change.port().orElse(0);
    }
  }

  @Category("Pindown")
  abstract static class RangeEvent extends Event {
    String device = "";

    @MemoryAddress long address;

    @DataAmount long length;

    void finish(String device, long address, long length) {
      this.device = device;
      this.address = address;
      this.length = length;
      commit();
    }
  }

  abstract static class RegionEvent extends RangeEvent {
    long id;
    String domain = "";
    String owner = "";
    String access = "";

    void finish(DomainMonitor monitor, LiveRegion region) {
      id = region.id();
      domain = monitor.name;
      owner = region.owner();
      access = region.access();
      finish(monitor.device, region.address(), region.length());
    }
  }

  @Name("io.pindown.Registration")
  @Label("Registration")
  static final class Registered extends RegionEvent {}

  @Name("io.pindown.Deregistration")
  @Label("Deregistration")
  @StackTrace(false)
  static final class Deregistered extends RegionEvent {}

  @Name("io.pindown.Eviction")
  @Label("Cache Eviction")
  static final class Evicted extends RangeEvent {
    String cause;

    Evicted(String cause) {
      this.cause = cause;
    }
  }

  @Name("io.pindown.Failure")
  @Label("Failed Registration")
  static final class Failed extends RangeEvent {
    String reason;
    String message;

    Failed(PindownException failure) {
      reason = failure.reason().name();
      message = String.valueOf(failure.getMessage());
    }
  }
}
