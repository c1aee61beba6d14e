package io.pindown.spi.model;

import static io.pindown.testsupport.Models.assertRefused;
import static io.pindown.testsupport.Models.contiguous;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.TablePlan;
import io.pindown.testsupport.TestVector;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * The ten bugs that Linux has had in this arithmetic. Each test first shows the old rule's answer.
 */
class HistoricalBugsTest {
  private static final long MASK = 0xffff_f000L;
  private static final EntryFormat PLAIN = new EntryFormat(ByteOrder.LITTLE_ENDIAN, 0);

  @Test
  void aJumpMustBeOnAPageBorderEvenBetweenTwoExtents() {
    TestVector jump = TestVector.named("generic", "jump-after-12KiB");
    assertThat(extentWalk(jump.pages(), sizeBefore2020(jump.pages())))
        .isEqualTo(jump.numbers("historical_wrong.blocks"));
    for (TestVector row : TestVector.all("jump_after_12KiB_by_va")) {
      PageMap pages = PageMap.of(row.number("va"), 32_768, jump.pages().extents());
      assertThat(sizeBefore2020(pages)).isEqualTo(row.number("page_size_before_jan_2020"));
      assertThat(best(pages, MASK).pageSize()).isEqualTo(row.number("right_page_size"));
      assertThat(best(pages, MASK).entryCount()).isEqualTo(row.number("right_entry_count"));
    }
  }

  @Test
  void thePageMayBeLargerThanTheLength() {
    TestVector vector = TestVector.named("generic", "crosses-boundary");
    assertThat(extentWalk(vector.pages(), sizeBefore2020(vector.pages())))
        .isEqualTo(vector.numbers("historical_wrong.blocks"));
    assertThat(blocks(best(vector.pages(), MASK))).containsExactly(0L);
  }

  @Test
  void pagesBelowTheHostsCoverOnlyTheRegion() {
    TestVector vector = TestVector.named("generic", "device-page-below-host-page");
    assertThat(extentWalk(vector.pages(), 4096))
        .hasSize((int) vector.number("historical_wrong.blocks_emitted"))
        .startsWith(vector.number("historical_wrong.first_block"));
    assertThat(blocks(best(vector.pages(), 0x201000)))
        .containsExactly(0x2001_5000L, 0x2001_6000L, 0x2001_7000L);
  }

  @Test
  void noLegalSizeIsARefusalAndNotTheSmallestSize() {
    PageMap pages = TestVector.named("generic", "no-legal-size").pages();
    assertThat(extentWalk(pages, 0x10000)).doesNotContain(pages.extentBusAddress(0));
    assertRefused(Reason.UNSUPPORTED, "Pages of 64 KiB are not legal", () -> best(pages, 0x10000));
  }

  @Test
  void pagesAreCountedFromTheIova() {
    TestVector vector = TestVector.named("generic", "iova-differs-from-va");
    PageMap pages = vector.pages();
    assertThat(PageSize.best(pages, MASK).count(pages.address(), pages.length()))
        .isEqualTo(vector.number("historical_wrong.entry_count"));
    assertThat(best(pages, MASK).entryCount()).isEqualTo(1);
  }

  @Test
  void theWalkEndsOnAnExtentOf3GiB() {
    long start = 0x1_5850_2000L;
    long length = 3L << 30;
    List<Long> cursors =
        Stream.iterate((1L << 31) - 0x5850_2000L, cursor -> (cursor + (1L << 31)) & 0xffff_ffffL)
            .limit(4)
            .toList();
    assertThat(cursors)
        .containsExactly(665_837_568L, 2_813_321_216L, 665_837_568L, 2_813_321_216L)
        .allMatch(cursor -> cursor < length);
    PageMap pages = PageMap.of(start, length, List.of(new Extent(start, length)));
    assertThat(blocks(best(pages, MASK)))
        .containsExactly(0x1_0000_0000L, 0x1_8000_0000L, 0x2_0000_0000L);
  }

  @Test
  void pagesBelowTheHostsAreNotRefused() {
    PageMap pages = TestVector.named("generic", "device-page-below-host-page").pages();
    assertRefused(Reason.UNSUPPORTED, "2 MiB", () -> best(pages, 0x201000 & -pages.hostPageSize()));
    assertThat(best(pages, 0x201000).pageSize()).isEqualTo(4096);
  }

