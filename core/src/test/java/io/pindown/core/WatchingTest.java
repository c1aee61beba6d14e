package io.pindown.core;

import static io.pindown.Access.LOCAL_WRITE;
import static io.pindown.Access.REMOTE_READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.pindown.CacheOptions;
import io.pindown.Connection;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.Endpoint;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import io.pindown.Transfer;
import io.pindown.WorkQueue;
import io.pindown.WorkQueueOptions;
import io.pindown.core.management.DomainMXBean;
import io.pindown.core.management.LiveRegion;
import io.pindown.core.management.QueueMXBean;
import io.pindown.driver.sim.SimulatorDriver;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import javax.management.JMException;
import javax.management.JMX;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import jdk.jfr.consumer.RecordingStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WatchingTest {
  private static final MBeanServer SERVER = ManagementFactory.getPlatformMBeanServer();
  private static final Duration WAIT = Duration.ofSeconds(60);

  private final Arena arena = Arena.ofShared();
  private final Device device = open(true);
  private final Domain domain = device.newDomain(DomainOptions.defaults().withName("store"));

  @AfterEach
  void close() throws JMException {
    device.close();
    arena.close();
    assertThat(beans("*")).isEmpty();
  }

  @Test
  void aClientSeesARegistrationComeAndGo() throws JMException {
    ObjectName bean = bean("type=Domain,name=store");
    try (var _ = domain.register(arena.allocate(8192, 4096), LOCAL_WRITE)) {
      assertThat(SERVER.getAttribute(bean, "Registrations")).isEqualTo(1L);
      assertThat(SERVER.getAttribute(bean, "PinnedBytes"))
          .isEqualTo(domain.stats().pinnedBytes())
          .isNotEqualTo(0L);
    }
    assertThat(SERVER.getAttribute(bean, "PinnedBytes")).isEqualTo(0L);
    domain.close();
    assertThat(beans("*")).isEmpty();
  }

  @Test
  void poolsCachesAndQueuesHaveBeansUntilTheyClose() throws JMException {
    try (RegionPool small = pool("small");
        RegionPool large = pool("large");
        RegionCache cache = domain.newCache(CacheOptions.defaults().withName("files"));
        var _ = domain.newWorkQueue(WorkQueueOptions.defaults().withName("loop"));
        var _ = small.allocate(64);
        var _ = large.allocate(1 << 20)) {
      var memory = arena.allocate(100);
      cache.acquire(memory, LOCAL_WRITE).close();
      cache.acquire(memory, LOCAL_WRITE).close();
      cache.acquire(memory, LOCAL_WRITE).close();

      assertThat(SERVER.getAttribute(bean("type=Pool,name=large"), "UsedBytes"))
          .isEqualTo(1L << 20);
      assertThat(SERVER.getAttribute(bean("type=Pool,name=small"), "UsedBytes")).isEqualTo(64L);
      assertThat(SERVER.getAttribute(bean("type=Cache,name=files"), "Hits")).isEqualTo(2L);
      assertThat(SERVER.getAttribute(bean("type=Queue,name=loop"), "Connections")).isEqualTo(0L);
    }
    assertThat(beans("*"))
        .extracting(name -> name.getKeyProperty("name"))
        .containsExactlyInAnyOrder("store", "endpoints");
  }

  @Test
  void anyNameIsTakenAndTwoObjectsMayShareOne() throws JMException {
    String odd = "a,b=\"*\"\n";
    List.of(odd, "twin", "twin").forEach(this::pool);

    assertThat(beans("type=Pool,*"))
        .extracting(name -> name.getKeyProperty("name"))
        .containsExactlyInAnyOrder(ObjectName.quote(odd), "twin", "twin#2");
  }

  @Test
  void withoutJmxThereIsNoBean() throws JMException {
    Set<ObjectName> before = beans("*");
    try (Device plain = open(false)) {
      var _ = plain.newDomain().newPool(LOCAL_WRITE);
      assertThat(beans("*")).isEqualTo(before);
    }
  }

  @Test
  void aDomainListsItsRegionsAndKeysWithTheirOwners() throws JMException {
    DomainMXBean bean = JMX.newMXBeanProxy(SERVER, bean("type=Domain"), DomainMXBean.class);
    long start = System.nanoTime();
    RegionCache cache = domain.newCache(CacheOptions.defaults().withName("files"));
    try (Region direct = domain.register(arena.allocate(100), REMOTE_READ);
        var _ = cache.acquire(arena.allocate(200), LOCAL_WRITE);
        Region buffer = pool("replies").allocate(300)) {
      assertThat(bean.listRegions())
          .extracting(LiveRegion::owner)
          .containsExactlyInAnyOrder("register", "files", "replies");
      assertThat(bean.listKeys()).isEmpty();

      var _ = direct.remote();
      var _ = buffer.remote();
      List<LiveRegion> keys = bean.listKeys();

      assertThat(keys)
          .extracting(
              LiveRegion::owner, LiveRegion::address, LiveRegion::length, LiveRegion::access)
          .containsExactlyInAnyOrder(
              tuple("register", direct.segment().address(), 100L, REMOTE_READ.toString()),
              tuple("replies", buffer.segment().address(), 300L, REMOTE_READ.toString()));
      List<LiveRegion> all = new ArrayList<>(bean.listRegions());
      all.addAll(keys);
      double elapsed = (System.nanoTime() - start) / 1e9;
      assertThat(all)
          .allSatisfy(each -> assertThat(each.ageSeconds()).isStrictlyBetween(0.0, elapsed));
    }
    assertThat(bean.listKeys()).isEmpty();
  }

  @Test
  void aQueueReportsItsOldestOperationAndWhatItWaitsFor() throws JMException {
    WorkQueue queue = domain.newWorkQueue(WorkQueueOptions.defaults().withName("loop"));
    QueueMXBean bean = JMX.newMXBeanProxy(SERVER, bean("type=Queue,name=loop"), QueueMXBean.class);
    Connection near = queue.newConnection();
    Connection far = queue.newConnection();
    near.connect(far.address());
    far.connect(near.address());
    try (Region buffer = domain.register(arena.allocate(64), LOCAL_WRITE)) {
      assertThat(near.send(buffer, 0, 32, 1)).isTrue();
      queue.flush();
      await(() -> bean.getOldestOperationSeconds() > 0.2);

      assertThat(bean.getOldestOperation()).contains("send of 32 bytes", "post a receive");
      assertThat(bean.getConnections()).isEqualTo(2);
      assertThat(bean.getOperations()).isEqualTo(1);

      assertThat(far.receive(buffer, 32, 32, 2)).isTrue();
      queue.flush();
      await(() -> bean.getOperations() == 0);
      assertThat(bean.getOldestOperationSeconds()).isZero();
    }
  }

  @Test
  void aSlowTransferIsRecordedWhileItWaitsAndWhenItEnds() throws InterruptedException {
    BlockingQueue<RecordedEvent> events = new LinkedBlockingQueue<>();
    try (Device plain = open(false);
        Domain own = plain.newDomain();
        Region buffer = own.register(arena.allocate(64), LOCAL_WRITE);
        RecordingStream stream = new RecordingStream()) {
      stream.enable("io.pindown.SlowTransfer").withThreshold(Duration.ofMillis(250));
      stream.onEvent("io.pindown.SlowTransfer", events::add);
      stream.setReuse(false);
      stream.startAsync();
      Endpoint near = own.newEndpoint();
      Endpoint far = own.newEndpoint();
      near.connect(far.address());
      far.connect(near.address());

      Transfer send = near.send(buffer.slice(0, 32));
      RecordedEvent waiting = events.poll(WAIT.toSeconds(), TimeUnit.SECONDS);
      far.receive(buffer.slice(32, 32));
      send.await(WAIT);
      RecordedEvent ended = events.poll(WAIT.toSeconds(), TimeUnit.SECONDS);

      assertThat(waiting.getString("operation")).isEqualTo("send of 32 bytes");
      assertThat(waiting.getString("waitsFor")).contains("post a receive");
      assertThat(List.of(waiting, ended))
          .extracting(event -> event.getBoolean("ended"))
          .containsExactly(false, true);
      assertThat(waiting.getDuration())
          .isGreaterThanOrEqualTo(Duration.ofMillis(250))
          .isLessThan(ended.getDuration());
    }
  }

  @Test
  void theLiveRegionsAndTheGaugesCanBeReadFromARecording(@TempDir Path folder) throws IOException {
    Region kept = domain.register(arena.allocate(1), LOCAL_WRITE);
    Region closed = domain.register(arena.allocate(2), LOCAL_WRITE);
    Region later;
    try (Recording recording = new Recording()) {
      recording.enable("io.pindown.Gauge").with("period", "endChunk");
      recording.start();
      closed.close();
      domain.register(arena.allocate(3), LOCAL_WRITE).close();
      later = domain.register(arena.allocate(4), LOCAL_WRITE);
      recording.stop();
      recording.dump(folder.resolve("a.jfr"));
    }
    kept.close();
    later.close();
    List<RecordedEvent> events =
        RecordingFile.readAllEvents(folder.resolve("a.jfr")).stream()
            .filter(event -> event.hasField("domain") && event.getString("domain").equals("store"))
            .sorted(Comparator.comparing(RecordedEvent::getEndTime))
            .toList();

    Map<Long, Long> live = new HashMap<>();
    for (RecordedEvent event : events) {
      switch (event.getEventType().getName()) {
        case "io.pindown.LiveRegion", "io.pindown.Registration" ->
            live.put(event.getLong("id"), event.getLong("length"));
        case "io.pindown.Deregistration" -> live.remove(event.getLong("id"));
        default -> {}
      }
    }
    assertThat(live.values()).containsExactlyInAnyOrder(1L, 4L);
    assertThat(events)
        .filteredOn(event -> event.hasField("attribute"))
        .extracting(event -> event.getString("attribute") + "=" + event.getDouble("value"))
        .contains("Registrations=2.0");
  }

  private static Device open(boolean jmx) {
    return PindownBuilder.empty()
        .driver(new SimulatorDriver())
        .jmx(jmx)
        .build()
        .open("sim?pinning=none");
  }

  private RegionPool pool(String name) {
    return domain.newPool(REMOTE_READ, PoolOptions.defaults().withName(name));
  }

  private static Set<ObjectName> beans(String properties) throws JMException {
    return SERVER.queryNames(new ObjectName("io.pindown:" + properties), null);
  }

  private static ObjectName bean(String properties) throws JMException {
    Set<ObjectName> found = beans(properties + ",device=sim,domain=store,*");
    assertThat(found).hasSize(1);
    return found.iterator().next();
  }

  private static void await(BooleanSupplier condition) {
    long start = System.nanoTime();
    while (!condition.getAsBoolean()) {
      assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(WAIT);
      LockSupport.parkNanos(10_000_000);
    }
  }
}
