package io.pindown.driver.libfabric.internal;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.fabric.FabricLibrary;
import io.pindown.ffi.internal.fabric.FiInfo;
import io.pindown.spi.Claim;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.Discovery;
import io.pindown.spi.Driver;
import io.pindown.spi.DriverContext;
import io.pindown.spi.DriverDevice;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Offers {@code fabric:tcp} and {@code fabric:efa}. Only listing or opening them loads libfabric.
 */
public final class FabricDriver implements Driver {
  private final Provider tcp;

  /** Creates the driver. */
  public FabricDriver() {
    this(Provider.TCP);
  }

  /** Creates one whose {@code fabric:tcp} is another provider, for tests. */
  public FabricDriver(Provider tcp) {
    this.tcp = tcp;
  }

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
    return "libfabric: TCP between processes and hosts, and EFA";
  }

  @Override
  public boolean opensByNameOnly() {
    return true;
  }

  @Override
  public Discovery discover(DriverContext context) {
    Optional<String> problem = FabricLibrary.unavailable();
    if (problem.isPresent()) {
      return Discovery.none(problem.get());
    }
    List<Claim> claims = new ArrayList<>();
    for (Provider provider : List.of(tcp, Provider.EFA)) {
      FabricSettings settings = FabricSettings.read(provider, DeviceOptions.parse(""));
      FiInfo.find(settings.query()).ifPresent(offer -> claims.add(claim(settings, offer)));
    }
    return claims.isEmpty()
        ? Discovery.none(noOffer(FabricSettings.read(tcp, DeviceOptions.parse(""))))
        : Discovery.of(claims);
  }

  private static Claim claim(FabricSettings settings, FiInfo offer) {
    try (offer) {
      return new Claim(
          settings.provider().device,
          FabricDevice.describe(settings, offer),
          settings.provider().overIp ? Claim.Rank.SOFTWARE : Claim.Rank.GENERIC,
          settings.local().map(LocalAddress::ports).orElse(List.of()));
    }
  }

  @Override
  public DriverDevice open(String device, DeviceOptions options, DriverContext context) {
    FabricSettings settings = FabricSettings.read(provider(device), options);
    Optional<String> problem = FabricLibrary.unavailable();
    if (problem.isPresent()) {
      throw cannotOpen(Reason.UNAVAILABLE, device, problem.get());
    }
    FiInfo offer =
        FiInfo.find(settings.query())
            .orElseThrow(() -> cannotOpen(Reason.UNAVAILABLE, device, noOffer(settings)));
    try {
      return new FabricDevice(settings, offer);
    } catch (RuntimeException | Error e) {
      offer.close();
      throw e;
    }
  }

  private Provider provider(String device) {
    return switch (device) {
      case "fabric:tcp" -> tcp;
      case "fabric:efa" -> Provider.EFA;
      case "fabric:shm" ->
          throw cannotOpen(
              Reason.UNSUPPORTED,
              device,
              "that provider installs signal handlers and does not enforce keys (use fabric:tcp)");
      case "fabric:verbs" ->
          throw cannotOpen(
              Reason.UNSUPPORTED,
              device,
              "Pindown drives such adapters itself (open one by its own name, such as mlx5_0)");
      default ->
          throw cannotOpen(
              Reason.NOT_FOUND, device, "libfabric's devices are fabric:tcp and fabric:efa");
    };
  }

  private static String noOffer(FabricSettings settings) {
    String library = FabricLibrary.description();
    return settings
        .local()
        .map(local ->
            "%s has no tcp provider for %s (if FI_PROVIDER or FI_TCP_IFACE is set, it must allow that)"
                .formatted(library, local.literal()))
        .orElseGet(() ->
            "%s finds no EFA adapter%s (it needs an instance with EFA, and a build with the efa provider, such as Amazon's)"
                .formatted(library, settings.adapter().map(name -> " " + name).orElse("")));
  }

  private static PindownException cannotOpen(Reason reason, String device, String because) {
    return new PindownException(reason, "Cannot open %s, because %s.".formatted(device, because));
  }
}
