package io.pindown.spi;

import io.pindown.Port;
import java.util.List;

/**
 * A driver's offer to serve a device. Of several claims on one name the highest rank wins, then the
 * driver whose name sorts first. The user's {@code driver=} option overrides both.
 *
 * @param device the name that users open it by, without {@code ?}
 * @param description a one-line description
 * @param rank how well the driver knows the device
 * @param ports the device's ports as they are now, or none if the driver cannot tell. {@code
 *     Pindown.open()} passes over a device that has ports and no active one.
 */
public record Claim(String device, String description, Rank rank, List<Port> ports) {
  /** Copies the list. */
  public Claim {
    ports = List.copyOf(ports);
  }

  /** Claims a device without telling its ports. */
  public Claim(String device, String description, Rank rank) {
    this(device, description, rank, List.of());
  }

  /** How well a driver knows a device, from worst to best. Constants may be added. */
  public enum Rank {
    /** Not hardware: no peer outside this process could use its keys. */
    SIMULATED,
    /** Not hardware, but its keys work in other processes, as over TCP. */
    SOFTWARE,
    /** Hardware that the driver reaches through a common interface. */
    GENERIC,
    /** Hardware of the driver's own family. */
    FAMILY,
    /** Hardware for which a vendor's plugin replaces the family's driver. */
    VENDOR
  }
}
