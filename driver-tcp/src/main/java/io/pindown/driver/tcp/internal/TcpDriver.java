package io.pindown.driver.tcp.internal;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.Claim;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.Discovery;
import io.pindown.spi.Driver;
import io.pindown.spi.DriverContext;
import io.pindown.spi.DriverDevice;
import java.util.List;
import java.util.Optional;

/** Offers {@code fabric:tcp}. */
public final class TcpDriver implements Driver {
  private static final String DEVICE = "fabric:tcp";

  @Override
  public int spiVersion() {
    return SPI_VERSION;
  }

  @Override
  public String name() {
    return "fabric";
  }

  @Override
  public String description() {
    return "iWARP in Java, over TCP between processes and hosts";
  }

  @Override
  public boolean opensByNameOnly() {
    return true;
  }

  @Override
  public Discovery discover(DriverContext context) {
    LocalAddress local = LocalAddress.choose(Optional.empty(), Optional.empty());
    return Discovery.of(
        List.of(new Claim(DEVICE, local.description(), Claim.Rank.SOFTWARE, local.ports())));
  }

  @Override
  public DriverDevice open(String device, DeviceOptions options, DriverContext context) {
    return switch (device) {
      case DEVICE -> new TcpDevice(options);
      case "fabric:efa" ->
          throw cannotOpen(Reason.NOT_FOUND, device, "pindown-driver-efa is not installed");
      case "fabric:shm" ->
          throw cannotOpen(
              Reason.UNSUPPORTED, device, "shared memory cannot enforce keys (use fabric:tcp)");
      case "fabric:verbs" ->
          throw cannotOpen(
              Reason.UNSUPPORTED, device, "such an adapter is opened by its own name, as mlx5_0");
      default ->
          throw cannotOpen(
              Reason.NOT_FOUND, device, "the names of this kind are fabric:tcp and fabric:efa");
    };
  }

  private static PindownException cannotOpen(Reason reason, String device, String because) {
    return new PindownException(reason, "Cannot open %s, because %s.".formatted(device, because));
  }
}
