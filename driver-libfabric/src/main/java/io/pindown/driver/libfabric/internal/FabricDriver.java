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
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Offers {@code fabric:efa}. Only listing or opening it loads libfabric. */
public final class FabricDriver implements Driver {
  private static final Path EFA_KERNEL_DRIVER = Path.of("/sys/module/efa");

  /** Creates the driver. */
  public FabricDriver() {}

  @Override
  public int spiVersion() {
    return SPI_VERSION;
  }

  @Override
  public String name() {
    return "libfabric";
  }

  @Override
  public String description() {
    return "libfabric: EFA";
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
    // To ask libfabric what it offers would start all its providers, so it is asked only about EFA.
    List<Claim> claims = new ArrayList<>();
    if (Files.exists(EFA_KERNEL_DRIVER)) {
      FabricSettings efa = FabricSettings.read(Provider.EFA, DeviceOptions.parse(""));
      FiInfo.find(efa.query()).ifPresent(offer -> claims.add(claim(efa, offer)));
    }
    return claims.isEmpty() ? Discovery.none("there is no EFA adapter") : Discovery.of(claims);
  }

  private static Claim claim(FabricSettings efa, FiInfo offer) {
    try (offer) {
      return new Claim(
          efa.provider().device, FabricDevice.describe(efa, offer), Claim.Rank.GENERIC);
    }
  }

  @Override
  public DriverDevice open(String device, DeviceOptions options, DriverContext context) {
    FabricSettings settings = FabricSettings.read(Provider.EFA, options);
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
