package io.pindown.core.internal.device;

import io.pindown.DeviceEvent;
import io.pindown.DeviceEvent.Kind;
import io.pindown.core.internal.call.Cleanup;
import io.pindown.core.internal.call.Housekeeping;
import io.pindown.core.internal.region.DeviceState;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.spi.DeviceEventSink;
import java.util.LinkedHashSet;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Passes a driver's reports on to the device's listeners. Each listener has its own queue of
 * events, and a thread while that is not empty, so one that blocks delays nobody else. The log and
 * the Flight Recorder are one more listener. All state is guarded by this object's monitor.
 */
final class DeviceEvents implements DeviceEventSink {
  private final DeviceState device;
  private final Runnable revokeKeys;
  private final Set<Subscriber> subscribers = new LinkedHashSet<>();

  /** Not among the subscribers, so that it still gets the last events after the device's close. */
  private final Subscriber log = new Subscriber(Telemetry::deviceEvent);

  private boolean lossReported;
  private @Nullable DeviceEvent publishedLoss;

  /** Serves a device whose keys are revoked by {@code revokeKeys} once it is lost. */
  DeviceEvents(DeviceState device, Runnable revokeKeys) {
    this.device = device;
    this.revokeKeys = revokeKeys;
  }

  @Override
  public synchronized void portChanged(int port, boolean active) {
    if (!lossReported) {
      publish(new Event(active ? Kind.PORT_UP : Kind.PORT_DOWN, device.name, OptionalInt.of(port)));
    }
  }

  @Override
  public synchronized void deviceLost() {
    device.markLost();
    if (!lossReported) {
      // The reporting thread may be inside the driver, or hold a queue's lock.
      lossReported =
          Cleanup.run("handle the loss of a device", this, DeviceEvents::startHandlingLoss);
    }
  }

  private void startHandlingLoss() {
    Housekeeping.threads("pindown-device-lost").start(this::handleLoss);
  }

  private void handleLoss() {
    // Keys first, so that a listener finds every region dead.
    Cleanup.run("revoke the keys of a lost device", revokeKeys, Runnable::run);
    synchronized (this) {
      publishedLoss = new Event(Kind.DEVICE_LOST, device.name, OptionalInt.empty());
      publish(publishedLoss);
    }
  }

  private void publish(DeviceEvent event) {
    log.offer(event);
    subscribers.forEach(subscriber -> subscriber.offer(event));
  }

  /** Adds a listener. If the device is lost already, the listener is told so. */
  synchronized DeviceEvent.Subscription subscribe(Consumer<DeviceEvent> listener) {
    Subscriber subscriber = new Subscriber(listener);
    subscribers.add(subscriber);
    if (publishedLoss != null) {
      subscriber.offer(publishedLoss);
    }
    return subscriber;
  }

  /** Ends every subscription. It does not wait for a listener that is running. */
  synchronized void close() {
    subscribers.forEach(subscriber -> subscriber.closed = true);
    subscribers.clear();
  }

  private final class Subscriber implements DeviceEvent.Subscription {
    private final Consumer<DeviceEvent> listener;
    private final Executor thread = Housekeeping.newSerialExecutor("pindown-device-events");
    private volatile boolean closed;

    Subscriber(Consumer<DeviceEvent> listener) {
      this.listener = listener;
    }

    void offer(DeviceEvent event) {
      try {
        thread.execute(() -> deliver(event));
      } catch (Error e) {
        Telemetry.cannot("deliver an event", device.name, e);
      }
    }

    private void deliver(DeviceEvent event) {
      try {
        if (!closed) {
          listener.accept(event);
        }
      } catch (Throwable e) {
        Telemetry.cannot("run a listener for events", device.name, e);
      }
    }

    @Override
    public void close() {
      synchronized (DeviceEvents.this) {
        closed = true;
        subscribers.remove(this);
      }
    }
  }

  private record Event(Kind kind, String device, OptionalInt port) implements DeviceEvent {
    @Override
    public String toString() {
      return device + (port.isPresent() ? " port " + port.getAsInt() : "") + ": " + kind;
    }
  }
}
