package io.pindown.it.efa;

import static io.pindown.it.efa.Host.WAIT;
import static io.pindown.it.efa.Host.bytes;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pindown.Access;
import io.pindown.Connection;
import io.pindown.Device;
import io.pindown.DmaBuf;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.Pindown;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.WorkCompletion;
import io.pindown.WorkQueue;
import io.pindown.ffi.internal.os.HostDmaBuf;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.it.efa.Host.Pair;
import io.pindown.testsupport.FakeEfa;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Both ends are in this process. {@link EfaTest} runs these on the stand-in. */
@Tag("efa")
class TransferCases {
  private static final EndpointOptions DEFAULTS = EndpointOptions.defaults();

  private final Host host = new Host(Host.PATIENT);

  @AfterEach
  void close() throws Exception {
    host.close();
    assertThat(FakeEfa.pinnedBytes()).isZero();
  }

  @Test
  void theAdapterDoesWhatItsCapabilitiesSayAndTheProtocolTheRest() {
    Pair pair = host.pair(DEFAULTS);
    Region source = host.random(1 << 20, 1);
    Region copy = host.zeros(1 << 20);
    Region back = host.zeros(1 << 20);
    long reads = FakeEfa.reads();
    long writes = FakeEfa.writes();

    pair.near().write(source, copy.remote()).await(WAIT);
    pair.near().read(copy.remote(), back).await(WAIT);

    assertThat(bytes(back)).isEqualTo(bytes(source));
    assertThat(FakeEfa.reads() - reads).isEqualTo(Host.READS ? 1 : 0);
    assertThat(FakeEfa.writes() - writes).isEqualTo(Host.WRITES ? 1 : 0);
    Access offloaded = host.device.capabilities().adapterAccess();
    assertThat(offloaded.includes(Access.REMOTE_READ)).isEqualTo(Host.READS);
    assertThat(offloaded.includes(Access.REMOTE_WRITE)).isEqualTo(Host.WRITES);
    assertThat(offloaded.includes(Access.REMOTE_ATOMIC)).isFalse();
  }

  @Test
  void theAdapterOpensByEitherName() {
    try (Device own = Pindown.load().open("rdmap0s6?heartbeatMs=0");
        Device alias = Pindown.load().open("Fabric:EFA?adapter=rdmap0s6&connectTimeoutMs=5")) {
      assertThat(alias.name()).isEqualTo(own.name());
      assertThat(alias.capabilities()).isEqualTo(own.capabilities());
      assertThat(own.capabilities().endpoints()).isTrue();
    }
    assertThatThrownBy(() -> Pindown.load().open("fabric:efa?adapter=rdmap9").close())
        .hasMessageContaining("no EFA adapter rdmap9: the adapters are rdmap0s6");
  }

  @Test
  void theLastOfManyWritesWinsUnlessOrderIsDeclined() {
    assertThat(roundsInWhichAnEarlierWriteWins(DEFAULTS)).isZero();
    if (Host.WRITES) {
      assertThat(roundsInWhichAnEarlierWriteWins(DEFAULTS.withOrdered(false))).isPositive();
    }
  }

  private int roundsInWhichAnEarlierWriteWins(EndpointOptions options) {
    WorkQueue queue = host.own(host.domain.newWorkQueue());
    Connection near = connect(queue, options);
    Region numbers = host.zeros(8 * 8);
    IntStream.range(0, 8).forEach(i -> numbers.segment().setAtIndex(JAVA_LONG, i, i));
    Region word = host.zeros(8);
    int wrong = 0;
    for (int round = 0; round < 30; round++) {
      for (int i = 0; i < 8; i++) {
        assertThat(near.write(numbers, 8L * i, word.remote(), 0, 8, i)).isTrue();
      }
      await(queue, 8, done -> assertThat(done.failure()).isEmpty());
      wrong += word.segment().get(JAVA_LONG, 0) == 7 ? 0 : 1;
    }
    return wrong;
  }

  @Test
  void withoutOrderMessagesAndImmediateDataStillArriveInOrder() {
    Pair pair = host.pair(DEFAULTS.withOrdered(false));
    Region source = host.random(300_000, 2);
    for (int round = 0; round < 10; round++) {
      Region written = host.zeros(source.length());
      Region message = host.zeros(source.length());
      Transfer notice = pair.far().receive(host.zeros(1));
      Transfer received = pair.far().receive(message);

      var _ = pair.near().write(source.slice(8, 299_992), written.remote().slice(8, 299_992));
      var _ = pair.near().write(source.slice(0, 8), written.remote().slice(0, 8), round);
      Transfer sent = pair.near().send(source);

      notice.await(WAIT);
      assertThat(bytes(written)).isEqualTo(bytes(source));
      assertThat(notice.immediate()).hasValue(round);
      received.await(WAIT);
      assertThat(bytes(message)).isEqualTo(bytes(source));
      sent.await(WAIT);
    }
  }

