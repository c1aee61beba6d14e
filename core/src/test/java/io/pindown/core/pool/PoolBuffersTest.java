package io.pindown.core.pool;

import static io.pindown.core.pool.PoolRig.ALL;
import static io.pindown.core.pool.PoolRig.KIB;
import static io.pindown.core.pool.PoolRig.NO_WAIT;
import static io.pindown.core.pool.PoolRig.WAIT;
import static io.pindown.core.pool.PoolRig.assertFails;
import static io.pindown.core.pool.PoolRig.eventually;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.Access;
import io.pindown.Connection;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.Transfer;
import io.pindown.WorkQueue;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Handles, views and arenas of a pool, and what becomes of them when something closes. */
class PoolBuffersTest {
  private final PoolRig rig = new PoolRig("sim");
  private final RegionPool pool = rig.pool(256 * KIB);

  @AfterEach
  void close() {
    rig.close();
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 63, 64, 65, 4097, 100_000})
  void buffersHaveTheLengthAskedAndKeysThatReachThem(long length) {
    try (Region source = pool.allocate(length);
        Region target = pool.allocate(length)) {
      source.segment().fill((byte) 7);
      assertThat(rig.near.read(source.remote(), target).await(WAIT)).isEqualTo(length);
      assertThat(target.segment().byteSize()).isEqualTo(length);
      assertThat(target.segment().mismatch(source.segment())).isEqualTo(-1);
      assertThat(target.address() % 64).isZero();
      assertThat(target.access()).isEqualTo(ALL);
    }
    assertThat(rig.domain.stats().registrations()).isOne();
  }

  @Test
  void lengthsThatCanNeverBeServedAreRefusedWithTheCause() {
    assertFails(Reason.INVALID_ARGUMENT, () -> pool.allocate(0), "at least one");
    assertFails(Reason.INVALID_ARGUMENT, () -> pool.tryAllocate(Long.MIN_VALUE));
    assertFails(Reason.TOO_LARGE, () -> pool.allocate(256 * KIB + 1), "256 KiB", "maxBytes");
    assertFails(Reason.TOO_LARGE, () -> pool.tryAllocate(Long.MAX_VALUE));
    assertFails(Reason.INVALID_ARGUMENT, () -> rig.pool(100), "whole pages");
    assertThat(rig.domain.stats().registrations()).isZero();
  }

  @Test
  void aBufferClosedTwiceIsNotHandedOutTwice() {
    Region first = pool.allocate(8192);
    long address = first.address();
    first.close();
    Region second = pool.allocate(8192);
    assertThat(second.address()).isEqualTo(address);

    first.close();

    assertThat(second.isAlive()).isTrue();
    assertThat(pool.allocate(8192).address()).isNotEqualTo(address);
    assertThat(pool.stats().buffers()).isEqualTo(2);
  }

  @Test
  void aClosedHandleAndItsViewsGiveNothingEvenAfterReuse() {
    Region buffer = pool.allocate(8192);
    Region slice = buffer.slice(8, 8);
    Region view = pool.regionOf(buffer.segment());
    buffer.close();
    assertThat(pool.allocate(8192).isAlive()).isTrue();

    for (Region dead : new Region[] {buffer, slice, view}) {
      assertThat(dead.isAlive()).isFalse();
      assertFails(Reason.CLOSED, dead::segment);
      assertFails(Reason.CLOSED, dead::localKey);
      assertFails(Reason.CLOSED, dead::retain);
    }
  }

  @Test
  void aRetainedHandleHoldsOffReuse() {
    Region buffer = pool.allocate(256 * KIB);
    Region second = buffer.slice(1, 2).retain();
    buffer.close();
    assertThat(pool.tryAllocate(1)).isEmpty();
    second.close();
    assertThat(pool.tryAllocate(256 * KIB)).isPresent();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aBufferInFlightIsNotHandedOn(boolean throughView) {
    Region message = pool.allocate(128 * KIB);
    Transfer receive;
    try (Region target = pool.allocate(128 * KIB)) {
      receive = rig.far.receive(throughView ? pool.regionOf(target.segment()) : target);
    }
    assertThat(pool.tryAllocate(1)).isEmpty();
    rig.near.send(message).await(WAIT);
    receive.await(WAIT);
    assertThat(pool.tryAllocate(128 * KIB)).isPresent();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void buffersThatNoPeerReadsComeZeroedOnlyOnRequest(boolean zeroed) {
    RegionPool own =
        rig.domain.newPool(Access.REMOTE_WRITE, NO_WAIT.withMaxBytes(64 * KIB).withZeroed(zeroed));
    try (Region used = own.allocate(1000)) {
      used.segment().fill((byte) 1);
    }
    assertThat(own.allocate(1000).segment().toArray(JAVA_BYTE)).containsOnly(zeroed ? 0 : 1);
  }

  @Test
  void aSegmentKeptPastItsSlabThrows() {
    MemorySegment kept;
    try (Region buffer = pool.allocate(100)) {
      kept = buffer.segment();
    }
    pool.trim();
    assertThatThrownBy(() -> kept.get(JAVA_BYTE, 0)).isInstanceOf(IllegalStateException.class);
  }

  @Test
  void aClosedBufferThatAWorkQueueStillHoldsIsNoLeak() {
    try (WorkQueue queue = rig.domain.newWorkQueue()) {
      Connection connection = queue.newConnection();
      Region open = pool.allocate(100);
      try (Region closed = pool.allocate(100)) {
        assertThat(connection.receive(closed, 0, 100, 1)).isTrue();
        assertThat(connection.receive(open, 0, 100, 2)).isTrue();
      }
      pool.close();
      assertThat(rig.leaks).singleElement().asString().contains("1 buffer(s)");
      open.close();
    }
  }

  @Test
  void closingThePoolEndsEverythingAndReportsWhatWasOpen() {
    Region open = pool.allocate(100);
    MemorySegment kept = open.segment();
    Arena arena = pool.newArena();
    MemorySegment fromArena = arena.allocate(100);
    Transfer receive;
    try (Region inFlight = pool.allocate(100)) {
      receive = rig.far.receive(inFlight);
    }

    pool.close();
    pool.close();

    assertThat(rig.leaks).singleElement().asString().contains("2 buffer(s)");
    assertThat(rig.domain.stats().registrations()).isZero();
    assertFails(Reason.CLOSED, () -> receive.await(WAIT));
    assertThat(open.isAlive()).isFalse();
    assertThatThrownBy(() -> kept.get(JAVA_BYTE, 0)).isInstanceOf(IllegalStateException.class);
    assertThatThrownBy(() -> fromArena.get(JAVA_BYTE, 0)).isInstanceOf(IllegalStateException.class);
    open.close();
    arena.close();
    assertFails(Reason.CLOSED, () -> pool.allocate(100));
    assertFails(Reason.CLOSED, () -> pool.tryAllocate(100));
    assertFails(Reason.CLOSED, pool::newArena);
    assertThat(pool.stats().registeredBytes() + pool.stats().buffers()).isZero();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void memoryThatAChannelIsUsingIsFreedOnlyAfterwards(boolean fromArena) throws Exception {
    MemorySegment segment =
        fromArena ? pool.newArena().allocate(200_000) : pool.allocate(200_000).segment();
    segment.fill((byte) 9);
    Pipe pipe = Pipe.open();
    try (Pipe.SinkChannel sink = pipe.sink();
        Pipe.SourceChannel source = pipe.source()) {
      // The pipe holds less than this, so the writer stays in its system call.
      FutureTask<Integer> writer =
          new FutureTask<>(() -> {
            try (sink) {
              return sink.write(segment.asByteBuffer());
            }
          });
      Thread.ofPlatform().daemon().start(writer);
      ByteBuffer received = ByteBuffer.allocate(200_000);
      source.read(received.limit(1));

      pool.close();

      assertThat(rig.domain.stats().registrations()).isZero();
      assertThat(segment.scope().isAlive()).isTrue();
      for (received.limit(200_000); received.hasRemaining(); ) {
        assertThat(source.read(received)).isPositive();
      }
      assertThat(writer.get()).isEqualTo(200_000);
      assertThat(received.array()).containsOnly(9);
    }
    eventually(() -> !segment.scope().isAlive());
  }

  @Test
  void anArenaGivesZeroedAlignedSegmentsAndHandsThemBack() {
    try (Region dirty = pool.allocate(256 * KIB)) {
      dirty.segment().fill((byte) 1);
    }
    MemorySegment kept;
    try (Arena arena = pool.newArena()) {
      for (long alignment = 1; alignment <= 32 * KIB; alignment *= 2) {
        MemorySegment segment = arena.allocate(333, alignment);
        assertThat(segment.address() % alignment).isZero();
        assertThat(segment.toArray(JAVA_BYTE)).hasSize(333).containsOnly(0);
        assertThat(pool.regionOf(segment).length()).isEqualTo(333);
        segment.fill((byte) 2);
      }
      kept = arena.allocateFrom("kept");
      assertThat(arena.allocate(0).byteSize()).isZero();
      assertThatThrownBy(() -> arena.allocate(8, 3)).isInstanceOf(IllegalArgumentException.class);
      assertFails(Reason.TOO_LARGE, () -> arena.allocate(Long.MAX_VALUE, 4096));
    }
    assertThat(pool.stats().buffers()).isZero();
    assertThatThrownBy(() -> kept.getString(0)).isInstanceOf(IllegalStateException.class);
    assertFails(Reason.ARENA_CLOSED, () -> pool.regionOf(kept));
  }

  @Test
  void anySliceOfAnArenasSegmentHasKeys() {
    try (Arena arena = pool.newArena()) {
      MemorySegment source = arena.allocateFrom("one two");
      MemorySegment target = arena.allocate(4);
      rig.near.read(pool.regionOf(source.asSlice(4)).remote(), pool.regionOf(target)).await(WAIT);
      assertThat(target.getString(0)).isEqualTo("two");
    }
  }

  @Test
  void otherMemoryHasNoKeys() {
    MemorySegment returned;
    try (Region buffer = pool.allocate(100)) {
      returned = buffer.segment();
    }
    assertFails(Reason.INVALID_ARGUMENT, () -> pool.regionOf(returned), "open buffer");
    assertFails(Reason.INVALID_ARGUMENT, () -> pool.regionOf(MemorySegment.ofArray(new byte[8])));
    assertFails(
        Reason.INVALID_ARGUMENT, () -> pool.regionOf(rig.pool(64 * KIB).allocate(8).segment()));
  }
}
