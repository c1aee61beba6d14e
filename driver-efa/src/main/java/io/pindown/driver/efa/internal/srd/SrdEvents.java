package io.pindown.driver.efa.internal.srd;

import io.pindown.spi.EventSource;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * The device's events, with the work of its ports added. A signal tells only that a port has
 * completions, so the thread that gets it polls the port to find out which queues to wake.
 */
public final class SrdEvents implements EventSource {
  final List<SrdPort> ports = new CopyOnWriteArrayList<>();
  private final EventSource device;

  /** Wraps the events of a verbs device. */
  public SrdEvents(EventSource device) {
    this.device = device;
  }

  @Override
  public void await(int timeoutMillis) {
    int millis = timeoutMillis < 0 ? Integer.MAX_VALUE : timeoutMillis;
    for (SrdPort port : ports) {
      millis = Math.min(millis, port.beforeSleep());
    }
    device.await(millis == Integer.MAX_VALUE ? -1 : millis);
    ports.forEach(SrdPort::afterSleep);
  }

  @Override
  public void wakeUp() {
    device.wakeUp();
  }
}
