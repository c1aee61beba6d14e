package io.pindown.core.internal.telemetry;

import io.pindown.DeviceEvent;
import io.pindown.PindownException;
import io.pindown.core.internal.telemetry.Telemetry.Described;
import io.pindown.core.management.LiveRegion;
import io.pindown.spi.RegionRequest;
import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Label;
import jdk.jfr.MemoryAddress;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;

/** The Flight Recorder events. Their names and fields are API. */
final class FlightEvents {
  private FlightEvents() {}

  /**
   * Loading an event class starts up much of the recorder, so none is loaded until the recorder
   * runs.
   */
  static boolean isRecorderStarted() {
    return FlightRecorder.isInitialized();
  }

  static Object startRegistration() {
    Registered event = new Registered();
    event.begin();
    return event;
  }

  static void registered(Object started, DomainMonitor domain, Described region) {
    ((Registered) started).finish(domain, region.describe());
  }

  static void deregistered(DomainMonitor domain, Described region) {
    new Deregistered().finish(domain, region.describe());
  }

  static void evicted(String device, RegionRequest request, String cause) {
    Evicted event = new Evicted();
    event.cause = cause;
    event.finish(device, request.address(), request.length());
  }

  static void failed(String device, long address, long length, PindownException failure) {
    Failed event = new Failed();
    event.reason = failure.reason().name();
    event.message = String.valueOf(failure.getMessage());
    event.finish(device, address, length);
  }

  static void deviceEvent(DeviceEvent change) {
    DeviceChanged event = new DeviceChanged();
    event.device = change.device();
    event.kind = change.kind().name();
    event.port = change.port().orElse(0);
    event.commit();
  }

  @Name("io.pindown.DeviceEvent")
  @Label("Device Event")
  @Category("Pindown")
  @StackTrace(false)
  static final class DeviceChanged extends Event {
    String device = "";

    String kind = "";

    @Description("0 if the event concerns the whole device")
    int port;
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
    String cause = "";
  }

  @Name("io.pindown.Failure")
  @Label("Failed Registration")
  static final class Failed extends RangeEvent {
    String reason = "";

    String message = "";
  }
}
