package io.pindown.core;

import static io.pindown.Access.LOCAL_WRITE;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Device;
import io.pindown.DeviceEvent;
import io.pindown.DeviceEvent.Kind;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import io.pindown.Transfer;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.EventSource;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.logging.Logger;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Ports that go up and down, and devices that are lost. */
class DeviceEventsTest extends OnRecordingDriver {
  private static final String REMEDY = "reset or removed. Close it";

  private final BlockingQueue<DeviceEvent> heard = new LinkedBlockingQueue<>();
  private final Logger log = Logger.getLogger("io.pindown");
  private final List<String> logged = new CopyOnWriteArrayList<>();

  @BeforeEach
  void captureTheLog() {
    log.setFilter(line -> !logged.add(line.getLevel() + " " + line.getMessage()));
  }

  @AfterEach
  void releaseTheLog() {
    log.setFilter(null);
  }

  @Test
  void eventsComeInOrderWhateverAnotherListenerDoes() throws InterruptedException {
    CompletableFuture<Void> unblocked = new CompletableFuture<>();
    device.onEvent(_ -> unblocked.join());
    device.onEvent(event -> {
      heard.add(event);
      throw new AssertionError("a failure that this test injects");
    });
    for (int port = 1; port <= 50; port++) {
      driver.sink.portChanged(port, port % 2 == 0);
    }
    for (int port = 1; port <= 50; port++) {
      DeviceEvent event = heard.poll(30, SECONDS);
      assertThat(event.port()).hasValue(port);
      assertThat(event.kind()).isEqualTo(port % 2 == 0 ? Kind.PORT_UP : Kind.PORT_DOWN);
      assertThat(event.device()).isEqualTo("fake0");
    }
    eventually(() -> logged.size() == 100);
    unblocked.complete(null);
  }

  @Test
  void aClosedSubscriptionDropsWhatItHadNotDelivered() throws InterruptedException {
    Semaphore proceed = new Semaphore(0);
    CompletableFuture<Thread> delivering = new CompletableFuture<>();
    DeviceEvent.Subscription subscription =
        device.onEvent(event -> {
          heard.add(event);
          delivering.complete(Thread.currentThread());
          proceed.acquireUninterruptibly();
        });
    driver.sink.portChanged(1, false);
    driver.sink.portChanged(2, false);
    assertThat(delivering.join().isVirtual()).as("out of reach of busy virtual threads").isFalse();
    subscription.close();
    driver.sink.portChanged(3, false);
    proceed.release(3);
    delivering.join().join();
    assertThat(heard).hasSize(1);
  }

  @Test
  void aListenerMayCloseTheDevice() {
    device.onEvent(_ -> device.close());
    driver.sink.deviceLost();
    eventually(() -> driver.events.contains("close device"));
    refused(Reason.CLOSED, () -> device.onEvent(heard::add));
    refused(Reason.CLOSED, device::ports);
  }

  @Test
  void onALostDeviceEveryKeyDiesAndEveryErrorSaysToCloseIt() throws InterruptedException {
    MemorySegment memory = arena.allocate(PAGE);
    Region region = domain.register(memory, LOCAL_WRITE);
    RegionCache cache = domain.newCache();
    cache.acquire(memory, LOCAL_WRITE).close();
    RegionPool pool = domain.newPool(LOCAL_WRITE);
    pool.allocate(64).close();
    Endpoint endpoint = domain.newEndpoint();
    Transfer receive = endpoint.receive(region);
    device.onEvent(heard::add);

    driver.sink.deviceLost();
    driver.sink.deviceLost();
    assertThat(heard.poll(30, SECONDS).kind()).isEqualTo(Kind.DEVICE_LOST);

    assertThat(region.isAlive()).isFalse();
    assertThat(domain.stats().registrations()).isZero();
    assertThat(
            List.of(
                refused(Reason.DEVICE_ERROR, region::remote),
                refused(Reason.DEVICE_ERROR, () -> receive.await(Duration.ofSeconds(30))),
                refused(Reason.DEVICE_ERROR, () -> domain.register(memory, LOCAL_WRITE)),
                refused(Reason.DEVICE_ERROR, () -> cache.acquire(memory, LOCAL_WRITE)),
                refused(Reason.DEVICE_ERROR, () -> pool.allocate(64).remote()),
                refused(Reason.DEVICE_ERROR, domain::newEndpoint),
                refused(Reason.DEVICE_ERROR, domain::newCache),
                refused(Reason.DEVICE_ERROR, device::newDomain)))
        .allSatisfy(message -> assertThat(message).contains(REMEDY));
    device.onEvent(heard::add);
    assertThat(heard.poll(30, SECONDS).kind())
        .as("for a late listener")
        .isEqualTo(Kind.DEVICE_LOST);
    assertThat(heard).isEmpty();
  }

