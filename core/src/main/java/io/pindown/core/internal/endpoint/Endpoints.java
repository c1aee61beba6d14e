package io.pindown.core.internal.endpoint;

import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.core.internal.call.DriverFailures;
import io.pindown.core.internal.region.DomainRegistrations;
import io.pindown.core.internal.region.Registration;
import io.pindown.core.internal.region.Transfers;
import io.pindown.spi.DriverEndpoint;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The open endpoints of one domain. */
public final class Endpoints implements Transfers {
  private final Set<OpenEndpoint> open = ConcurrentHashMap.newKeySet();

  /** Takes over a driver's endpoint. */
  public Endpoint add(DriverEndpoint driver, EndpointOptions options, DomainRegistrations domain) {
    try {
      OpenEndpoint endpoint = new OpenEndpoint(driver, options, domain, open::remove);
      open.add(endpoint);
      return endpoint;
    } catch (RuntimeException e) {
      DriverFailures.quietly("close an endpoint", driver::close);
      throw e;
    }
  }

  @Override
  public void abortThoseOn(Registration registration) {
    open.forEach(endpoint -> endpoint.abortIfUsing(registration));
  }

  @Override
  public void failThoseOn(Registration registration) {
    open.forEach(endpoint -> endpoint.failThoseOn(registration));
  }

  /** Closes them all. */
  public void closeAll() {
    open.forEach(OpenEndpoint::close);
  }
}
