package io.pindown.core.internal.dispatch;

import io.pindown.DeviceInfo;
import io.pindown.Port;
import io.pindown.core.internal.dispatch.DriverCatalog.Loaded;
import io.pindown.spi.Claim;
import java.util.Comparator;
import java.util.List;

/** A claim on a device, with the driver that made it. */
record Offer(Loaded source, String name, String description, Claim.Rank rank, List<Port> ports)
    implements DeviceInfo {
  /** The order of competing claims, which {@link Claim} states. */
  static final Comparator<Offer> BEST_FIRST =
      Comparator.comparing(Offer::rank).reversed().thenComparing(Offer::driver);

  Offer(Loaded source, Claim claim) {
    this(source, claim.device(), claim.description(), claim.rank(), claim.ports());
  }

  @Override
  public String driver() {
    return source.name();
  }

  @Override
  public boolean isHardware() {
    return rank.compareTo(Claim.Rank.GENERIC) >= 0;
  }

  /** Returns whether the driver reports ports, and none of them is active. */
  boolean isKnownToBeDown() {
    return !ports.isEmpty() && ports.stream().noneMatch(port -> port.state() == Port.State.ACTIVE);
  }

  @Override
  public String toString() {
    return name + " (" + driver() + ": " + description + ")";
  }
}
