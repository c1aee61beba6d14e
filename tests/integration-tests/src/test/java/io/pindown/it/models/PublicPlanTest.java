package io.pindown.it.models;

import static io.pindown.testsupport.Models.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.Pindown;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.TablePlan;
import io.pindown.driver.sim.ScriptedMemory;
import io.pindown.testsupport.Bytes;
import io.pindown.testsupport.TestVector;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The models as an application meets them. */
class PublicPlanTest {
  private static final Duration WAIT = Duration.ofMinutes(1);
  private static final List<Extent> JUMP_AFTER_12_KIB =
      List.of(new Extent(0x10_3dcb_2000L, 12 << 10), new Extent(0x10_3dd5_d000L, 20 << 10));

  private final Pindown pindown = Pindown.load();

  @Test
  void everyRowOfTheTableVectorsMatches() {
    List<String> rows = TestVector.resource("tables.tsv").lines().skip(1).toList();
    assertThat(rows).hasSize(200);
    for (String row : rows) {
      String[] cells = row.split("\t", -1);
      List<Extent> extents =
          Stream.of(cells[3].split(",", -1))
              .map(extent -> extent.split("\\+", -1))
              .map(pair -> new Extent(Long.decode(pair[0]), Long.decode(pair[1])))
              .toList();
      TablePlan plan =
          pindown.plan(cells[0], PageMap.of(Long.decode(cells[1]), Long.decode(cells[2]), extents));
      assertThat(row)
          .endsWith(
              "\t%d\t%d\t%s"
                  .formatted(
                      plan.pageSize(), plan.entryCount(), Bytes.sha256(List.of(plan.entries()))));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"x86", "x64"})
  void aBufferPinnedInPiecesListsEachPageOnce(String arch) {
    PageMap pages =
        PageMap.of(0x1234_5678, 123_456_789, List.of(new Extent(0x1234_5000, 30_142 * 4096)));
    TablePlan plan = pindown.plan("mt23108?arch=" + arch, pages);
    assertThat(plan.commands())
        .filteredOn(command -> command.name().equals("MDL"))
        .hasSize(arch.equals("x86") ? 2 : 4);
    assertThat(addresses(plan))
        .isEqualTo(LongStream.range(0, 30_142).map(i -> 0x1234_5000 + i * 4096).toArray());
  }

  @Test
  void aReadOf123456789BytesWithASkewOf512IsExact() {
    long length = 123_456_789;
    try (Arena arena = Arena.ofShared()) {
      MemorySegment source = arena.allocate(length + 4096, 4096).asSlice(0x678, length);
      MemorySegment target = arena.allocate(length + 4096, 4096).asSlice(0x878, length);
      assertReadIsExact("sim:mt23108?pinning=none&arch=x64", source, target);
    }
  }

  @Test
  void noPageCoversForeignMemoryAtAnyVirtualAddress() {
    for (TestVector row : TestVector.all("jump_after_12KiB_by_va")) {
      TablePlan plan =
          pindown.plan("efa", PageMap.of(row.number("va"), 32 << 10, JUMP_AFTER_12_KIB));
      assertThat(plan.pageSize()).isEqualTo(4096);
      assertThat(addresses(plan))
          .hasSize(8)
          .startsWith(0x10_3dcb_2000L)
          .contains(0x10_3dd5_d000L)
          .endsWith(0x10_3dd6_1000L);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"efa", "mlx5", "mthca", "mt23108", "ehca"})
  void aRegionWithAMisalignedJumpIsReadExactly(String driver) {
    ScriptedMemory memory = ScriptedMemory.modernKernel();
    try (Arena arena = Arena.ofShared()) {
      assertReadIsExact(
          "sim:" + driver + "?" + memory.option(),
          memory.allocate(arena, JUMP_AFTER_12_KIB),
          memory.allocate(arena, 32 << 10));
      assertThat(memory.pinnedPages()).isZero();
    }
  }

  @Test
  void aFullTableIsRefusedUntilARegionCloses() {
    try (Device device = pindown.open("sim:mthca?pinning=none&segments=32");
        Domain domain = device.newDomain();
        Arena arena = Arena.ofShared()) {
      MemorySegment memory = arena.allocate(512 << 10, 4096);
      Region first = domain.register(memory, Access.LOCAL_WRITE);
      assertRefused(
          Reason.TABLE_LIMIT, "no room", () -> domain.register(memory, Access.LOCAL_WRITE));
      first.close();
      assertThat(domain.register(memory, Access.LOCAL_WRITE).isAlive()).isTrue();
    }
  }

  @Test
  void aSimulatedEfaCanRefuseWhatARealOneDoes() {
    try (Device device = pindown.open("sim:efa?pinning=none&endpoints=false&remoteWrite=false");
        Domain domain = device.newDomain();
        Arena arena = Arena.ofShared()) {
      assertRefused(Reason.UNSUPPORTED, "", domain::newEndpoint);
      assertRefused(
          Reason.UNSUPPORTED,
          "REMOTE_WRITE",
          () -> domain.register(arena.allocate(64), Access.REMOTE_WRITE));
    }
  }

  private void assertReadIsExact(String name, MemorySegment source, MemorySegment target) {
    SplittableRandom random = new SplittableRandom(1);
    for (long at = 0; at + 8 <= source.byteSize(); at += 8) {
      source.set(ValueLayout.JAVA_LONG_UNALIGNED, at, random.nextLong());
    }
    source.asSlice(source.byteSize() - 8).fill((byte) 0x5a);
    try (Device device = pindown.open(name);
        Domain domain = device.newDomain();
        Region from = domain.register(source, Access.REMOTE_READ);
        Region to = domain.register(target, Access.LOCAL_WRITE);
        Endpoint reader = domain.newEndpoint();
        Endpoint owner = domain.newEndpoint()) {
      reader.connect(owner.address());
      owner.connect(reader.address());
      reader.read(from.remote(), to).await(WAIT);
    }
    assertThat(target.mismatch(source)).as("the first wrong byte").isEqualTo(-1);
  }

  private static long[] addresses(TablePlan plan) {
    return LongStream.range(0, plan.entryCount()).map(plan::busAddress).toArray();
  }
}
