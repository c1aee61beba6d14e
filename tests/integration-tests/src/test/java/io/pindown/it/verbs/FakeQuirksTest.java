package io.pindown.it.verbs;

import static io.pindown.it.verbs.Link.PINDOWN;
import static io.pindown.it.verbs.Link.READ_WRITE;
import static io.pindown.it.verbs.Link.WAIT;
import static io.pindown.it.verbs.Link.assertFails;
import static io.pindown.it.verbs.Link.assertSameBytes;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.DeviceEvent;
import io.pindown.DmaBuf;
import io.pindown.Domain;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegisterOptions;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.WorkQueueOptions;
import io.pindown.ffi.internal.os.HostDmaBuf;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.spi.ErrnoException;
import io.pindown.testsupport.FakeDevice;
import io.pindown.testsupport.FakeDevice.Profile;
import io.pindown.testsupport.FakeVerbs;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What real providers and kernel drivers do, and Soft-RoCE does not. */
class FakeQuirksTest {
  @RegisterExtension static final FakeVerbs VERBS = new FakeVerbs();

  private static final RegisterOptions PAGED = RegisterOptions.defaults().withOnDemandPaging(true);

  /** The kinds of memory that the CPU cannot reach at the address in a work request. */
  enum Foreign {
    IOVA,
    DMA_BUF,
    GPU_POINTER
  }

  @ParameterizedTest
  @ValueSource(strings = {"mlx5", "hns", "hns that cannot destroy"})
  void noPollCopiesAMessageToAClosedArena(String kind) {
    FakeDevice card = kind.equals("mlx5") ? mlx5() : hns();
    try (Link link = new Link("dev0")) {
      Queues queues = new Queues(link, 0);
      Queues.Pair doomed = queues.connect();
      Queues.Pair other = queues.connect();
      MemorySegment memory = link.arena.allocate(16);
      Region message = link.region(16);
      try (Arena brief = Arena.ofShared()) {
        Region inbox =
            link.domain.register(RawMemory.view(memory.address(), 16, brief), Access.LOCAL_WRITE);
        doomed.server().receive(inbox, 0, 16, 0);
        card.set("late", 1);
        doomed.client().send(message, 0, 16, 0);
        queues.clients.flush();
        card.fail("destroy_qp", kind.endsWith("destroy") ? 16 : 0);
      }
      card.fail("destroy_qp", 0).set("late", 0);
      // The memory's next owner.
      memory.fill((byte) 1);
      other.server().receive(link.region(16), 0, 16, 0);
      other.client().send(message, 0, 16, 0);
      queues.clients.flush();
      Queues.take(queues.servers, 2);
      assertThat(memory.toArray(JAVA_BYTE)).containsOnly(1);
    }
  }

  @ParameterizedTest
  @EnumSource
  void onMlx5ShortMessagesGoToAndFromMemoryThatTheCpuCannotReach(Foreign kind) {
    FakeDevice card = mlx5();
    try (Link link = new Link("dev0")) {
      Region foreign = foreign(kind, card, link);
      Region source = link.region(16);
      Region target = link.region(16);
      Transfer there = link.far.receive(foreign);
      link.near.send(source);
      assertThat(there.await(WAIT)).isEqualTo(16);
      Transfer back = link.near.receive(target);
      link.far.send(foreign);
      back.await(WAIT);
      assertSameBytes(target, source);
      foreign.close();
    }
  }

  @ParameterizedTest
  @EnumSource
  void onHnsAReceiveIntoSuchMemoryIsRefusedAndAWriteWorks(Foreign kind) {
    FakeDevice card = hns();
    try (Link link = new Link("dev0")) {
      Region foreign = foreign(kind, card, link);
      assertFails(Reason.UNSUPPORTED, () -> link.far.receive(foreign).await(WAIT))
          .hasMessageContaining("have the peer write");
      assertFails(Reason.UNSUPPORTED, () -> new Queues(link, 1).servers.receive(foreign, 0, 16, 0));
      Region source = link.region(16);
      Region target = link.region(16);
      link.near.write(source, foreign.remote()).await(WAIT);
      link.far.write(foreign, target.remote()).await(WAIT);
      assertSameBytes(target, source);
      foreign.close();
    }
  }

