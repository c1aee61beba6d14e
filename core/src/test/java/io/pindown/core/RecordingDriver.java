package io.pindown.core;

import io.pindown.Capabilities;
import io.pindown.Device;
import io.pindown.DmaBuf;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Port;
import io.pindown.spi.Claim;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.DeviceEventSink;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.Discovery;
import io.pindown.spi.Driver;
import io.pindown.spi.DriverContext;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.EventSource;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** A driver that touches no memory, records what the core asks, and finishes nothing by itself. */
class RecordingDriver implements Driver {
  final Map<Long, RegionRequest> live = new ConcurrentHashMap<>();
  final AtomicLong registered = new AtomicLong();
  final List<String> events = new CopyOnWriteArrayList<>();
  final List<ScriptedQueue> queues = new CopyOnWriteArrayList<>();
  volatile Consumer<RegionRequest> beforeRegister = _ -> {};
  volatile Runnable beforeDeregister = () -> {};
  volatile Runnable beforeCreate = () -> {};
  volatile Runnable beforeClose = () -> {};
  volatile OptionalLong remoteAddress = OptionalLong.empty();
  volatile List<Port> ports = List.of();
  volatile ConnectionLimits connectionLimits = ScriptedQueue.ROOMY;
  volatile EventSource eventSource;
  volatile DeviceEventSink sink;
  volatile boolean deregisteredTwice;
  volatile int maxKeys = Integer.MAX_VALUE;
  final Capabilities.Builder limits = Capabilities.builder().pinning(Capabilities.Pinning.NONE);

  private final String name;
  private final List<Claim> claims;

  RecordingDriver() {
    this("fake", new Claim("fake0", "a fake", Claim.Rank.GENERIC));
  }

  RecordingDriver(String name, Claim... claims) {
    this.name = name;
    this.claims = List.of(claims);
  }

  Device open() {
    return PindownBuilder.empty().driver(this).onLeak(_ -> {}).build().open();
  }

  @Override
  public DriverDevice open(String device, DeviceOptions options, DriverContext context) {
    options.flag("turbo", false);
    beforeCreate.run();
    return new FakeDevice();
  }

  @Override
  public int spiVersion() {
    return SPI_VERSION;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public String description() {
    return "records calls";
  }

  @Override
  public Discovery discover(DriverContext context) {
    return claims.isEmpty() ? Discovery.none("the cable is out") : Discovery.of(claims);
  }

  @Override
  public Optional<Claim> claim(MemorySegment nativeDomain, DriverContext context) {
    return claims.stream().findFirst();
  }

  @Override
  public Adoption adopt(MemorySegment nativeDomain, DriverContext context) {
    return new Adoption(new FakeDevice(), new FakeDomain());
  }

  private final class FakeDevice implements DriverDevice {
    @Override
    public String description() {
      return "a fake";
    }

    @Override
    public Capabilities capabilities() {
      return limits.build();
    }

    @Override
    public DriverDomain newDomain() {
      beforeCreate.run();
      return new FakeDomain();
    }

    @Override
    public List<Port> ports() {
      return ports;
    }

    @Override
    public Optional<EventSource> watchEvents(DeviceEventSink events) {
      sink = events;
      return Optional.ofNullable(eventSource);
    }

    @Override
    public void close() {
      events.add("close device");
    }
  }

  private final class FakeDomain implements DriverDomain {
    @Override
    public DriverRegion register(RegionRequest request) {
      beforeRegister.accept(request);
      if (live.size() >= maxKeys) {
        throw new PindownException(Reason.KEY_LIMIT, "no key");
      }
      long key = registered.incrementAndGet();
      live.put(key, request);
      return new FakeRegion(key);
    }

    @Override
    public DriverRegion registerDmaBuf(DmaBuf buffer, RegionRequest request) {
      events.add("register " + buffer);
      return register(request);
    }

    @Override
    public DriverQueue newQueue(QueueRequest request) {
      ScriptedQueue queue = new ScriptedQueue(request, connectionLimits);
      queue.beforeCreate = () -> beforeCreate.run();
      queue.beforeClose = () -> events.add("close endpoint with " + live.size() + " keys");
      queues.add(queue);
      return queue;
    }

    @Override
    public void close() {
      events.add("close domain with " + live.size() + " keys");
      beforeClose.run();
    }
  }

  private final class FakeRegion implements DriverRegion {
    private final long key;

    FakeRegion(long key) {
      this.key = key;
    }

    @Override
    public long localKey() {
      return key;
    }

    @Override
    public long remoteKey() {
      return key;
    }

    @Override
    public void deregister() {
      beforeDeregister.run();
      if (live.remove(key) == null) {
        deregisteredTwice = true;
      }
    }

    @Override
    public OptionalLong remoteAddress() {
      return remoteAddress;
    }
  }
}
