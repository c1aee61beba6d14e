package io.pindown.core.internal.telemetry;

import io.pindown.DeviceEvent;
import io.pindown.PindownException;
import io.pindown.core.management.LiveRegion;
import io.pindown.spi.RegionRequest;
import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import java.util.concurrent.atomic.AtomicBoolean;
import jdk.jfr.FlightRecorder;
import org.jspecify.annotations.Nullable;

/** The core's log, named {@code io.pindown}, and its Flight Recorder events. */
public final class Telemetry {
  public static final Logger LOG = System.getLogger("io.pindown");

  private static final boolean HAS_RECORDER = hasRecorder();

  private static final AtomicBoolean FOLLOWING = new AtomicBoolean();

  /** A registration, which is described only if that is recorded. */
  public interface Described {
    LiveRegion describe();
  }

  private Telemetry() {}

  /** Has the periodic events added when the recorder starts. It does not start the recorder. */
  static void followRecorder() {
    if (HAS_RECORDER && !FOLLOWING.getAndSet(true)) {
      PeriodicEvents.follow();
    }
  }

  /** A Java image may be linked without the recorder, and an OSGi framework may not export it. */
  private static boolean hasRecorder() {
    try {
      Class.forName("jdk.jfr.Event", false, Telemetry.class.getClassLoader());
      return true;
    } catch (ClassNotFoundException _) {
      return false;
    }
  }

  /**
   * Logs a failure that no caller can be told of; {@code operation} follows "Cannot". Closes call
   * this, so it throws nothing, even if the heap is full or the log is broken.
   */
  public static void cannot(String operation, Throwable cause) {
    logFailure("Cannot %s.", operation, "", cause);
  }

  /** Does the same for an operation on a device. */
  public static void cannot(String operation, String device, Throwable cause) {
    logFailure("Cannot %s on %s.", operation, device, cause);
  }

  /** Does the same for a registration that the driver could not end. */
  public static void staysPinned(Object registration, Throwable cause) {
    logFailure("Cannot deregister %s, which stays pinned.", registration, "", cause);
  }

  private static void logFailure(String format, Object first, Object second, Throwable cause) {
    try {
      LOG.log(Level.ERROR, format.formatted(first, second), cause);
    } catch (Throwable _) {
      // There is nobody left to tell.
    }
  }

  public static void deviceEvent(DeviceEvent event) {
    if (isRecording()) {
      new FlightEvents.DeviceChanged(event).commit();
    }
    LOG.log(event.kind() == DeviceEvent.Kind.PORT_UP ? Level.INFO : Level.WARNING, event::toString);
  }

  public static void evicted(String device, RegionRequest request, String cause) {
    if (LOG.isLoggable(Level.TRACE)) {
      LOG.log(Level.TRACE, "Evicted " + request + " on " + device + " for " + cause);
    }
    if (isRecording()) {
      new FlightEvents.Evicted(cause).finish(device, request.address(), request.length());
    }
  }

  /** Returns what {@link #registered} needs to give the event a duration. */
  public static @Nullable Object startRegistration() {
    if (!isRecording()) {
      return null;
    }
    FlightEvents.Registered event = new FlightEvents.Registered();
    event.begin();
    return event;
  }

  public static void registered(@Nullable Object timer, DomainMonitor domain, Described region) {
    if (LOG.isLoggable(Level.TRACE)) {
      LOG.log(Level.TRACE, "Registered " + region + " on " + domain.device);
    }
    if (timer != null) {
      ((FlightEvents.Registered) timer).finish(domain, region.describe());
    }
  }

  /** Records the end of a registration. It throws nothing, since closes call it. */
  public static void deregistered(DomainMonitor domain, Described region) {
    try {
      if (isRecording()) {
        new FlightEvents.Deregistered().finish(domain, region.describe());
      }
    } catch (Throwable e) {
      cannot("record a deregistration", domain.device, e);
    }
  }

  public static void failed(String device, long address, long length, PindownException failure) {
    LOG.log(Level.DEBUG, failure::getMessage);
    if (isRecording()) {
      new FlightEvents.Failed(failure).finish(device, address, length);
    }
  }

  /** Returns whether Flight Recorder events may be made. */
  public static boolean isRecording() {
    return HAS_RECORDER && FlightRecorder.isInitialized();
  }
}
