package io.pindown.spi.model;

import static io.pindown.testsupport.Models.assertRefused;
import static io.pindown.testsupport.Models.contiguous;
import static io.pindown.testsupport.Models.scattered;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.PindownException.Reason;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.model.EmulatedAdapter.Keys;
import io.pindown.spi.model.EmulatedAdapter.Use;
import io.pindown.testsupport.Bytes;
import io.pindown.testsupport.Models;
import io.pindown.testsupport.TestVector;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class ArithmeticTest {
  private static final EntryFormat PRESENT = new EntryFormat(ByteOrder.BIG_ENDIAN, 1);

  @Test
  void theBestSizeIsTheOneThatASearchOfAllSizesFinds() {
    SplittableRandom random = new SplittableRandom(7);
    Set<Long> chosen = new HashSet<>();
    for (int round = 0; round < 5000; round++) {
      long grain = 4096L << random.nextInt(5);
      List<Extent> extents = new ArrayList<>();
      long bus = random.nextLong(1, 64) * grain;
      long total = 0;
      for (int i = random.nextInt(4); i >= 0; i--) {
        long length = random.nextLong(1, 5) * grain;
        extents.add(new Extent(bus, length));
        total += length;
        bus += length + random.nextLong(3) * grain;
      }
      long address = random.nextLong(64) * grain + random.nextLong(2048);
      PageMap pages = PageMap.of(address, total - 2048, extents);
      long mask = (random.nextLong() & 0x7f_f000) | 4096;
      long best = PageSize.best(pages, mask).bytes();
      assertThat(best).as("%s, mask 0x%x", pages, mask).isEqualTo(search(pages, mask));
      chosen.add(best);
    }
    assertThat(chosen).hasSizeGreaterThan(6);
  }

  /** Tries each size on every host page, up to the first that holds the region. */
  private static long search(PageMap pages, long mask) {
    long best = 0;
    for (long rest = mask; rest != 0; rest &= rest - 1) {
      long size = Long.lowestOneBit(rest);
      Map<Long, Long> blocks = new HashMap<>();
      boolean legal = true;
      long iova = pages.iova() & -4096;
      for (Extent extent : pages.extents()) {
        for (long at = 0; at < extent.byteCount(); at += 4096, iova += 4096) {
          long block = extent.busAddress() + at - iova % size;
          legal &= block % size == 0 && blocks.computeIfAbsent(iova / size, _ -> block) == block;
        }
      }
      best = legal ? size : best;
      if (blocks.size() == 1) {
        break;
      }
    }
    return best;
  }

  @Test
  void theReasonNamesTheNextSizeAndWhatStopsIt() {
    assertThat(
            PageSize.best(TestVector.named("generic", "jump-after-12KiB").pages(), 0xffff_f000L)
                .reason())
        .contains("8 KiB", "0x7f0000003000", "0x103dd5d000", "extent 2");
    assertThat(PageSize.best(contiguous(0x1000, 0x4000), 0x201000).reason())
        .contains("2 MiB", "first byte");
    assertThat(PageSize.best(contiguous(0x4000, 0x4000), 0xf000).reason()).contains("whole region");
    assertThat(PageSize.best(contiguous(0x4000, 0x4000), 0x3000).reason())
        .contains("no page larger");
  }

  @Test
  void aTableAboveTheLimitOrWithAnIllegalSizeIsRefused() {
    PageSize small = new PageSize(4096, "");
    PageMap above = contiguous(0, (EncodedTable.MAX_ENTRIES + 1) * 4096);
    assertRefused(Reason.TOO_LARGE, "33554433", () -> EncodedTable.of(above, small, PRESENT));
    assertRefused(
        Reason.TOO_LARGE,
        "entries",
        () -> EncodedTable.of(contiguous(0, 1L << 62), small, PRESENT));
    assertRefused(
        Reason.INVALID_ARGUMENT,
        "not legal",
        () -> EncodedTable.of(scattered(2), new PageSize(8192, ""), PRESENT));
  }

  @Test
  void pageSizesAreReadAsAList() {
    assertThat(PageSize.mask(DeviceOptions.parse("pageSizes=4k, 2 MiB"), -4096))
        .isEqualTo(0x201000);
    assertRefused(
        Reason.INVALID_ARGUMENT,
        "4 KiB, 2 MiB",
        () -> PageSize.mask(DeviceOptions.parse("pageSizes=8K"), 0x201000));
  }

  @Test
  void pinSegmentsShareNoPageAndLeaveNoGap() {
    List<PinSegment> pieces = PinSegment.split(0x1234_5678, 123_456_789, 4096, 8185);
    assertThat(pieces)
        .extracting(piece -> piece.pageCount(4096))
        .containsExactly(8185L, 8185L, 8185L, 5587L);
    long next = 0x1234_5678;
    for (PinSegment piece : pieces) {
      assertThat(piece.address()).isEqualTo(next);
      next += piece.length();
    }
    assertThat(next).isEqualTo(0x1234_5678 + 123_456_789);
    assertThat(PinSegment.split(-4097, 4097, 4096, 1))
        .containsExactly(new PinSegment(-4097, 1), new PinSegment(-4096, 4096));
    assertRefused(
        Reason.INVALID_ARGUMENT, "Cannot cut", () -> PinSegment.split(-4096, 4097, 4096, 1));
  }

  @Test
  void aFieldKeepsItsNeighboursAndCutsNothingShort() {
    MemorySegment bytes = EncodedCommand.allocate(7);
    Field middle = Field.bigEndian("middle", 1, 4).bits(19, 12);
    Field.bigEndian("word", 1, 4).set(bytes, 0xffff_ffffL);
    middle.set(bytes, 0x12);
    Field.littleEndian("tail", 5, 2).set(bytes, 0xabcd);
    assertThat(Bytes.hex(bytes)).isEqualTo("00fff12fffcdab");
    assertRefused(Reason.TOO_LARGE, "middle", () -> middle.set(bytes, 0x100));
    assertRefused(Reason.DEVICE_ERROR, "0x12, not 0x13", () -> middle.expect(bytes, 0x13));
    assertRefused(Reason.DEVICE_ERROR, "end before", () -> middle.get(bytes.asSlice(0, 4)));
  }

  @Test
  void anAccessIsCheckedForKeyDomainRightAndBounds() {
    RegionTable regions = new RegionTable(1);
    MappedRegion region =
        new MappedRegion(1, Access.REMOTE_READ, -5000, 5000, 4096, Models::busAddress);
    Keys keys = regions.add(region);
    long key = keys.remote();
    assertThat(regions.translate(1, key, Use.REMOTE_READ, -4100, 4100))
        .isEqualTo(new Extent(Models.busAddress(0) + 4092, 4));
    assertRefused(
        Reason.ACCESS_DENIED,
        "unknown",
        () -> regions.translate(1, keys.local(), Use.REMOTE_READ, -1, 1));
    assertRefused(
        Reason.ACCESS_DENIED, "domain", () -> regions.translate(2, key, Use.REMOTE_READ, -1, 1));
    assertRefused(
        Reason.ACCESS_DENIED,
        "grants only",
        () -> regions.translate(1, key, Use.REMOTE_WRITE, -1, 1));
    assertRefused(
        Reason.ACCESS_DENIED, "covers", () -> regions.translate(1, key, Use.REMOTE_READ, -1, 2));
    assertRefused(
        Reason.ACCESS_DENIED,
        "covers",
        () -> regions.translate(1, key, Use.REMOTE_READ, -1, Long.MAX_VALUE));
    assertRefused(Reason.KEY_LIMIT, "keys", () -> regions.add(region));
    regions.remove(keys.local());
    regions.add(region);
    assertRefused(
        Reason.ACCESS_DENIED, "closed", () -> regions.translate(1, key, Use.REMOTE_READ, -1, 1));
  }
}
