package io.pindown.driver.efa.internal;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.Port;
import io.pindown.driver.efa.internal.srd.SrdEvents;
import io.pindown.driver.efa.internal.srd.SrdQueues;
import io.pindown.driver.efa.internal.srd.SrdSettings;
import io.pindown.driver.tcp.internal.rdmap.Buffers;
import io.pindown.ffi.internal.efa.EfaAdapter;
import io.pindown.spi.DeviceEventSink;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.EventSource;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;

/** A verbs device, which registers memory, with connections over SRD added. */
final class EfaDevice implements DriverDevice {
  private final DriverDevice verbs;
  private final EfaAdapter adapter;
  private final SrdSettings settings;
  private final SrdEvents events;

  EfaDevice(DriverDevice verbs, EfaAdapter adapter, SrdSettings settings) {
    this.verbs = verbs;
    this.adapter = adapter;
    this.settings = settings;
    events = new SrdEvents(adapter.events());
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
        .maxMessageLength(SrdQueues.maxLength(adapter))
        .build();
  }

  @Override
  public DriverDomain newDomain() {
    return new EfaDomain(
        verbs.newDomain(), verbs.capabilities().access(), adapter, settings, events);
  }

  @Override
  public List<Port> ports() {
    return verbs.ports();
  }

  @Override
  public Optional<EventSource> watchEvents(DeviceEventSink sink) {
    return verbs.watchEvents(sink).map(_ -> events);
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
