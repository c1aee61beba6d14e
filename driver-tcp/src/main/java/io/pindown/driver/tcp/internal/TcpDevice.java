package io.pindown.driver.tcp.internal;

import io.pindown.Capabilities;
import io.pindown.Handshake;
import io.pindown.Port;
import io.pindown.driver.tcp.internal.rdmap.Buffers;
import io.pindown.driver.tcp.internal.setup.TcpSetup;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.connect.Connector;
import java.util.List;
import java.util.Optional;

/** An open {@code fabric:tcp}. */
final class TcpDevice implements DriverDevice {
  static final long MAX_LENGTH = 1L << 31;

  /** The most reads and atomic operations in flight each way, which is also Soft-iWARP's limit. */
  private static final int MAX_READS = 128;

  final TcpSettings settings;
  final TcpSetup setup;
  final TcpEvents events;

  TcpDevice(TcpSettings settings) {
    this.settings = settings;
    setup =
        new TcpSetup(
            settings.local().address(), settings.crc(), MAX_READS, settings.connectTimeout());
    events = new TcpEvents(settings.tick());
  }

  static String describe(LocalAddress local) {
    return "TCP on " + local.literal() + ", as iWARP in Java";
  }

  @Override
  public String description() {
    return describe(settings.local());
  }

  @Override
  public Capabilities capabilities() {
    return Capabilities.builder()
        .pinning(Capabilities.Pinning.NONE)
        .realBusAddresses(false)
        .copiesWithCpu(true)
        .keys(Capabilities.Keys.TABLE)
        .maxRegions(TcpDomain.MAX_REGIONS)
        .maxMessageLength(MAX_LENGTH)
        .maxMessageRegions(Buffers.MAX)
        .atomics(true)
        .immediateData(true)
        .emptyMessages(true)
        .sharedReceives(true)
        .build();
  }

  @Override
  public Optional<Connector> connector(Handshake handshake) {
    return Optional.of(setup.connector(handshake));
  }

  @Override
  public List<Port> ports() {
    return settings.local().ports();
  }

  @Override
  public DriverDomain newDomain() {
    return new TcpDomain(this);
  }

  @Override
  public void close() {
    try (events) {
      setup.close();
    }
  }
}
