package io.pindown.it.fabric;

import static io.pindown.it.fabric.Pair.WAIT;
import static io.pindown.it.fabric.Pair.assertSame;
import static io.pindown.it.fabric.Pair.failure;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Connection;
import io.pindown.Endpoint;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.WorkCompletion;
import io.pindown.WorkQueue;
import io.pindown.WorkQueueOptions;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The driver's protocol. */
class TransferTest {
  /** On both sides of what is copied, what needs no credit, a first read, a frame and a batch. */
  private static final int[] LENGTHS = {
    1, 8, 2048, 2049, 4096, 4097, 16_384, 64_750, 64_751, 64_754, 64_755, 1 << 20, 2_500_000
  };

  private static final int SPAN = 3 << 20;

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void mixedWorkInBothDirectionsActsAsIfItRanInOrder(boolean crc) {
    try (Pair pair = new Pair("peerTimeoutMs=60000&crc=" + crc)) {
      for (int seed = 1; seed <= 3; seed++) {
        Script out = new Script(pair, pair.near, pair.far, seed);
        Script back = new Script(pair, pair.far, pair.near, -seed);
        for (int step = 0; step < 60; step++) {
          out.step();
          back.step();
        }
        out.postReceives();
        back.postReceives();
        out.verify();
        back.verify();
      }
    }
  }

  /** Random work from one side, and what it must come to. Receives come early, or at the end. */
  private static final class Script {
    private final Pair pair;
    private final Endpoint from;
    private final Endpoint to;
    private final Random random;
    private final Region source;
    private final Region remote;
    private final MemorySegment model = MemorySegment.ofArray(new long[SPAN / Long.BYTES]);
    private final List<Runnable> unposted = new ArrayList<>();
    private final List<Runnable> checks = new ArrayList<>();

    Script(Pair pair, Endpoint from, Endpoint to, long seed) {
      this.pair = pair;
      this.from = from;
      this.to = to;
      random = new Random(seed);
      byte[] bytes = new byte[SPAN];
      random.nextBytes(bytes);
      source = pair.region(SPAN);
      source.segment().copyFrom(MemorySegment.ofArray(bytes));
      remote = pair.region(SPAN);
    }

    void step() {
      int length = LENGTHS[random.nextInt(LENGTHS.length)];
      // Most work overlaps at the start of the region, so that any overtaking shows.
      int offset = random.nextInt(3) * Long.BYTES;
      Region bytes = source.slice(random.nextInt(SPAN - length), length);
      RemoteRegion there = remote.remote().slice(offset, length);
      switch (random.nextInt(6)) {
        case 0 -> read(there, offset);
        case 1 -> {
          model.asSlice(offset).copyFrom(bytes.segment());
          expect(from.writeGathered(split(bytes), there));
        }
        case 2 -> {
          model.asSlice(offset).copyFrom(bytes.segment());
          expect(from.write(bytes, there, length));
          unposted.add(() -> expectImmediate(to.receiveScattered(List.of()), 0, length));
        }
        case 3 -> send(bytes);
        case 4 -> add(offset);
        default -> postReceives();
      }
    }

    private void read(RemoteRegion there, int offset) {
      Region target = pair.region(there.length());
      MemorySegment expected =
          pair.arena.allocate(there.length()).copyFrom(model.asSlice(offset, there.length()));
      expect(from.readScattered(there, split(target)));
      checks.add(() -> assertSame(target.segment(), expected));
    }

    private void send(Region bytes) {
      Region target = pair.region(bytes.length() + 5);
      expect(from.sendGathered(split(bytes), 7));
      unposted.add(() -> {
        expectImmediate(to.receiveScattered(split(target)), bytes.length(), 7);
        checks.add(() -> assertSame(target.segment().asSlice(0, bytes.length()), bytes.segment()));
      });
    }

    private void add(int offset) {
      Region previous = pair.region(Long.BYTES);
      long before = model.get(JAVA_LONG, offset);
      model.set(JAVA_LONG, offset, before + 3);
      expect(from.fetchAndAdd(remote.remote().slice(offset, Long.BYTES), 3, previous));
      checks.add(() -> assertThat(previous.segment().get(JAVA_LONG, 0)).isEqualTo(before));
    }

    private List<Region> split(Region whole) {
      List<Region> parts = new ArrayList<>();
      long start = 0;
      for (int cuts = random.nextInt(4); cuts > 0 && whole.length() - start > 1; cuts--) {
        long length = random.nextLong(1, whole.length() - start);
        parts.add(whole.slice(start, length));
        start += length;
      }
      parts.add(whole.slice(start, whole.length() - start));
      return parts;
    }

    private void expect(Transfer transfer) {
      checks.add(() -> transfer.await(WAIT));
    }

    private void expectImmediate(Transfer receive, long bytes, int immediate) {
      checks.add(() -> {
        assertThat(receive.await(WAIT)).isEqualTo(bytes);
        assertThat(receive.immediate()).hasValue(immediate);
      });
    }

    void postReceives() {
      unposted.forEach(Runnable::run);
      unposted.clear();
    }

    void verify() {
      checks.forEach(Runnable::run);
      assertSame(remote.segment(), model);
    }
  }

  @Test
  void aSendWaitsForItsReceiveLongerThanThePeerTimeoutAndHoldsUpNothingThatComesBack()
      throws InterruptedException {
    try (Pair pair = new Pair("peerTimeoutMs=1000&heartbeatMs=0")) {
      Region message = pair.region(100_000);
      Transfer send = pair.near.send(message);
      pair.far.read(message.remote(), pair.region(100_000)).await(WAIT);
      Thread.sleep(1_400);

      assertThat(send.isDone()).isFalse();
      pair.far.receive(pair.region(100_000)).await(WAIT);
      send.await(WAIT);
    }
  }

