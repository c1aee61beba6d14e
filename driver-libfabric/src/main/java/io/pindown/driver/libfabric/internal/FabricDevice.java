package io.pindown.driver.libfabric.internal;

import io.pindown.Capabilities;
import io.pindown.Port;
import io.pindown.ffi.internal.fabric.FabricLibrary;
import io.pindown.ffi.internal.fabric.FiFabric;
import io.pindown.ffi.internal.fabric.FiInfo;
import io.pindown.ffi.internal.fabric.IoVector;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.DriverDomain;
import java.util.List;

/** One of libfabric's providers, on one address or adapter. */
final class FabricDevice implements DriverDevice {
  static final long MAX_LENGTH = 1L << 31;

  private final FabricSettings settings;
  private final FiFabric fabric;
  private final FabricEvents events;
  private boolean closed;

  /** Takes over the offer, unless it throws. */
  FabricDevice(FabricSettings settings, FiInfo offer) {
    this.settings = settings;
    events = new FabricEvents(settings.tick());
    try {
      fabric = FiFabric.open(offer);
    } catch (RuntimeException | Error e) {
      events.close();
      throw e;
    }
  }

  static String describe(FabricSettings settings, FiInfo offer) {
    return settings
        .local()
        .map(FabricDevice::describe)
        .orElseGet(() -> "EFA " + offer.domainName() + ", through " + FabricLibrary.description());
  }

  static String describe(LocalAddress local) {
    return "TCP on " + local.literal() + ", through " + FabricLibrary.description();
  }

  @Override
  public String description() {
    return describe(settings, fabric.info());
  }

  @Override
  public Capabilities capabilities() {
    boolean pins = settings.provider() == Provider.EFA;
    long providerRegions = pins ? fabric.info().maxRegions() : 0;
    return Capabilities.builder()
        .pinning(pins ? Capabilities.Pinning.KERNEL : Capabilities.Pinning.NONE)
        .realBusAddresses(pins)
        .copiesWithCpu(true)
        .maxRegions(
            providerRegions > 0 ? Math.min(providerRegions, KeyTable.CAPACITY) : KeyTable.CAPACITY)
        .maxMessageLength(MAX_LENGTH)
        .maxMessageRegions((int) Math.min(IoVector.CAPACITY, fabric.info().maxBuffers()))
        .atomics(true)
        .immediateData(true)
        .emptyMessages(true)
        .sharedReceives(true)
        .build();
  }

  @Override
  public List<Port> ports() {
    return settings.local().map(LocalAddress::ports).orElse(List.of());
  }

  @Override
  public DriverDomain newDomain() {
    return new FabricDomain(fabric, settings, events);
  }

  @Override
  public void close() {
    if (closed) {
      return;
    }
    closed = true;
    try (events;
        var _ = fabric.info()) {
      fabric.close();
    }
  }
}
