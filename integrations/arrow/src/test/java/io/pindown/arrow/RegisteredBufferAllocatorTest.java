package io.pindown.arrow;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import java.time.Duration;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.OutOfMemoryException;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.util.TransferPair;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RegisteredBufferAllocatorTest {
  private static final Duration WAIT = Duration.ofSeconds(30);
  private static final long POOL = 4 << 20;

  private final Device device = Pindown.load().open("sim");
  private final Domain domain = device.newDomain();
  private final RegionPool pool =
      domain.newPool(
          Access.REMOTE_READ.and(Access.LOCAL_WRITE),
          PoolOptions.defaults().withMaxBytes(POOL).withMaxWait(Duration.ZERO));
  private final RegisteredBufferAllocator allocator = new RegisteredBufferAllocator(pool);
  private final Endpoint near = domain.newEndpoint();
  private final Endpoint far = domain.newEndpoint();

  @BeforeEach
  void connect() {
    near.connect(far.address());
    far.connect(near.address());
  }

  @AfterEach
  void close() {
    long open = pool.stats().buffers();
    allocator.close();
    device.close();
    assertThat(open).as("buffers left open").isZero();
  }

  private ArrowBuf holding(String text) {
    ArrowBuf buffer = allocator.buffer(text.length());
    buffer.writeBytes(text.getBytes(UTF_8));
    return buffer;
  }

  /** Returns the bytes that the region's key reaches. */
  private String readByKey(Region source) {
    try (ArrowBuf target = allocator.buffer(source.length())) {
      near.read(source.remote(), allocator.regionOf(target, 0, source.length())).await(WAIT);
      byte[] bytes = new byte[(int) source.length()];
      target.getBytes(0, bytes);
      return new String(bytes, UTF_8);
    }
  }

  private static void assertFails(Reason reason, ThrowingCallable call) {
    assertThatThrownBy(call)
        .isInstanceOfSatisfying(
            PindownException.class, e -> assertThat(e.reason()).isEqualTo(reason));
  }

  @Test
  void aBufferAndItsSlicesGiveTheKeysOfTheirOwnBytes() {
    try (ArrowBuf buffer = holding("0123456789").readerIndex(1)) {
      assertThat(readByKey(allocator.regionOf(buffer))).isEqualTo("123456789");
      assertThat(readByKey(allocator.regionOf(buffer, 7, 2))).isEqualTo("78");
      assertThat(readByKey(allocator.regionOf(buffer.slice(2, 6).slice(1, 3)))).isEqualTo("345");
      assertThat(allocator.regionsOf(List.of(buffer.slice(4, 2), allocator.getEmpty(), buffer)))
          .map(this::readByKey)
          .containsExactly("45", "123456789");
    }
  }

  @Test
  void aListOfBuffersIsFilledByOneRead() {
    try (ArrowBuf source = holding("abcde");
        ArrowBuf first = holding("..");
        ArrowBuf second = holding("...")) {
      List<Region> targets = allocator.regionsOf(List.of(first, second));
      near.readScattered(allocator.regionOf(source).remote(), targets).await(WAIT);
      assertThat(targets).map(this::readByKey).containsExactly("ab", "cde");
    }
  }

  @Test
  void aVectorKeepsKeysWhenItGrowsAndMovesToAChildAllocator() {
    try (BufferAllocator child = allocator.newChildAllocator("child", 0, POOL);
        VarCharVector words = new VarCharVector("words", allocator)) {
      words.allocateNew(8, 1);
      Region before = allocator.regionOf(words.getDataBuffer(), 0, 1);
      for (int row = 0; row < 10_000; row++) {
        words.setSafe(row, "word".getBytes(UTF_8));
      }
      words.setValueCount(10_000);
      assertThat(before.isAlive()).isFalse();

      TransferPair move = words.getTransferPair(child);
      move.transfer();
      try (VarCharVector moved = (VarCharVector) move.getTo()) {
        assertThat(readByKey(allocator.regionOf(moved.getFieldBuffers().getLast())))
            .isEqualTo("word".repeat(10_000));
      }
    }
  }

  @Test
  void aTransferKeepsTheBytesOfAReleasedBuffer() {
    Transfer send;
    try (ArrowBuf message = holding("mine")) {
      send = near.send(allocator.regionOf(message));
    }
    try (ArrowBuf _ = holding("next");
        ArrowBuf target = holding("....")) {
      far.receive(allocator.regionOf(target)).await(WAIT);
      send.await(WAIT);
      assertThat(readByKey(allocator.regionOf(target))).isEqualTo("mine");
    }
  }

  @Test
  void sizesAreNotRoundedToPowersOfTwo() {
    try (ArrowBuf buffer = allocator.buffer(POOL / 2 + 1)) {
      assertThat(buffer.capacity()).isEqualTo(POOL / 2 + 64);
      assertThat(buffer.memoryAddress() % 64).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {POOL, POOL + 1, Long.MAX_VALUE - 64})
  void noRoomIsArrowsOwnExceptionAndChangesNothing(long size) {
    try (ArrowBuf _ = allocator.buffer(64);
        BigIntVector numbers = new BigIntVector("numbers", allocator)) {
      assertThatThrownBy(() -> allocator.buffer(size)).isInstanceOf(OutOfMemoryException.class);
      assertThatThrownBy(() -> numbers.allocateNew((int) POOL / 8))
          .isInstanceOf(OutOfMemoryException.class)
          .hasMessageContaining("maxBytes");
      assertThat(allocator.getAllocatedMemory()).isEqualTo(64);
    }
  }

  @Test
  void whatHasNoKeysIsRefused() {
    ArrowBuf buffer = allocator.buffer(64);
    assertFails(Reason.OUT_OF_BOUNDS, () -> allocator.regionOf(buffer));
    assertFails(Reason.OUT_OF_BOUNDS, () -> allocator.regionOf(buffer.slice(0, 8), 1, 8));
    assertFails(Reason.OUT_OF_BOUNDS, () -> allocator.regionOf(buffer, 1, Long.MAX_VALUE));
    assertFails(Reason.OUT_OF_BOUNDS, () -> allocator.regionOf(allocator.getEmpty(), 0, 1));
    buffer.close();
    assertFails(Reason.CLOSED, () -> allocator.regionOf(buffer, 0, 1));
    for (BufferAllocator other :
        List.of(new RootAllocator(), new RegisteredBufferAllocator(pool))) {
      try (other;
          ArrowBuf foreign = other.buffer(8)) {
        assertFails(Reason.INVALID_ARGUMENT, () -> allocator.regionOf(foreign, 0, 8));
      }
    }
  }

  @Test
  void aClosedPoolGivesNoBuffer() {
    pool.close();
    assertFails(Reason.CLOSED, () -> allocator.buffer(8));
    assertThat(allocator.getAllocatedMemory()).isZero();
  }

  @Test
  void aKeyOpensOnlyItsBytesAndDiesWithItsBuffer() {
    ArrowBuf buffer = holding("abcdef");
    RemoteRegion key = allocator.regionOf(buffer, 1, 2).remote();
    assertRefused(new RemoteRegion(key.address() + 2, 1, key.key()));
    buffer.close();

    ArrowBuf next = holding("ghijkl");
    var _ = allocator.regionOf(next, 1, 2).remote();
    assertRefused(key);
    next.close();
  }

  private void assertRefused(RemoteRegion bytes) {
    try (Endpoint self = domain.newEndpoint();
        Endpoint peer = domain.newEndpoint();
        Region target = pool.allocate(bytes.length())) {
      self.connect(peer.address());
      peer.connect(self.address());
      assertFails(Reason.ACCESS_DENIED, () -> peer.read(bytes, target).await(WAIT));
    }
  }
}
