package io.pindown.core;

import static io.pindown.Access.LOCAL_READ;
import static io.pindown.Access.LOCAL_WRITE;
import static io.pindown.Access.REMOTE_READ;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RegisterOptions;
import io.pindown.RemoteRegion;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@SuppressWarnings("restricted")
class RegisterTest extends OnRecordingDriver {
  private final MemorySegment memory = arena.allocate(4 * PAGE, PAGE);

  @Test
  void badMemoryIsRefusedByCauseAndNeverReachesTheDriver() {
    MemorySegment freed;
    try (Arena gone = Arena.ofShared()) {
      freed = gone.allocate(8);
    }
    assertThat(refusal(Reason.INVALID_ARGUMENT, MemorySegment.ofArray(new byte[8])))
        .contains("heap");
    assertThat(refusal(Reason.INVALID_ARGUMENT, memory.asSlice(0, 0))).contains("empty");
    assertThat(refusal(Reason.ARENA_CLOSED, freed)).contains("arena is closed");
    assertThat(refusal(Reason.READ_ONLY, memory.asReadOnly())).contains("read-only");
    assertThat(
            refusal(Reason.INVALID_ARGUMENT, MemorySegment.ofAddress(-PAGE).reinterpret(2 * PAGE)))
        .contains("wraps");
    assertThat(refusal(Reason.INVALID_ARGUMENT, MemorySegment.ofAddress(-100).reinterpret(10)))
        .contains("wraps");
    assertThat(refusal(Reason.UNMAPPED, MemorySegment.ofAddress(PAGE).reinterpret(Long.MAX_VALUE)))
        .contains("not mapped");
    try (Arena confined = Arena.ofConfined()) {
      MemorySegment mine = confined.allocate(8);
      CompletableFuture.runAsync(
              () -> refusal(Reason.WRONG_THREAD, mine), Thread::startVirtualThread)
          .join();
    }
    domain.close();
    assertThat(refused(Reason.CLOSED, () -> domain.register(memory, LOCAL_READ)))
        .contains("domain is closed");
    assertThat(driver.registered).hasValue(0);
  }

  private String refusal(Reason reason, MemorySegment segment) {
    try (RegionCache cache = domain.newCache()) {
      refused(reason, () -> cache.acquire(segment, LOCAL_WRITE));
    }
    return refused(reason, () -> domain.register(segment, LOCAL_WRITE));
  }

  @Test
  void whatTheDeviceLacksIsRefusedNotCutShort() {
    driver.limits.maxRegionLength(PAGE).access(REMOTE_READ.and(LOCAL_WRITE));
    try (Device small = driver.open()) {
      Domain limited = small.newDomain();
      MemorySegment page = memory.asSlice(0, PAGE);
      assertThat(refused(Reason.TOO_LARGE, () -> limited.register(memory, LOCAL_READ)))
          .contains("16 KiB", "4 KiB");
      refused(Reason.UNSUPPORTED, () -> limited.register(page, Access.REMOTE_ATOMIC));
      refused(Reason.UNSUPPORTED, () -> limited.newPool(Access.REMOTE_WRITE));
      refused(
          Reason.UNSUPPORTED,
          () ->
              limited.register(
                  page, LOCAL_READ, RegisterOptions.defaults().withOnDemandPaging(true)));
    }
  }

  @Test
  void slicesFollowTheIovaAndOwnNothing() {
    MemorySegment odd = memory.asSlice(100);
    refused(
        Reason.INVALID_ARGUMENT,
        () -> domain.register(odd, REMOTE_READ, RegisterOptions.defaults().withIova(0)));
    refused(
        Reason.INVALID_ARGUMENT,
        () -> domain.register(odd, REMOTE_READ, RegisterOptions.defaults().withIova(100 - PAGE)));
    Region region = domain.register(odd, REMOTE_READ, RegisterOptions.defaults().withIova(100));
    Region slice = region.slice(10, 20);
    slice.close();

    assertThat(slice.remote()).isEqualTo(new RemoteRegion(110, 20, region.remoteKey()));
    assertThat(slice.segment().address()).isEqualTo(odd.address() + 10);
    refused(Reason.OUT_OF_BOUNDS, () -> slice.slice(1, 20));
    refused(Reason.OUT_OF_BOUNDS, () -> slice.slice(Long.MAX_VALUE, 2));
    region.close();
    refused(Reason.CLOSED, slice::remoteKey);
  }

