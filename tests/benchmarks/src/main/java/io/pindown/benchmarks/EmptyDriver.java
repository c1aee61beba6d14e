package io.pindown.benchmarks;

import io.pindown.Capabilities;
import io.pindown.Device;
import io.pindown.PindownException;
import io.pindown.core.PindownBuilder;
import io.pindown.spi.Claim;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.Discovery;
import io.pindown.spi.Driver;
import io.pindown.spi.DriverContext;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;

/** A driver that does nothing, as the callbacks of the UCX peer do nothing. */
final class EmptyDriver implements Driver, DriverDevice, DriverDomain {
  static Device open() {
    return PindownBuilder.empty().driver(new EmptyDriver()).build().open("empty");
  }

  @Override
  public DriverDevice open(String device, DeviceOptions options, DriverContext context) {
    return this;
  }

  @Override
  public int spiVersion() {
    return SPI_VERSION;
  }

  @Override
  public String name() {
    return "empty";
  }

  @Override
  public String description() {
    return "registers nothing";
  }

  @Override
  public Discovery discover(DriverContext context) {
    return Discovery.of(List.of(new Claim(name(), description(), Claim.Rank.SIMULATED)));
  }

  @Override
  public Capabilities capabilities() {
    return Capabilities.builder().pinning(Capabilities.Pinning.NONE).endpoints(false).build();
  }

  @Override
  public DriverDomain newDomain() {
    return this;
  }

  @Override
  public DriverRegion register(RegionRequest request) {
    return new Keys(request.address(), request.address());
  }

  @Override
  public DriverQueue newQueue(QueueRequest request) {
    throw new PindownException(
        PindownException.Reason.UNSUPPORTED, "The empty driver moves no data.");
  }

  @Override
  public Optional<MemorySegment> nativeHandle() {
    return Optional.empty();
  }

  @Override
  public void close() {}

  private record Keys(long localKey, long remoteKey) implements DriverRegion {
    @Override
    public void deregister() {}
  }
}