  @Test
  void onHnsHostMemoryThatNoArenaOwnsStillReceives() {
    FakeDevice card = hns().set("mkey_cache", 1);
    try (Link link = new Link("dev0");
        Region inbox =
            link.domain.register(
                RawMemory.view(link.arena.allocate(16).address(), 16), Access.LOCAL_WRITE)) {
      Region source = link.region(16);
      Transfer receive = link.far.receive(inbox);
      link.near.send(source);
      receive.await(WAIT);
      assertSameBytes(inbox, source);

      // The key's next region is judged afresh.
      long key = inbox.localKey();
      inbox.close();
      try (Region next = foreign(Foreign.GPU_POINTER, card, link)) {
        assertThat(next.localKey()).isEqualTo(key);
        assertFails(Reason.UNSUPPORTED, () -> link.far.receive(next).await(WAIT));
      }
    }
  }

  @Test
  void mlx5GivesAClosedKeyOutAgainAndAFreshIovaKeepsTheOldAddressDead() {
    mlx5();
    try (Link link = new Link("dev0")) {
      assertThat(link.device.capabilities().reusesKeys()).isTrue();
      Region source = link.region(64);
      MemorySegment memory = link.arena.allocate(64);
      RegisterOptions fresh = RegisterOptions.defaults().withFreshIova(true);
      RemoteRegion stale;
      try (Region first = link.domain.register(memory, Access.REMOTE_WRITE, fresh)) {
        stale = first.remote();
      }
      assertThat(link.domain.register(memory, Access.REMOTE_WRITE, fresh).remoteKey())
          .isEqualTo(stale.key());
      assertFails(Reason.ACCESS_DENIED, link.near.write(source, stale));
    }
  }

  @Test
  void mthcaGetsNoBufferOfTwoGibibytes() {
    FakeDevice card = VERBS.add("dev0").profile(Profile.MTHCA).set("checks_memory", 0);
    try (Link link = new Link("dev0")) {
      // Addresses only: the card is stalled, and touches none of them.
      card.set("stalled", 1);
      Region huge =
          link.domain.register(RawMemory.view(1L << 32, 3L << 30, link.arena), READ_WRITE);
      link.near.write(huge, huge.remote());
      link.near.receive(huge.slice(0, 2L << 30));
      assertThat(card.calls("post_send")).hasSize(3).allMatch(each -> each.contains("=1073741824"));
      assertThat(card.calls("post_recv")).containsExactly("length=1073741824");
    }
  }

  @Test
  void mthcasMinusOneIsNotTakenForEperm() {
    FakeDevice card = VERBS.add("dev0").profile(Profile.MTHCA);
    try (Link link = new Link("dev0")) {
      card.fail("post_send", -1);
      assertFails(Reason.CONNECTION_LOST, link.near.send(link.region(8)))
          .hasMessageContaining("ibv_post_send failed")
          .hasMessageNotContaining("EPERM");
    }
  }

  @Test
  void onDemandPagingIsRefusedForEachOperationThatLacksIt() {
    FakeDevice card = mlx5();
    try (Link link = new Link("dev0")) {
      MemorySegment memory = link.arena.allocate(16, 8);
      assertFails(
              Reason.UNSUPPORTED, () -> link.domain.register(memory, Access.REMOTE_ATOMIC, PAGED))
          .hasMessageContaining("no on-demand paging for a peer's atomic operations");
      Region paged = link.domain.register(memory, READ_WRITE, PAGED);
      RemoteRegion word = link.domain.register(memory, Access.REMOTE_ATOMIC).remote();
      assertFails(Reason.UNSUPPORTED, () -> link.near.fetchAndAdd(word, 1, paged).await(WAIT));
      assertFails(Reason.UNSUPPORTED, () -> new Queues(link, 1).servers.receive(paged, 0, 16, 0))
          .hasMessageContaining("a shared receive");
      Region source = link.region(16);
      link.near.read(source.remote(), paged).await(WAIT);
      assertSameBytes(paged, source);

      // The key goes to a pinned region next, which must not inherit the restriction.
      paged.close();
      Region pinned = link.region(16);
      assertThat(link.near.fetchAndAdd(word, 1, pinned).await(WAIT)).isEqualTo(8);
    }
    card.set("odp_operations", 0);
    try (Device device = PINDOWN.open("dev0")) {
      assertThat(device.capabilities().onDemandPaging()).isFalse();
    }
  }