  @Test
  void aReadWaitsUntilTheTargetHasAnAddressHandle() {
    Domain other = host.own(host.device.newDomain());
    Endpoint near = host.own(other.newEndpoint());
    Endpoint far = host.endpoint(DEFAULTS);
    Region source = host.random(64, 3);
    Region target = host.own(other.register(host.zeros(64).segment(), Access.LOCAL_WRITE));
    near.connect(far.address());

    Transfer read = near.read(source.remote(), target);
    // Round trips on the same queue pair give an early request the time to be refused.
    Endpoint self = host.own(other.newEndpoint());
    self.connect(self.address());
    for (int i = 0; i < 20; i++) {
      var _ = self.receive(target);
      self.send(target).await(WAIT);
    }
    assertThat(read.isDone()).isFalse();
    far.connect(near.address());

    read.await(WAIT);
    assertThat(bytes(target)).isEqualTo(bytes(source));
  }

  @Test
  void aDmaBufIsReadAndWrittenFromBothSides() {
    int length = 100_000;
    Pair pair = host.pair(DEFAULTS);
    Region plain = host.random(length, 4);
    Region back = host.zeros(length);
    Access access = Access.REMOTE_READ.and(Access.REMOTE_WRITE);
    try (HostDmaBuf memory = HostDmaBuf.memfd(1 << 20);
        Region gpu = host.domain.register(DmaBuf.of(memory.fd(), 5000, length), access)) {
      long writes = FakeEfa.writes();
      pair.near().write(plain, gpu.remote()).await(WAIT);
      pair.near().read(gpu.remote(), back).await(WAIT);
      assertThat(bytes(back)).isEqualTo(bytes(plain));
      assertThat(FakeEfa.writes() - writes).isEqualTo(Host.WRITES ? 1 : 0);

      Region other = host.random(length, 5);
      pair.near().read(other.remote(), gpu).await(WAIT);
      assertThat(memory.bytes().asSlice(5000, length).toArray(JAVA_BYTE)).isEqualTo(bytes(other));
      pair.near().write(gpu, back.remote()).await(WAIT);
      assertThat(bytes(back)).isEqualTo(bytes(other));

      assertThatThrownBy(() ->
              host.domain.register(DmaBuf.of(memory.fd(), 0, 8), Access.REMOTE_ATOMIC).close())
          .hasMessageContaining("the CPU does atomic operations");
    }
  }

  @Test
  void oneConnectionsErrorEndsNoOtherOfItsQueue() {
    WorkQueue queue = host.own(host.domain.newWorkQueue());
    List<Connection> four = IntStream.range(0, 4).mapToObj(_ -> connect(queue, DEFAULTS)).toList();
    RemoteRegion good = host.random(64, 6).remote();
    Region closed = host.zeros(64);
    RemoteRegion stale = closed.remote();
    closed.close();
    // It gets the key of the closed one.
    var _ = host.zeros(64).remote();
    Region target = host.zeros(64);
    List<Long> succeeded = new ArrayList<>();

    for (int round = 0; round < 2; round++) {
      for (int i = round; i < 4; i++) {
        assertThat(four.get(i).read(i == 0 ? stale : good, 0, target, 0, 64, i)).isTrue();
      }
      await(
          queue,
          4 - round,
          done ->
              done.failure()
                  .ifPresentOrElse(
                      failure -> assertThat(failure.reason()).isEqualTo(Reason.ACCESS_DENIED),
                      () -> succeeded.add(done.token())));
    }

    assertThat(succeeded).containsExactlyInAnyOrder(1L, 2L, 3L, 1L, 2L, 3L);
  }

  @Test
  void aDeliveredSendSucceedsAlthoughItsReceiverClosesAtOnce() {
    Region message = host.random(64, 7);
    for (int round = 0; round < 30; round++) {
      Endpoint near = host.endpoint(DEFAULTS);
      Transfer sent;
      // The receiver's queue pairs end with its endpoint, which is the only one of its domain.
      try (Domain other = host.device.newDomain();
          Region target = other.register(host.zeros(64).segment(), Access.LOCAL_WRITE);
          Endpoint far = other.newEndpoint()) {
        near.connect(far.address());
        far.connect(near.address());
        Transfer received = far.receive(target);
        sent = near.send(message);
        received.await(WAIT);
      }
      sent.await(WAIT);
    }
  }

  @Test
  void aPeerThatHasClosedIsOutOfReachAlthoughItsQueuePairAndKeyRemain() {
    Region target = host.zeros(64);
    Region source = host.random(64, 8);
    var _ = host.pair(DEFAULTS);
    for (int round = 0; round < 30; round++) {
      Pair pair = host.pair(DEFAULTS);
      pair.near().read(source.remote(), host.zeros(64)).await(WAIT);
      pair.far().close();

      assertThatThrownBy(() -> pair.near().write(source, target.remote()).await(WAIT))
          .hasMessageContaining("closed");
    }
    assertThat(bytes(target)).containsOnly(0);
  }