  @Test
  void theLastHandleDeregistersHoweverOftenTheOthersClose() {
    Region region = domain.register(memory, LOCAL_READ);
    Region kept = region.slice(0, 1).retain();
    region.close();
    region.close();

    assertThat(kept.isAlive()).isTrue();
    assertThat(driver.live).hasSize(1);
    refused(Reason.CLOSED, region::retain);
    kept.close();
    assertThat(driver.live).isEmpty();
  }

  @Test
  void aBufferIsRegisteredFromItsPositionToItsLimit() {
    ByteBuffer buffer = memory.asByteBuffer().position(5).limit(50);
    try (Region region = domain.register(buffer, LOCAL_READ)) {
      assertThat(region.address()).isEqualTo(memory.address() + 5);
      assertThat(region.length()).isEqualTo(45);
    }
  }

  @Test
  void aBudgetCountsWholePagesAndEvictsBeforeItRefuses() {
    long page = pageSize();
    MemorySegment pages = arena.allocate(3 * page, page);
    Domain limited = device.newDomain(DomainOptions.defaults().withMaxPinnedBytes(2 * page));
    limited.newCache().acquire(pages.asSlice(0, 1), LOCAL_READ).close();

    try (Region straddling = limited.register(pages.asSlice(2 * page - 1, 2), LOCAL_READ)) {
      assertThat(limited.stats().pinnedBytes()).isEqualTo(2 * page);
      assertThat(
              refused(Reason.BUDGET_LIMIT, () -> limited.register(pages.asSlice(0, 1), LOCAL_READ)))
          .contains("maxPinnedBytes");
    }
    assertThat(limited.stats().pinnedBytes()).isZero();
  }

  private long pageSize() {
    try (Region _ = domain.register(memory.asSlice(0, 1), LOCAL_READ)) {
      return domain.stats().pinnedBytes();
    }
  }

  @Test
  void aFailedDeregistrationStaysCountedAndIsTriedAgainWithTheDomain() {
    Region region = domain.register(memory, LOCAL_READ);
    driver.beforeDeregister =
        () -> {
          throw new IllegalStateException("a failure that this test injects");
        };
    region.close();
    assertThat(domain.stats().registrations()).isOne();

    driver.beforeDeregister = () -> {};
    domain.close();
    assertThat(domain.stats().registrations()).isZero();
  }

  @Test
  void theFlightRecorderSeesRegistrationsEvictionsAndFailures(@TempDir Path folder)
      throws IOException {
    Path file = folder.resolve("events.jfr");
    try (Recording recording = new Recording()) {
      recording.start();
      RegionCache cache = domain.newCache(CacheOptions.defaults().withMaxEntries(1));
      cache.acquire(memory, LOCAL_READ).close();
      cache.acquire(memory, REMOTE_READ).close();
      refused(Reason.READ_ONLY, () -> cache.acquire(memory.asReadOnly(), LOCAL_WRITE));
      recording.dump(file);
    }
    List<RecordedEvent> events =
        RecordingFile.readAllEvents(file).stream()
            .filter(event ->
                event
                    .getEventType()
                    .getName()
                    .matches("io.pindown.(Registration|Eviction|Failure)"))
            .toList();

    assertThat(events)
        .allMatch(event ->
            event.getLong("length") == 4 * PAGE && event.getString("device").equals("fake0"))
        .extracting(event -> event.getEventType().getName())
        .containsExactlyInAnyOrder(
            "io.pindown.Registration",
            "io.pindown.Registration",
            "io.pindown.Eviction",
            "io.pindown.Failure");
  }
}
