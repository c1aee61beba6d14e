package io.pindown.driver.libfabric.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.EndpointOptions;
import io.pindown.PindownException.Reason;
import io.pindown.RegisterOptions;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.RegionRequest;
import io.pindown.testsupport.Facilities;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A peer that does not keep to the protocol loses its connection, and reaches nothing. */
class MalformedMessagesTest {
  private static final int LENGTH = 64;

  /** The frame's kind, length, offset in the region, bytes of data, and the header's count. */
  @ParameterizedTest
  @CsvSource({
    "0, 0, 0, 0, 0, a bad frame",
    "99, 0, 0, 0, 0, a bad frame",
    "2, -1, 0, 0, 0, a bad frame",
    "2, 64, 0, 8, 0, cut short",
    "6, 0, 0, 5, 0, a malformed message",
    "4, 4, 0, 16, 0, not on 8 bytes",
    "7, 8, 0, 8, 0, not asked for",
    "7, 9000, 0, 0, 0, without its data",
    "8, 8, 0, 0, 0, no request announced",
    "8, 2000000, 0, 0, 0, a bad length",
    "9, 8, 0, 0, 0, not asked for",
    "6, 0, 0, 0, 1, work that is not done",
    "6, 0, 0, 0, -1, goes backwards",
    "2, 8, 57, 8, 0, outside the target's region",
    "2, 8, -1, 8, 0, outside the target's region",
    "1, 9223372036854775807, 8, 0, 0, outside the target's region",
    "4, 8, 4, 16, 0, not aligned"
  })
  void theConnectionEnds(int kind, long length, long offset, int data, int served, String why) {
    Facilities.requireLibfabric();
    DeviceOptions options = DeviceOptions.parse("peerTimeoutMs=60000");
    try (Arena arena = Arena.ofShared();
        DriverDevice device = new FabricDriver().open("fabric:tcp", options, List::of);
        DriverDomain domain = device.newDomain();
        DriverQueue queue = domain.newQueue(new QueueRequest(0, 2, () -> {}));
        DriverConnection target = queue.newConnection(0, EndpointOptions.defaults());
        DriverConnection peer = queue.newConnection(1, EndpointOptions.defaults())) {
      MemorySegment memory = arena.allocate(3 * LENGTH, Long.BYTES);
      long start = memory.address() + LENGTH;
      Access all = Access.REMOTE_READ.and(Access.REMOTE_WRITE).and(Access.REMOTE_ATOMIC);
      DriverRegion region =
          domain.register(new RegionRequest(start, LENGTH, all, RegisterOptions.defaults()));
      Reports reports = new Reports(new ArrayList<>());
      Link link = ((FabricConnection) peer).link;
      target.connect(peer.address());
      peer.connect(target.address());
      pollUntil(queue, reports, link::isWritable);

      long frame = link.addFrame(kind, length, data);
      link.outbox.set(Wire.INT, Wire.SERVED, served);
      link.outbox.set(Wire.LONG, frame + Wire.ADDRESS, start + offset);
      link.outbox.set(Wire.LONG, frame + Wire.KEY, region.remoteKey());
      link.outbox.asSlice(frame + Wire.FRAME_BYTES, data).fill((byte) 1);
      link.send();
      pollUntil(queue, reports, () -> !reports.ofTarget().isEmpty());

      assertThat(reports.ofTarget()).singleElement().asString().contains(why);
      assertThat(memory.mismatch(arena.allocate(3 * LENGTH))).isEqualTo(-1);
      assertThat(((FabricRegion) region).isInUse()).isFalse();
      region.deregister();
    }
  }

  private static void pollUntil(DriverQueue queue, Reports reports, BooleanSupplier done) {
    long deadline = System.nanoTime() + Duration.ofSeconds(30).toNanos();
    while (!done.getAsBoolean()) {
      assertThat(System.nanoTime() - deadline).as("the time left").isNegative();
      queue.poll(reports);
    }
  }

  /** No work is posted, so only the end of a connection may be reported. */
  private record Reports(List<String> ofTarget) implements CompletionSink {
    @Override
    public void succeeded(long id) {
      throw new AssertionError();
    }

    @Override
    public void succeededThrough(long id) {
      throw new AssertionError();
    }

    @Override
    public void received(long id, int connection, long bytes, boolean hasImmediate, int immediate) {
      throw new AssertionError();
    }

    @Override
    public void failed(long id, int connection, Reason reason, String why) {
      throw new AssertionError(why);
    }

    @Override
    public void peerClosed(int connection, boolean dropped) {
      throw new AssertionError("This driver carries no goodbye.");
    }

    @Override
    public void broken(int connection, Reason reason, String why) {
      if (connection == 0) {
        ofTarget.add(why);
      }
    }
  }
}
