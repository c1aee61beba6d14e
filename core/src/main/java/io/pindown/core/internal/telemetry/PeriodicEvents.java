package io.pindown.core.internal.telemetry;

import io.pindown.core.internal.telemetry.DomainMonitor.Part;
import io.pindown.core.internal.telemetry.FlightEvents.RegionEvent;
import io.pindown.core.management.DomainMXBean;
import java.lang.reflect.Method;
import jdk.jfr.Category;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;
import jdk.jfr.FlightRecorderListener;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.Period;
import jdk.jfr.Recording;
import jdk.jfr.RecordingState;
import jdk.jfr.StackTrace;

/** The events that Flight Recorder asks for, once it runs. Their names and fields are API. */
final class PeriodicEvents implements FlightRecorderListener {
  private PeriodicEvents() {}

  static void follow() {
    FlightRecorder.addListener(new PeriodicEvents());
  }

  @Override
  public void recorderInitialized(FlightRecorder recorder) {
    FlightRecorder.addPeriodicEvent(Gauge.class, PeriodicEvents::recordGauges);
    FlightRecorder.addPeriodicEvent(Live.class, PeriodicEvents::recordRegions);
    updateSampler(recorder);
  }

  @Override
  public void recordingStateChanged(Recording recording) {
    updateSampler(FlightRecorder.getFlightRecorder());
  }

  private static void updateSampler(FlightRecorder recorder) {
    Sampler.setRecording(
        recorder.getRecordings().stream()
            .anyMatch(each -> each.getState() == RecordingState.RUNNING));
  }

  private static void recordRegions() {
    for (Part part : Sampler.parts(true)) {
      if (part.bean() instanceof DomainMXBean bean) {
        bean.listRegions().forEach(region -> new Live().finish(part.domain(), region));
      }
    }
  }

  private static void recordGauges() {
    for (Part part : Sampler.parts(true)) {
      for (Method getter : part.type().getMethods()) {
        if (getter.getReturnType().isPrimitive()) {
          record(part.domain(), part, getter);
        }
      }
    }
  }

  private static void record(DomainMonitor domain, Part part, Method getter) {
    try {
      Gauge event = new Gauge();
      event.device = domain.device;
      event.domain = domain.name;
      event.type = DomainMonitor.kindOf(part.type());
      event.name = part.name();
      event.attribute = getter.getName().substring("get".length());
      event.value = ((Number) getter.invoke(part.bean())).doubleValue();
      event.commit();
    } catch (ReflectiveOperationException e) {
      Telemetry.cannot("read " + getter.getName(), domain.device, e);
    }
  }

  @Name("io.pindown.LiveRegion")
  @Label("Live Region")
  @Period("beginChunk")
  @StackTrace(false)
  static final class Live extends RegionEvent {}

  @Name("io.pindown.Gauge")
  @Label("Gauge")
  @Description("One attribute of an MXBean")
  @Category("Pindown")
  @Period("5 s")
  @StackTrace(false)
  static final class Gauge extends Event {
    String device = "";
    String domain = "";
    String type = "";
    String name = "";
    String attribute = "";
    double value;
  }
}
