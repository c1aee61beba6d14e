package io.pindown.driver.tcp.internal;

import io.pindown.Capabilities;
import io.pindown.Handshake;
import io.pindown.Port;
import io.pindown.driver.tcp.internal.rdmap.Buffers;
import io.pindown.driver.tcp.internal.rdmap.RdmapStream;
import io.pindown.driver.tcp.internal.setup.MeetingPoint;
import io.pindown.driver.tcp.internal.setup.PindownHandshake;
import io.pindown.driver.tcp.internal.setup.StandardHandshake;
import io.pindown.ffi.internal.socket.SocketHandshake;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.connect.Connector;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** An open {@code fabric:tcp}. */
final class TcpDevice implements DriverDevice {
  static final long MAX_LENGTH = 1L << 31;

  private static final long DAY_MS = 86_400_000;
  private static final int RECEIVE_DEPTH = 1 << 20;

  /** The address in the {@code EndpointAddress} of its endpoints. */
  final LocalAddress local;

  /** How long a peer that owes an answer may be silent. */
  final long peerTimeoutMillis;

  final ConnectionLimits limits;
  final MeetingPoint meetingPoint;
  final TcpEvents events;

  private final boolean crc;

  TcpDevice(DeviceOptions options) {
    local = LocalAddress.choose(options.text("address"), options.text("interface"));
    crc = options.flag("crc", false);
    // Longer than on an adapter, since here a garbage collection silences the peer.
    peerTimeoutMillis = options.number("peerTimeoutMs", 10_000, 1, DAY_MS);
    Duration heartbeat = Duration.ofMillis(options.number("heartbeatMs", 1_000, 0, DAY_MS));
    Duration dialling = Duration.ofMillis(options.number("connectTimeoutMs", 30_000, 0, DAY_MS));
    limits =
        new ConnectionLimits(
            RdmapStream.SEND_DEPTH,
            RECEIVE_DEPTH,
            MAX_LENGTH,
            ConnectionLimits.Ordering.EXCEPT_AFTER_READS,
            heartbeat,
            dialling);
    meetingPoint = new MeetingPoint(local.address(), crc, dialling);
    events = new TcpEvents(Math.clamp(peerTimeoutMillis / 16, 2, 250));
  }

  @Override
  public String description() {
    return local.description();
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
    return Optional.of(
        SocketHandshake.connector(socket ->
            handshake == Handshake.RDMA_CM
                ? new StandardHandshake(socket, crc)
                : new PindownHandshake(socket, crc)));
  }

  @Override
  public List<Port> ports() {
    return local.ports();
  }

  @Override
  public DriverDomain newDomain() {
    return new TcpDomain(this);
  }

  @Override
  public void close() {
    try (events) {
      meetingPoint.close();
    }
  }
}
