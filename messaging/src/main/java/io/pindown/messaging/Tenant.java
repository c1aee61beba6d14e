package io.pindown.messaging;

import io.pindown.Domain;
import java.util.Objects;

/**
 * Where a client is served. Its connections are in the domain, so no key of another domain works
 * for it, whatever it guesses.
 *
 * @param domain on the messenger's device. Closing it ends the tenant's sessions, and no others.
 * @param handler takes the client's messages
 */
public record Tenant(Domain domain, Handler handler) {
  /** Checks that neither is null. */
  public Tenant {
    Objects.requireNonNull(domain, "domain");
    Objects.requireNonNull(handler, "handler");
  }
}
