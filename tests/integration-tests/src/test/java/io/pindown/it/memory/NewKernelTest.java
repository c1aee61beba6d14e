package io.pindown.it.memory;

import static io.pindown.Access.LOCAL_WRITE;
import static io.pindown.it.memory.Loopback.READ_WRITE;
import static io.pindown.it.memory.Loopback.WAIT;
import static io.pindown.it.memory.Loopback.refused;
import static io.pindown.it.memory.Pages.P;
import static io.pindown.it.memory.RealKernel.SOFT_ROCE;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pindown.DeviceEvent;
import io.pindown.Endpoint;
import io.pindown.Listener;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegisterOptions;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.ffi.internal.os.KernelVersion;
import io.pindown.ffi.internal.os.Proc;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What only a recent kernel's Soft-RoCE has: on-demand paging, clean removal, and namespaces. */
@Tag("guest")
@SuppressWarnings({"MustBeClosedChecker", "restricted"}) // Closing the arena is what is tested.
class NewKernelTest {
  private static final RegisterOptions ON_DEMAND =
      RegisterOptions.defaults().withOnDemandPaging(true);
  private static final String NEAR = "198.51.100.1";
  private static final String FAR = "198.51.100.2";

  @BeforeEach
  void requireTheKernel() {
    assumeTrue(
        KernelVersion.CURRENT.atLeast(7, 3),
        "needs Linux 7.3: VM_SUITE=trixie-backports bin/guest-tests NewKernel");
  }

  @Test
  void anOnDemandRegionPinsNothingAndMovesExactBytes() {
    try (Loopback loop = new Loopback(SOFT_ROCE, "fork=legacy", "softRocePaging");
        Arena arena = Arena.ofShared()) {
      MemorySegment memory = Pages.map(arena, 256 << 20);
      long pinned = Proc.status("VmPin").orElseThrow();
      long resident = Proc.status("RssAnon").orElseThrow();
      try (Region region = loop.domain.register(memory, READ_WRITE, ON_DEMAND)) {
        assertThat(Proc.status("RssAnon").orElseThrow() - resident).isLessThan(64 << 20);
        assertThat(loop.domain.stats().pinnedBytes()).isZero();
        assertThat(Pages.flags(memory, 64 << 20)).isEqualTo("....");

        // Into pages that were never touched, with a margin that must stay zero. Each transfer
        // starts at a page: the Soft-RoCE of Linux 7.3 ignores the offset in an on-demand page.
        byte[] written = Pages.pattern(5 * P + 7, 1);
        long offset = (200 << 20) + P;
        loop.write(region.slice(offset, written.length).remote(), written);
        byte[] expected = new byte[written.length + 2];
        System.arraycopy(written, 0, expected, 1, written.length);
        assertThat(memory.asSlice(offset - 1, expected.length).toArray(JAVA_BYTE))
            .isEqualTo(expected);
        assertThat(loop.read(region.slice(offset, written.length))).isEqualTo(written);

        // The key follows the address to new pages, where a pinned one would stay behind.
        MemorySegment replaced = memory.asSlice(200 << 20, 8 * P);
        Pages.remap(replaced, 0);
        byte[] fresh = Pages.fill(replaced, 2);
        assertThat(loop.read(region.slice(200 << 20, 8 * P))).isEqualTo(fresh);
        loop.send(region.slice(200 << 20, 100), region.slice(P, 100));
        assertThat(memory.asSlice(P, 100).toArray(JAVA_BYTE)).isEqualTo(Arrays.copyOf(fresh, 100));
        assertThat(Proc.status("VmPin")).hasValue(pinned);
      }
      try (Region _ = loop.register(memory.asSlice(0, 8 * P), READ_WRITE)) {
        assertThat(Proc.status("VmPin")).as("an ordinary region").hasValue(pinned + 8 * P);
      }
    }
  }

  @Test
  void pagingOnSoftRoceIsRefusedUnlessItIsAskedForByName() {
    try (Loopback loop = new Loopback(SOFT_ROCE);
        Arena arena = Arena.ofShared()) {
      assertThat(loop.device.capabilities().onDemandPaging()).isFalse();
      refused(
          Reason.UNSUPPORTED,
          () -> loop.domain.register(Pages.map(arena, P), READ_WRITE, ON_DEMAND));
    }
  }

  @Test
  void softRoceIsNeverAskedToPageAtAnIova() {
    try (Loopback loop = new Loopback(SOFT_ROCE, "softRocePaging");
        Arena arena = Arena.ofShared()) {
      refused(
          Reason.UNSUPPORTED,
          () -> loop.domain.register(Pages.map(arena, P), READ_WRITE, ON_DEMAND.withIova(0)));
    }
  }

