package io.pindown.core.internal.queue;

import io.pindown.core.internal.connect.Handshakes;
import io.pindown.core.internal.region.DomainRegistrations;
import java.util.function.Supplier;

/** What a queue or an endpoint needs of its domain. Any thread may call it. */
public interface QueueDomain {
  /** Returns the domain's registrations, which also know the device's limits. */
  DomainRegistrations registrations();

  /** Returns the handshakes of the domain's device. */
  Handshakes handshakes();

  /**
   * Calls the driver to create something. At a limit, idle registrations give way and it is tried
   * again.
   *
   * @param operation completes "Cannot ..."
   */
  <T> T create(String operation, Supplier<T> call);

  /** Stops closing this part with the domain, because it has closed. */
  void forget(Part part);

  /**
   * An endpoint, a queue or a listener. If an Error cuts its close short, the next call finishes
   * it.
   */
  interface Part {
    /** Closes it. */
    void close();
  }
}
