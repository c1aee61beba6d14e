package io.pindown;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class ValuesTest {
  private static void refused(ThrowingCallable call, String cause) {
    assertThatThrownBy(call).isInstanceOf(PindownException.class).hasMessageContaining(cause);
  }

  @Test
  void remoteWriteAndAtomicImplyLocalWriteAndRemoteReadDoesNot() {
    assertThat(Access.REMOTE_WRITE.and(Access.LOCAL_WRITE)).isEqualTo(Access.REMOTE_WRITE);
    assertThat(Access.REMOTE_ATOMIC.includes(Access.LOCAL_WRITE)).isTrue();
    assertThat(Access.REMOTE_READ.includes(Access.LOCAL_WRITE)).isFalse();
    assertThat(Access.LOCAL_WRITE.isRemote()).isFalse();
    assertThat(Access.REMOTE_READ.and(Access.LOCAL_WRITE)).hasToString("LOCAL_WRITE+REMOTE_READ");
  }

  @Test
  void versionOneOfTheByteFormsStaysAsItIs() {
    byte[] region =
        HexFormat.of()
            .parseHex("5201" + "ff00000000001000" + "0000000100000000" + "8000000000000007");
    RemoteRegion remote = new RemoteRegion(0xff00000000001000L, 1L << 32, 0x8000000000000007L);
    assertThat(remote.toBytes()).isEqualTo(region);
    assertThat(RemoteRegion.fromBytes(region)).isEqualTo(remote);

    byte[] endpoint = HexFormat.of().parseHex("450102abcd");
    EndpointAddress address = EndpointAddress.ofPayload(HexFormat.of().parseHex("abcd"));
    assertThat(address.toBytes()).isEqualTo(endpoint);
    assertThat(EndpointAddress.fromBytes(endpoint)).isEqualTo(address);
  }

  @Test
  void damagedByteFormsAreRefused() {
    byte[] region = new RemoteRegion(1, 2, 3).toBytes();
    byte[] endpoint = EndpointAddress.ofPayload(new byte[200]).toBytes();
    for (int length = 0; length < region.length; length++) {
      int cut = length;
      refused(() -> RemoteRegion.fromBytes(Arrays.copyOf(region, cut)), "remote region");
      refused(() -> EndpointAddress.fromBytes(Arrays.copyOf(endpoint, cut)), "endpoint address");
    }
    refused(() -> RemoteRegion.fromBytes(endpoint), "not a remote region");
    region[1] = 2;
    refused(() -> RemoteRegion.fromBytes(region), "version 2");
  }

  @Test
  void aRemoteSliceStaysInside() {
    RemoteRegion remote = new RemoteRegion(100, 50, 7);
    assertThat(remote.slice(49, 1)).isEqualTo(new RemoteRegion(149, 1, 7));
    refused(() -> remote.slice(49, 2), "Cannot slice");
    refused(() -> remote.slice(Long.MAX_VALUE, Long.MAX_VALUE), "Cannot slice");
  }

  @Test
  void anInconsistentLayoutIsRefusedWithTheCause() {
    List<Extent> page = List.of(new Extent(0x5000, 4096));
    refused(
        () -> PageMap.of(0xfff, 2, page),
        "touch 2 host pages of 4096 bytes, but the extents hold 1");
    refused(() -> PageMap.of(0, 1, List.of(new Extent(0x5001, 4096))), "Extent 1");
    refused(() -> PageMap.of(-1, 2, page), "wraps");
    refused(() -> PageMap.of(0, 1, page, 5000), "power of two");
    refused(() -> PageMap.of(0, 1, page).withIova(1), "same offset");
    assertThat(PageMap.of(0xfff, 1, page).extents()).isEqualTo(page);
  }

  @Test
  void optionsAreEqualByTheirValues() {
    ConnectOptions greeting = ConnectOptions.defaults().withGreeting(new byte[] {1});
    assertThat(greeting)
        .isEqualTo(ConnectOptions.defaults().withGreeting(new byte[] {1}))
        .hasSameHashCodeAs(ConnectOptions.defaults().withGreeting(new byte[] {1}))
        .isNotEqualTo(ConnectOptions.defaults());
    assertThat(PoolOptions.defaults().withNumaNode(1).withDeviceNumaNode(true))
        .isEqualTo(PoolOptions.defaults().withDeviceNumaNode(true))
        .isNotEqualTo(PoolOptions.defaults());
  }

  @Test
  void optionsCopyAndCheck() {
    assertThat(CacheOptions.defaults().withMaxEntries(3).withMaxBytes(9).maxEntries()).isEqualTo(3);
    refused(() -> CacheOptions.defaults().withMaxBytes(0), "maxBytes");
    refused(() -> EndpointOptions.defaults().withPort(0), "port");
  }

  @Test
  void loadingWithOnlyTheApiNamesTheMissingDependency() {
    refused(Pindown::load, "pindown-all");
  }

  @Test
  void rightsAreReadAsTheyArePrintedOrTyped() {
    Access both = Access.REMOTE_READ.and(Access.REMOTE_ATOMIC);
    assertThat(Access.parse(both.toString())).isSameAs(both);
    assertThat(Access.parse(" remote-read, Remote Atomic ")).isSameAs(both);
    assertThat(Access.parse("remoteWrite")).isSameAs(Access.REMOTE_WRITE);
    assertThat(Access.parse("local-read")).isSameAs(Access.LOCAL_READ);
    refused(() -> Access.parse("remote-read,all"), "'all' is not one of");
    refused(() -> Access.parse(""), "remote-write");
  }

  @Test
  void capabilitiesAndLayoutsAreValues() {
    Capabilities limits = Capabilities.builder().numaNode(1).build();
    assertThat(limits.toBuilder().build()).isEqualTo(limits).hasSameHashCodeAs(limits);
    assertThat(limits.toBuilder().numaNode(0).build()).isNotEqualTo(limits);
    refused(() -> limits.toBuilder().pageSizeMask(0), "at least one");
    refused(() -> limits.toBuilder().numaNode(-1), "numaNode");

    PageMap layout = PageMap.of(0, 1, List.of(new Extent(4096, 4096)));
    assertThat(layout.withHugetlb(false)).isEqualTo(layout).hasSameHashCodeAs(layout);
    assertThat(layout.withIova(8192)).isNotEqualTo(layout);
    assertThat(PageMap.of(0, 1, List.of(new Extent(8192, 4096)))).isNotEqualTo(layout);
  }
}