  @Test
  void anOnDemandKeyDiesWithItsArenaAndMissesTheNextUseOfTheAddress() {
    try (Loopback loop = new Loopback(SOFT_ROCE, "softRocePaging");
        Arena mapping = Arena.ofShared()) {
      MemorySegment pages = Pages.map(mapping, 4 * P);
      Arena arena = Arena.ofShared();
      try (Region region =
          loop.domain.register(pages.reinterpret(arena, null), READ_WRITE, ON_DEMAND)) {
        RemoteRegion remote = region.remote();
        loop.write(remote, Pages.pattern(4 * P, 1));
        arena.close();
        byte[] nextUse = Pages.fill(pages, 2);
        refused(Reason.ACCESS_DENIED, () -> loop.write(remote, Pages.pattern(4 * P, 3)));
        assertThat(pages.toArray(JAVA_BYTE)).isEqualTo(nextUse);
        assertThat(loop.domain.stats().registrations()).isZero();
      }
    }
  }

  @Test
  void aRemovedDeviceIsReportedAndAllOfItIsFreed() throws Exception {
    Guest.sh(
        "ip link add gone0 type dummy; ip addr add 192.0.2.9/32 dev gone0; ip link set gone0 up;"
            + " rdma link add rxgone type rxe netdev gone0");
    List<String> errors = new CopyOnWriteArrayList<>();
    Logger log = Logger.getLogger("io.pindown");
    log.setFilter(line -> line.getLevel().equals(Level.SEVERE) && errors.add(line.getMessage()));
    long pinned = Proc.status("VmPin").orElseThrow();
    try (Loopback loop = new Loopback("rxgone");
        Region buffer = loop.domain.newPool(READ_WRITE).allocate(P)) {
      MemorySegment.Scope slab = buffer.segment().scope();
      loop.send(buffer.slice(0, 8), buffer.slice(8, 8));
      Transfer receive = loop.domain.newEndpoint().receive(buffer);
      CompletableFuture<DeviceEvent> lost = new CompletableFuture<>();
      loop.device.onEvent(event -> {
        if (event.kind() == DeviceEvent.Kind.DEVICE_LOST) {
          lost.complete(event);
        }
      });

      Guest.sh("timeout 60 rdma link del rxgone");
      assertThat(lost.get(1, MINUTES).device()).isEqualTo("rxgone");
      assertThatThrownBy(() -> receive.await(WAIT)).hasMessageContaining("reset or removed");
      assertThat(refused(Reason.DEVICE_ERROR, loop.domain::newEndpoint)).contains("Close it");

      buffer.close();
      loop.close();
      assertThat(slab.isAlive()).isFalse();
      assertThat(loop.domain.stats().registrations()).isZero();
      assertThat(Proc.status("VmPin")).hasValue(pinned);
      assertThat(errors).isEmpty();
    } finally {
      log.setFilter(null);
      Guest.sh("ip link del gone0");
    }
  }

  @Test
  void aProcessInAnotherNetworkNamespaceReadsAndWritesOurMemory() {
    Guest.sh(
        ("ip netns add far; ip link add near0 type veth peer name far0 netns far;"
                + " ip addr add %s/24 dev near0; ip link set near0 up;"
                + " ip -n far addr add %s/24 dev far0; ip -n far link set far0 up; ip -n far link set lo up;"
                + " rdma link add rxnear type rxe netdev near0;"
                + " ip netns exec far rdma link add rxfar type rxe netdev far0")
            .formatted(NEAR, FAR));
    try (Loopback loop = new Loopback("rxnear");
        Arena arena = Arena.ofShared();
        Region region = loop.register(arena.allocate(6 * P), READ_WRITE);
        Listener listener = loop.domain.listen(new InetSocketAddress(NEAR, 0))) {
      byte[] firstHalf = Pages.fill(region.segment().asSlice(0, 3 * P), 1);
      List<String> command = new ArrayList<>(List.of("/bin/ip", "netns", "exec", "far"));
      command.addAll(
          ChildJvm.of(
              FarPeer.class,
              String.valueOf(listener.address().getPort()),
              HexFormat.of().formatHex(region.remote().toBytes())));
      CompletableFuture<Endpoint> accepted =
          CompletableFuture.supplyAsync(() -> listener.accept(Duration.ofMinutes(3)));
      Command.run(command).succeeded();
      accepted.join().close();
      assertThat(region.segment().asSlice(3 * P).toArray(JAVA_BYTE)).isEqualTo(firstHalf);
    } finally {
      Guest.sh("ip netns exec far rdma link del rxfar; rdma link del rxnear; ip netns del far");
    }
  }

  /** Copies the first half of the listener's region to the second. */
  static final class FarPeer {
    private FarPeer() {}

    public static void main(String[] arguments) {
      InetSocketAddress listener = new InetSocketAddress(NEAR, Integer.parseInt(arguments[0]));
      RemoteRegion remote = RemoteRegion.fromBytes(HexFormat.of().parseHex(arguments[1]));
      long half = remote.length() / 2;
      try (Loopback loop = new Loopback("rxfar");
          Region copy = loop.register(Arena.global().allocate(half), LOCAL_WRITE);
          Endpoint endpoint = loop.domain.connect(listener, WAIT)) {
        endpoint.read(remote.slice(0, half), copy).await(WAIT);
        endpoint.write(copy, remote.slice(half, half)).await(WAIT);
      }
    }
  }
}
