package io.pindown.testkit;

import io.pindown.Capabilities;
import io.pindown.DmaBuf;
import io.pindown.Port;
import io.pindown.spi.DeviceEventSink;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.EventSource;
import io.pindown.spi.HostMemory;
import io.pindown.spi.PortSnapshot;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.RegionRequest;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicBoolean;

/** A simulated device with queues, ports and dma-buf, which is right except for its defect. */
record BrokenQueueDevice(Defect defect, DriverDevice real) implements DriverDevice {
  @Override
  public String description() {
    return defect.name();
  }

  @Override
  public Capabilities capabilities() {
    return real.capabilities();
  }

  @Override
  public List<Port> ports() {
    return defect == Defect.PORTS_COUNTED_FROM_ZERO
        ? List.of(
            new PortSnapshot(
                0,
                Port.State.ACTIVE,
                Port.LinkLayer.UNSPECIFIED,
                OptionalLong.empty(),
                4096,
                List.of()))
        : real.ports();
  }

  @Override
  public Optional<EventSource> watchEvents(DeviceEventSink sink) {
    return real.watchEvents(
        new DeviceEventSink() {
          @Override
          public void portChanged(int port, boolean active) {
            if (defect != Defect.PORT_EVENTS_DROPPED) {
              sink.portChanged(port, active);
            }
          }

          @Override
          public void deviceLost() {
            if (defect != Defect.LOSS_NOT_REPORTED) {
              sink.deviceLost();
            }
          }
        });
  }

  @Override
  public Optional<HostMemory> hostMemory() {
    return real.hostMemory();
  }

  @Override
  public DriverDomain newDomain() {
    return new BrokenDomain(defect, real.newDomain(), new Revocations(defect));
  }

  @Override
  public void close() {
    real.close();
  }

  private record BrokenDomain(Defect defect, DriverDomain real, Revocations revocations)
      implements DriverDomain {
    @Override
    public DriverRegion register(RegionRequest request) {
      DriverRegion region = real.register(request);
      return new Keys(region.localKey(), region.remoteKey(), () -> revocations.revoke(region));
    }

    @Override
    public DriverRegion registerDmaBuf(DmaBuf buffer, RegionRequest request) {
      long offset = defect == Defect.DMA_BUF_OFFSET_DROPPED ? 0 : buffer.offset();
      return real.registerDmaBuf(
          DmaBuf.of(buffer.fd(), offset, buffer.length()),
          new RegionRequest(
              offset,
              request.length(),
              request.access(),
              request.options(),
              request.keyAccess(),
              false));
    }

    @Override
    public DriverQueue newQueue(QueueRequest request) {
      AtomicBoolean silent = new AtomicBoolean(defect == Defect.NEVER_SIGNALS);
      Runnable onReady =
          () -> {
            if (!silent.getAndSet(
                defect == Defect.NEVER_SIGNALS || defect == Defect.SIGNALS_ONCE)) {
              request.onReady().run();
            }
          };
      QueueRequest altered =
          new QueueRequest(request.sharedReceiveDepth(), request.maxConnections(), onReady);
      return new BrokenQueue(defect, real.newQueue(altered), revocations);
    }

    @Override
    public void close() {
      real.close();
    }
  }

  private record Keys(long localKey, long remoteKey, Runnable revoke) implements DriverRegion {
    @Override
    public void deregister() {
      revoke.run();
    }
  }
}