  @Test
  void writesThatWaitForRoomDoNotStartOnceThePeerHasClosed() {
    assumeTrue(Host.WRITES, "needs an adapter that writes");
    Pair pair = host.pair(DEFAULTS.withOrdered(false));
    Region source = host.zeros(16 << 20);
    RemoteRegion target = host.zeros(16 << 20).remote();
    pair.near().write(source, target).await(WAIT);
    List<Transfer> writes =
        Stream.generate(() -> pair.near().write(source, target)).limit(64).toList();

    pair.far().close();
    long before = FakeEfa.writes();
    var _ = catchThrowable(() -> writes.getLast().await(WAIT));

    assertThat(writes).allMatch(Transfer::isDone);
    assertThat(FakeEfa.writes() - before).as("the 64 MiB in the adapter").isLessThanOrEqualTo(4);
  }

  @Test
  void aLongWriteGoesInPiecesSoThatAHealthyPeerAnswersOften() {
    assumeTrue(Host.WRITES, "needs an adapter that writes");
    Region source = host.random((32 << 20) + 5, 10);
    Region target = host.zeros(source.length());
    long before = FakeEfa.writes();

    host.pair(DEFAULTS).near().write(source, target.remote()).await(WAIT);

    assertThat(target.segment().mismatch(source.segment())).isEqualTo(-1);
    assertThat(FakeEfa.writes() - before).isEqualTo(3);
  }

  @Test
  void aFailedCopyOfADmaBufEndsOnlyItsConnection() {
    WorkQueue queue = host.own(host.domain.newWorkQueue());
    Connection doomed = connect(queue, DEFAULTS);
    Connection other = connect(queue, DEFAULTS);
    try (HostDmaBuf memory = HostDmaBuf.memfd(1 << 16);
        Region gpu = host.domain.register(DmaBuf.of(memory.fd(), 0, 64), Access.LOCAL_WRITE)) {
      Libc.ftruncate(memory.fd(), 0);

      assertThat(doomed.send(gpu, 0, 64, 0)).isTrue();
      await(
          queue,
          1,
          done -> assertThat(done.failure().orElseThrow()).hasMessageContaining("dma-buf"));

      assertThat(other.read(host.zeros(8).remote(), 0, host.zeros(8), 0, 8, 1)).isTrue();
      await(queue, 1, done -> assertThat(done.failure()).isEmpty());
    }
  }

  @Test
  void aRemovedDeviceFailsItsTransfersAndCanBeClosed() {
    Pair pair = host.pair(DEFAULTS.withHeartbeat(Duration.ZERO));
    Transfer receive = pair.far().receive(host.zeros(8));

    FakeEfa.remove();

    assertThatThrownBy(() -> receive.await(WAIT)).hasMessageContaining("reset or removed");
  }

  @Test
  void aThousandIdleConnectionsTakeUnder64KibEach() {
    WorkQueue queue = host.own(host.domain.newWorkQueue());
    Region buffer = host.zeros(20_000);
    long before = heapInUse();

    for (int i = 0; i < 500; i++) {
      Connection near = queue.newConnection();
      Connection far = queue.newConnection();
      near.connect(far.address());
      far.connect(near.address());
      assertThat(far.receive(buffer, 0, 10_000, 0)).isTrue();
      assertThat(near.send(buffer, 10_000, 10_000, 0)).isTrue();
    }
    await(queue, 1000, done -> assertThat(done.failure()).isEmpty());

    long each = (heapInUse() - before + FakeEfa.pinnedBytes()) / 1000;
    System.out.println(each + " bytes for each connection, of heap and pinned memory");
    assertThat(each).isLessThan(64 << 10);
  }

  @Test
  void endpointsOutnumberTheAdaptersQueuePairs() {
    Region source = host.random(64, 9);
    Region target = host.zeros(64);
    for (int i = 0; i < 200; i++) {
      host.pair(DEFAULTS).near().read(source.remote(), target).await(WAIT);
    }
    assertThat(bytes(target)).isEqualTo(bytes(source));
  }

  private static long heapInUse() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }

  private Connection connect(WorkQueue queue, EndpointOptions options) {
    Connection near = queue.newConnection(options);
    Endpoint far = host.endpoint(options);
    near.connect(far.address());
    far.connect(near.address());
    return near;
  }

  /** Hands over so many completions of operations, and passes over the news of connections. */
  private static void await(WorkQueue queue, int count, Consumer<WorkCompletion> check) {
    int[] left = {count};
    while (left[0] > 0) {
      int handled =
          queue.poll(
              done -> {
                if (done.kind() != WorkCompletion.Kind.DISCONNECTED) {
                  left[0]--;
                  check.accept(done);
                }
              },
              left[0],
              WAIT);
      assertThat(handled).isPositive();
    }
  }
}
