package ${package};

#if ($dataPath == "true")
import io.pindown.spi.Claim;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.Discovery;
import io.pindown.spi.Driver;
import io.pindown.spi.DriverContext;
import io.pindown.spi.DriverDevice;
import java.util.List;

/** Claims one device, which moves data between the connections of this process. */
public final class ${classPrefix}Driver implements Driver {
  /** Called by {@link java.util.ServiceLoader}. */
  public ${classPrefix}Driver() {}

  @Override
  public int spiVersion() {
    return SPI_VERSION;
  }

  @Override
  public String name() {
    return "${driverName}";
  }

  @Override
  public String description() {
    return ${classPrefix}Device.DESCRIPTION;
  }

  @Override
  public Discovery discover(DriverContext context) {
    // The rank says that no other process can use the device's keys.
    return Discovery.of(List.of(new Claim("${driverName}0", description(), Claim.Rank.SIMULATED)));
  }

  @Override
  public DriverDevice open(String device, DeviceOptions options, DriverContext context) {
    return new ${classPrefix}Device();
  }
}
#else
import io.pindown.ffi.verbs.VerbsDriver;
import io.pindown.ffi.verbs.VerbsFamily;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.model.Model;
import java.util.Optional;

/** Claims the adapter's devices through libibverbs, and offers its model. */
public final class ${classPrefix}Driver extends VerbsDriver {
  // No PCI device has these ids, so the driver claims nothing until they are the adapter's own.
  private static final int PCI_VENDOR = 0xffff;
  private static final int PCI_DEVICE = 0xffff;

  /** Called by {@link java.util.ServiceLoader}. */
  public ${classPrefix}Driver() {
    super(VerbsFamily.ofPci(PCI_VENDOR, PCI_DEVICE));
  }

  @Override
  public int spiVersion() {
    return SPI_VERSION;
  }

  @Override
  public String name() {
    return "${driverName}";
  }

  @Override
  public String description() {
    return "${classPrefix} adapters";
  }

  @Override
  public Optional<Model> model(DeviceOptions options) {
    return Optional.of(new ${classPrefix}Model(options));
  }
}
#end
