package io.pindown.core.management;

import java.util.List;

/** The figures of {@link io.pindown.DomainStats}, and what they are made of. */
public interface DomainMXBean {
  /** Returns the live registrations, those of caches and pools included. */
  long getRegistrations();

  /** Returns the bytes that they pin. */
  long getPinnedBytes();

  /** Lists the registrations: regions from {@code register}, cache entries and pool slabs. */
  List<LiveRegion> listRegions();

  /** Lists the bytes that each remote key opens. A shared key is its registration's own. */
  List<LiveRegion> listKeys();
}