  @Test
  void extentsThatTouchAreNoJump() {
    TestVector vector = TestVector.named("generic", "16GiB-contiguous-split-at-4GiB");
    long borders =
        vector.pages().extents().stream().mapToLong(Extent::busAddress).reduce(0, (a, b) -> a | b);
    assertThat(Long.lowestOneBit(borders)).isEqualTo(vector.number("historical_wrong.page_size"));
    assertThat(best(vector.pages(), MASK).pageSize()).isEqualTo(4 << 20);
  }

  @Test
  void pagesOf8GiBAdvanceTheWalk() {
    TestVector vector = TestVector.named("generic", "8GiB-pages");
    TablePlan plan = best(vector.pages(), 0x3_ffff_f000L);
    assertThat(List.of(plan.busAddress(0), plan.busAddress(0) + (int) plan.pageSize()))
        .isEqualTo(vector.numbers("historical_wrong.blocks"));
    assertThat(blocks(plan)).containsExactly(0x10_0000_0000L, 0x12_0000_0000L);
  }

  @Test
  void theEndsOfTheAddressSpaceAreExact() {
    PageMap pages = contiguous(0x2000_0000, 0x2000);
    assertRefused(Reason.INVALID_ARGUMENT, "wraps", () -> pages.withIova(0xffff_ffff_ffff_f000L));
    assertThat(blocks(best(pages.withIova(0xffff_ffff_ffff_e000L), MASK))).hasSize(1);
    // The ends differ in bit 63, so a cap of 1L << 64 would be a cap of 1 byte.
    long middle = 0x7fff_ffff_ffff_f000L;
    assertThat(1L << (Long.SIZE - Long.numberOfLeadingZeros(middle ^ (middle + 0x1fff)))).isOne();
    TablePlan plan = best(PageMap.of(middle, 0x2000, List.of(new Extent(middle, 0x2000))), -4096);
    assertThat(plan.pageSize()).isEqualTo(1L << 63);
    assertThat(blocks(plan)).containsExactly(0L, 1L << 63);
  }

  static List<TestVector> generic() {
    return TestVector.all("generic");
  }

  @ParameterizedTest
  @MethodSource("generic")
  void everyGenericVectorMatches(TestVector vector) {
    long mask = vector.number("input.page_size_mask");
    if (vector.number("output.page_size") == 0) {
      assertThrows(PindownException.class, () -> best(vector.pages(), mask));
      return;
    }
    TablePlan plan = best(vector.pages(), mask);
    assertThat(plan.pageSize()).isEqualTo(vector.number("output.page_size"));
    assertThat(blocks(plan))
        .hasSize((int) vector.number("output.entry_count"))
        .startsWith(vector.numbers("output.first_blocks").toArray(Long[]::new))
        .endsWith(vector.number("output.last_block"));
  }

  private static TablePlan best(PageMap pages, long mask) {
    return EncodedTable.of(pages, PageSize.best(pages, mask), PLAIN);
  }

  private static List<Long> blocks(TablePlan plan) {
    return LongStream.range(0, plan.entryCount()).mapToObj(plan::busAddress).toList();
  }

  /** Wrong: capped by the length, and blind to where the first extent ends. */
  private static long sizeBefore2020(PageMap pages) {
    long bits = Long.highestOneBit(pages.length() - 1) << 1;
    long iova = pages.iova();
    for (int i = 0; i < pages.extentCount(); i++) {
      bits |= pages.extentBusAddress(i) ^ iova;
      if (i > 0 && i < pages.extentCount() - 1) {
        bits |= pages.extentByteCount(i);
      }
      iova += pages.extentByteCount(i);
    }
    return Long.lowestOneBit(bits);
  }

  /** Wrong: every block that each extent touches, whatever the region needs. */
  private static List<Long> extentWalk(PageMap pages, long size) {
    List<Long> blocks = new ArrayList<>();
    for (Extent extent : pages.extents()) {
      long end = extent.busAddress() + extent.byteCount();
      for (long block = extent.busAddress() & -size; block < end; block += size) {
        blocks.add(block);
      }
    }
    return blocks;
  }
}
