package io.pindown.driver.efa.internal.srd;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.Port;
import io.pindown.driver.tcp.internal.rdmap.Buffers;
import io.pindown.ffi.internal.efa.EfaAdapter;
import io.pindown.spi.DeviceEventSink;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.EventSource;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * A verbs device, which registers memory, with connections over SRD added. As an event source it
 * also works for its ports: a signal tells only that a port has completions, so the thread that
 * gets it polls the port to find out which queues to wake.
 */
public final class SrdDevice implements DriverDevice, EventSource {
  private static final long DAY_MS = Duration.ofDays(1).toMillis();

  final EfaAdapter adapter;
  final List<SrdPort> openPorts = new CopyOnWriteArrayList<>();

  // The options, which docs/operator/efa.md explains.
  final long peerTimeoutMillis;
  final Duration heartbeat;
  final Duration connectTimeout;

  /** Silence is counted in ticks, so a pause of this process does not count against its peers. */
  final int tickMillis;

  /** The most bytes of a message, and of one piece of a read or a write. */
  final long maxLength;

  private final DriverDevice verbs;

  public SrdDevice(DriverDevice verbs, EfaAdapter adapter, DeviceOptions options) {
    this.verbs = verbs;
    this.adapter = adapter;
    // Longer than on other adapters, since here a garbage collection can silence the peer.
    peerTimeoutMillis = options.number("peerTimeoutMs", 10_000, 1, DAY_MS);
    heartbeat = Duration.ofMillis(options.number("heartbeatMs", 1_000, 0, DAY_MS));
    connectTimeout = Duration.ofMillis(options.number("connectTimeoutMs", 30_000, 0, DAY_MS));
    tickMillis = Math.clamp(peerTimeoutMillis / 16, 1, 250);
    maxLength = adapter.reads() ? Math.min(adapter.maxTransfer(), 1 << 30) : 1 << 30;
  }

  @Override
  public String description() {
    return verbs.description();
  }

  @Override
  public Capabilities capabilities() {
    Access reads = adapter.reads() ? Access.REMOTE_READ : Access.LOCAL_READ;
    return verbs.capabilities().toBuilder()
        .access(Access.REMOTE_READ.and(Access.REMOTE_WRITE).and(Access.REMOTE_ATOMIC))
        .adapterAccess(adapter.writes() ? reads.and(Access.REMOTE_WRITE) : reads)
        .copiesWithCpu(true)
        .endpoints(true)
        .atomics(true)
        .immediateData(true)
        .emptyMessages(true)
        .sharedReceives(true)
        .maxMessageRegions(Buffers.MAX)
        .maxMessageLength(maxLength)
        .build();
  }

  @Override
  public DriverDomain newDomain() {
    return new SrdDomain(this, verbs.newDomain(), verbs.capabilities().access());
  }

  @Override
  public List<Port> ports() {
    return verbs.ports();
  }

  @Override
  public Optional<EventSource> watchEvents(DeviceEventSink sink) {
    return verbs.watchEvents(sink).map(_ -> this);
  }

  @Override
  public void await(int timeoutMillis) {
    int millis = timeoutMillis < 0 ? Integer.MAX_VALUE : timeoutMillis;
    for (SrdPort port : openPorts) {
      millis = Math.min(millis, port.beforeSleep());
    }
    adapter.device().events().await(millis);
    openPorts.forEach(SrdPort::afterSleep);
  }

  @Override
  public void wakeUp() {
    adapter.device().events().wakeUp();
  }

  @Override
  public Optional<MemorySegment> nativeHandle() {
    return verbs.nativeHandle();
  }

  @Override
  public void close() {
    verbs.close();
  }
}
