package io.pindown.core.internal.queue;

import io.pindown.Disconnect;
import io.pindown.EndpointStats;
import io.pindown.core.internal.telemetry.Telemetry;
import java.lang.System.Logger.Level;
import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Event;
import jdk.jfr.Label;
import jdk.jfr.Name;

/** Logs connections, and records them for Flight Recorder. The events' names and fields are API. */
final class ConnectionEvents {
  private ConnectionEvents() {}

  static void connected(String device, String peer) {
    Telemetry.LOG.log(Level.DEBUG, () -> "Connected on " + device + " to " + peer);
    if (Telemetry.isRecording()) {
      Connected.record(device, peer);
    }
  }

  static void ended(String device, String peer, Disconnect end, EndpointStats stats) {
    if (Telemetry.isRecording()) {
      Disconnected.record(device, peer, end, stats);
    }
  }

  @Name("io.pindown.Connect")
  @Label("Connect")
  @Category("Pindown")
  static final class Connected extends Event {
    String device = "";
    String peer = "";

    static void record(String device, String peer) {
      Connected event = new Connected();
      event.device = device;
      event.peer = peer;
      event.commit();
    }
  }

  @Name("io.pindown.Disconnect")
  @Label("Disconnect")
  @Category("Pindown")
  static final class Disconnected extends Event {
    String device = "";
    String peer = "";
    String cause = "";
    String message = "";

    @DataAmount long bytesIn;

    @DataAmount long bytesOut;

    static void record(String device, String peer, Disconnect end, EndpointStats stats) {
      Disconnected event = new Disconnected();
      event.device = device;
      event.peer = peer;
      event.cause = end.cause().name();
      event.message = end.message();
      event.bytesIn = stats.bytesIn();
      event.bytesOut = stats.bytesOut();
      event.commit();
    }
  }
}