  @Test
  void aDmaBufIsRegisteredWithExactlyWhatWasAsked() {
    FakeDevice card = mlx5();
    try (Link link = new Link("dev0");
        HostDmaBuf buffer = HostDmaBuf.memfd(3 << 16)) {
      DmaBuf range = DmaBuf.of(buffer.fd(), 65543, 100);
      try (Region region = link.domain.register(range, Access.REMOTE_WRITE)) {
        assertThat(card.calls("reg_dmabuf_mr").getFirst())
            .isEqualTo("offset=65543 length=100 iova=65543 fd=" + buffer.fd() + " access=0x1");
        Region source = link.region(100);
        link.near.write(source, region.remote()).await(WAIT);
        assertSameBytes(buffer.bytes().asSlice(65543, 100), source.segment());
      }
      card.set("dmabuf", 0);
      assertFails(Reason.UNSUPPORTED, () -> link.domain.register(range, Access.REMOTE_WRITE))
          .hasMessageContainingAll("dev0", "Linux 5.12");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aRemovedDeviceFailsItsTransfersAndFreesEverything(boolean withEvent) throws Exception {
    FakeDevice card = mlx5();
    BlockingQueue<DeviceEvent> events = new LinkedBlockingQueue<>();
    try (Link link = new Link("dev0?heartbeatMs=0")) {
      link.device.onEvent(events::add);
      Region spare = link.region(8);
      Transfer receive = link.near.receiveScattered(List.of());
      card.remove(withEvent);
      if (!withEvent) {
        spare.close();
      }
      assertFails(Reason.CONNECTION_LOST, receive).hasMessageContaining("reset or removed");
      assertThat(events.poll(30, TimeUnit.SECONDS).kind()).isEqualTo(DeviceEvent.Kind.DEVICE_LOST);
      assertFails(Reason.DEVICE_ERROR, () -> link.region(8)).hasMessageContaining("removed");
      link.domain.close();
      assertThat(link.domain.stats().pinnedBytes()).isZero();
    }
    card.forgetCalls();
  }

  @Test
  void oneCommandThatFailsWithEioIsNoRemoval() {
    FakeDevice card = mlx5();
    try (Link link = new Link("dev0")) {
      Region region = link.region(8);
      var _ = region.remote();
      card.fail("reg_mr", 5).fail("create_qp", 5);
      assertFails(Reason.DEVICE_ERROR, () -> link.region(8));
      assertFails(Reason.DEVICE_ERROR, () -> link.domain.newEndpoint());
      assertThat(link.near.write(region, region.remote()).await(WAIT)).isEqualTo(8);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"open_device", "alloc_pd", "reg_mr", "create_cq", "create_srq", "create_qp"})
  void theRdmaCgroupIsNamedWhicheverCallMeetsIt(String call) {
    mlx5().fail(call, ErrnoException.EAGAIN);
    assertFails(
            Reason.CGROUP_LIMIT,
            () -> {
              try (Device device = PINDOWN.open("dev0");
                  Domain domain = device.newDomain()) {
                domain.register(Arena.ofAuto().allocate(8), Access.REMOTE_READ).close();
                domain
                    .newWorkQueue(WorkQueueOptions.defaults().withSharedReceiveDepth(1))
                    .newConnection();
              }
            })
        .hasMessageContaining("cgroup");
  }

  private static FakeDevice mlx5() {
    return VERBS.add("dev0").profile(Profile.MLX5);
  }

  /** Its provider copies short messages as mlx5's does, and cannot be told not to. */
  private static FakeDevice hns() {
    return VERBS
        .add("dev0")
        .kernelDriver("hns3")
        .set("scatter", 1)
        .set("cleans_cq", 1)
        .set("dmabuf", 1);
  }

  /** Registers 16 bytes whose address would crash the JVM if the CPU followed it. */
  private static Region foreign(Foreign kind, FakeDevice card, Link link) {
    return switch (kind) {
      case IOVA ->
          link.domain.register(
              link.arena.allocate(16, 65536),
              READ_WRITE,
              RegisterOptions.defaults().withIova(1L << 40));
      case DMA_BUF -> {
        try (HostDmaBuf buffer = HostDmaBuf.memfd(65536)) {
          yield link.domain.register(DmaBuf.of(buffer.fd(), 64, 16), READ_WRITE);
        }
      }
      case GPU_POINTER -> {
        long page = Libc.mmap(0, 16, Libc.PROT_NONE, Libc.MAP_PRIVATE | Libc.MAP_ANONYMOUS, -1, 0);
        RawMemory.onClose(link.arena.scope(), () -> Libc.munmap(page, 16));
        card.set("gpu_memory", 1);
        Region region = link.domain.register(RawMemory.view(page, 16), READ_WRITE);
        card.set("gpu_memory", 0);
        yield region;
      }
    };
  }
}