  @Test
  void aLongWriteThatIsRefusedFailsWithTheReasonAndLandsNothing() {
    try (Pair pair = new Pair()) {
      Region source = pair.region(16 << 20);
      source.segment().fill((byte) 1);
      Region target = pair.region((16 << 20) - 1);
      Transfer before = pair.near.write(source.slice(0, 1), pair.region(1).remote());
      RemoteRegion tooLong = new RemoteRegion(target.address(), 16 << 20, target.remoteKey());

      var refused = failure(pair.near.write(source, tooLong));

      assertThat(refused.reason()).isEqualTo(Reason.ACCESS_DENIED);
      assertThat(refused).hasMessageContaining("outside the target's region");
      assertThat(before.await(WAIT)).isEqualTo(1);
      assertSame(target.segment(), pair.arena.allocate(target.length()));
    }
  }

  @Test
  void aLongMessageAboveItsReceiveFailsOnBothSides() {
    try (Pair pair = new Pair()) {
      Transfer receive = pair.far.receive(pair.region(3 << 20));

      Transfer send = pair.near.send(pair.region((3 << 20) + 1));

      assertThat(failure(send).reason()).isEqualTo(Reason.TOO_LARGE);
      assertThat(failure(receive).reason()).isEqualTo(Reason.TOO_LARGE);
    }
  }

  @Test
  void connectionsTakeTurnsAtFewerSharedReceivesThanTheyNeed() {
    int senders = 3;
    try (Pair pair = new Pair();
        WorkQueue queue =
            pair.domain.newWorkQueue(WorkQueueOptions.defaults().withSharedReceiveDepth(2))) {
      Map<Connection, Region> sources = new HashMap<>();
      Map<Connection, List<Long>> lengths = new HashMap<>();
      for (int i = 1; i <= senders; i++) {
        Connection connection = queue.newConnection();
        Endpoint sender = pair.domain.newEndpoint();
        connection.connect(sender.address());
        sender.connect(connection.address());
        Region source = pair.region(SPAN);
        source.segment().fill((byte) i);
        sources.put(connection, source);
        lengths.put(connection, new ArrayList<>());
        for (int length : LENGTHS) {
          var _ = sender.send(source.slice(0, length));
        }
      }
      Region buffers = pair.region(2 * SPAN);
      queue.receive(buffers, 0, SPAN, 0);
      queue.receive(buffers, SPAN, SPAN, SPAN);

      Consumer<WorkCompletion> check =
          done -> {
            assertThat(done.failure()).isEmpty();
            MemorySegment sent = sources.get(done.connection()).segment().asSlice(0, done.bytes());
            assertSame(buffers.segment().asSlice(done.token(), done.bytes()), sent);
            lengths.get(done.connection()).add(done.bytes());
            queue.receive(buffers, done.token(), SPAN, done.token());
          };
      for (int i = 0; i < senders * LENGTHS.length; i++) {
        assertThat(queue.poll(check, 1, WAIT)).isEqualTo(1);
      }

      assertThat(lengths.values())
          .containsOnly(Arrays.stream(LENGTHS).asLongStream().boxed().toList());
    }
  }

  @Test
  void aQueueStillServesItsPeerWhenItsOwnerStopsSpinning() {
    try (Pair pair = new Pair();
        WorkQueue queue = pair.domain.newWorkQueue()) {
      Connection connection = queue.newConnection();
      Endpoint reader = pair.domain.newEndpoint();
      connection.connect(reader.address());
      reader.connect(connection.address());
      Region source = pair.region(8);
      Region target = pair.region(8);
      for (int round = 1; round <= 3; round++) {
        Transfer whileSpinning = reader.read(source.remote(), target);
        for (int polls = 0; polls < 20_000; polls++) {
          assertThat(queue.poll(_ -> {}, 1)).isZero();
        }
        whileSpinning.await(WAIT);
        assertThat(queue.poll(_ -> {}, 1, Duration.ofMillis(5))).isZero();

        source.segment().fill((byte) round);
        reader.read(source.remote(), target).await(WAIT);
        assertSame(target.segment(), source.segment());
      }
    }
  }

  /** The counts in a status message have 16 bits. */
  @Test
  void creditsAndAcknowledgementsWrapAround() {
    try (Pair pair = new Pair()) {
      Region buffer = pair.region(5000);
      for (int batch = 0; batch < 700; batch++) {
        for (int i = 0; i < 99; i++) {
          var _ = pair.far.receive(buffer);
          var _ = pair.near.send(buffer.slice(0, 1));
        }
        Transfer needsCredit = pair.near.send(buffer);
        assertThat(pair.far.receive(buffer).await(WAIT)).isEqualTo(5000);
        needsCredit.await(WAIT);
      }
    }
  }

  @Test
  void theAddressOfAKeyHasFiftyRandomBits() {
    try (Pair pair = new Pair()) {
      MemorySegment same = pair.arena.allocate(8);
      long differing = 0;
      long first = pair.domain.register(same, Pair.ALL).remote().address();
      for (int i = 0; i < 64; i++) {
        differing |= first ^ pair.domain.register(same, Pair.ALL).remote().address();
      }

      assertThat(Long.bitCount(differing)).isEqualTo(50);
    }
  }

  @Test
  void anEndpointCanConnectToItself() {
    try (Pair pair = new Pair();
        Endpoint alone = pair.domain.newEndpoint()) {
      Region source = pair.region(2 << 20);
      Region target = pair.region(2 << 20);
      source.segment().fill((byte) 9);
      alone.connect(alone.address());

      alone.read(source.remote(), target).await(WAIT);

      assertSame(target.segment(), source.segment());
    }
  }
}
