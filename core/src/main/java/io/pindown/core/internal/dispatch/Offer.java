package io.pindown.core.internal.dispatch;

import io.pindown.DeviceInfo;
import io.pindown.Port;
import io.pindown.core.internal.dispatch.DriverCatalog.Loaded;
import io.pindown.spi.Claim;
import java.util.Comparator;
import java.util.List;

/** A claim, with the driver that made it. */
record Offer(Loaded source, Claim claim) implements DeviceInfo {
  /** The order of competing claims, which {@link Claim} states. */
  static final Comparator<Offer> BEST_FIRST =
      Comparator.comparing((Offer offer) -> offer.claim.rank())
          .reversed()
          .thenComparing(Offer::driver);

  @Override
  public String name() {
    return claim.device();
  }

  @Override
  public String driver() {
    return source.name();
  }

  @Override
  public String description() {
    return claim.description();
  }

  @Override
  public boolean isHardware() {
    return claim.rank().compareTo(Claim.Rank.GENERIC) >= 0;
  }

  @Override
  public List<Port> ports() {
    return claim.ports();
  }

  /** Returns whether the driver reports ports, and none of them is active. */
  boolean isKnownToBeDown() {
    return !ports().isEmpty()
        && ports().stream().noneMatch(port -> port.state() == Port.State.ACTIVE);
  }

  @Override
  public String toString() {
    return name() + " (" + driver() + ": " + description() + ")";
  }
}
