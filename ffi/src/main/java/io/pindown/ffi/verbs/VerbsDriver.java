package io.pindown.ffi.verbs;

import io.pindown.ffi.internal.verbs.VerbsDevice;
import io.pindown.ffi.internal.verbs.device.DeviceList;
import io.pindown.ffi.internal.verbs.device.ListedDevice;
import io.pindown.spi.Claim;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.Discovery;
import io.pindown.spi.Driver;
import io.pindown.spi.DriverContext;
import io.pindown.spi.DriverDevice;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * A driver whose hardware side is libibverbs: it lists, opens and adopts the devices of a family,
 * with regions and endpoints. Vendors extend it, and add a name and perhaps a model.
 *
 * {@snippet :
 * public final class AcmeDriver extends VerbsDriver {
 *   public AcmeDriver() {
 *     super(VerbsFamily.ofPci(0x1234, 0x0001, 0x0002).orKernelDriver("acme"));
 *   }
 *
 *   public int spiVersion() { return SPI_VERSION; }
 *   public String name() { return "acme"; }
 *   public String description() { return "Acme adapters"; }
 * }
 * }
 */
public abstract class VerbsDriver implements Driver {
  private final VerbsFamily family;

  /** Serves the devices of a family. It loads no library yet. */
  protected VerbsDriver(VerbsFamily family) {
    this.family = Objects.requireNonNull(family, "family");
  }

  @Override
  public final Discovery discover(DriverContext context) {
    try (DeviceList devices = DeviceList.list()) {
      List<Claim> claims = devices.all().stream().filter(family::has).map(this::offer).toList();
      return claims.isEmpty()
          ? Discovery.none(devices.problem().orElse("no RDMA device here is of its family"))
          : Discovery.of(claims);
    }
  }

  /** Opens a device. An override may read more options, or wrap the result. */
  @Override
  public DriverDevice open(String device, DeviceOptions options, DriverContext context) {
    try (DeviceList devices = DeviceList.list()) {
      return VerbsDevice.open(devices.named(device), options, family.rules());
    }
  }

  @Override
  public final Optional<Claim> claim(MemorySegment nativeDomain, DriverContext context) {
    try (DeviceList devices = DeviceList.list()) {
      return devices.ownerOf(nativeDomain).filter(family::has).map(this::offer);
    }
  }

  /** Borrows an {@code ibv_pd}. An override may wrap the result. */
  @Override
  public Adoption adopt(MemorySegment nativeDomain, DriverContext context) {
    try (DeviceList devices = DeviceList.list()) {
      return VerbsDevice.adopt(devices.requireOwnerOf(nativeDomain), nativeDomain, family.rules());
    }
  }

  private Claim offer(ListedDevice device) {
    return new Claim(
        device.name(), device.description(), family.rank(), VerbsDevice.portsOf(device));
  }
}