  @Test
  void onceTheDeviceIsGoneAFailedCloseCountsAsDoneAndSlabsAreFreed() {
    RegionPool pool = domain.newPool(LOCAL_WRITE);
    MemorySegment.Scope slab = slabOf(pool);
    driver.beforeDeregister =
        driver.beforeClose =
            () -> {
              driver.sink.deviceLost();
              driver.live.clear();
              throw new ErrnoException("ibv_dereg_mr", 5);
            };
    pool.close();
    device.close();
    assertThat(slab.isAlive()).isFalse();
    assertThat(domain.stats().pinnedBytes()).isZero();
    assertThat(logged).noneMatch(line -> line.startsWith("SEVERE"));
  }

  @Test
  void whatWasStuckBeforeTheLossIsFreedByIt() {
    Domain closedEarly = device.newDomain();
    RegionPool pool = domain.newPool(LOCAL_WRITE);
    List<MemorySegment.Scope> slabs =
        List.of(slabOf(pool), slabOf(closedEarly.newPool(LOCAL_WRITE)));
    driver.beforeDeregister =
        () -> {
          throw new ErrnoException("ibv_dereg_mr", 16);
        };
    pool.close();
    closedEarly.close();
    assertThat(slabs).allMatch(MemorySegment.Scope::isAlive);
    assertThat(logged).anyMatch(line -> line.endsWith("stays pinned."));

    driver.live.clear();
    driver.sink.deviceLost();
    eventually(() -> slabs.stream().noneMatch(MemorySegment.Scope::isAlive));
    assertThat(domain.stats().registrations() + closedEarly.stats().registrations()).isZero();
  }

  @Test
  void aRegistrationThatOverlapsTheLossIsRefusedAndUndone() {
    driver.beforeRegister = _ -> driver.sink.deviceLost();
    assertThat(refused(Reason.DEVICE_ERROR, () -> domain.register(arena.allocate(8), LOCAL_WRITE)))
        .contains(REMEDY);
    assertThat(driver.live).isEmpty();
  }

  @Test
  void aThreadWaitsInTheDriversEventSourceUntilJustBeforeTheDeviceCloses() {
    RecordingDriver watched = new RecordingDriver();
    Semaphore signal = new Semaphore(0);
    AtomicInteger inside = new AtomicInteger();
    watched.eventSource =
        new EventSource() {
          @Override
          public void await(int timeoutMillis) {
            inside.incrementAndGet();
            signal.acquireUninterruptibly();
            watched.events.add("left the source");
            inside.decrementAndGet();
          }

          @Override
          public void wakeUp() {
            signal.release();
          }
        };
    try (Device _ = watched.open()) {
      eventually(() -> inside.get() == 1);
    }
    assertThat(watched.events).containsExactly("left the source", "close device");
  }

  @Test
  void theFlightRecorderGetsEventsThatNobodyListensFor(@TempDir Path folder) throws IOException {
    Path file = folder.resolve("events.jfr");
    try (Recording recording = new Recording()) {
      recording.enable("io.pindown.DeviceEvent");
      recording.start();
      driver.sink.portChanged(7, false);
      eventually(() -> logged.contains("WARNING fake0 port 7: PORT_DOWN"));
      recording.dump(file);
    }
    List<String> recorded = new ArrayList<>();
    for (RecordedEvent event : RecordingFile.readAllEvents(file)) {
      if (event.hasField("kind")) {
        recorded.add(event.getString("device") + event.getString("kind") + event.getInt("port"));
      }
    }
    assertThat(recorded).contains("fake0PORT_DOWN7");
  }

  private static MemorySegment.Scope slabOf(RegionPool pool) {
    try (Region buffer = pool.allocate(64)) {
      return buffer.segment().scope();
    }
  }
}
