package io.pindown.driver.mt23108.internal;

import static io.pindown.testsupport.Models.assertRefused;
import static io.pindown.testsupport.Models.scattered;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.PindownException.Reason;
import io.pindown.driver.mthca.internal.tavor.Mpt;
import io.pindown.driver.mthca.internal.tavor.Placement;
import io.pindown.driver.mthca.internal.tavor.TavorCommand;
import io.pindown.driver.mthca.internal.tavor.TavorEmulator;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.model.EmulatedAdapter;
import io.pindown.spi.model.EmulatedAdapter.Keys;
import io.pindown.spi.model.EmulatedAdapter.Use;
import io.pindown.spi.model.EncodedCommand;
import io.pindown.spi.model.EncodedTable;
import io.pindown.spi.model.PinSegment;
import io.pindown.testsupport.Bytes;
import io.pindown.testsupport.TestVector;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class Mt23108ModelTest {
  private static final long F3_ADDRESS = 0x1234_5678;
  private static final long F3_LENGTH = 123_456_789;

  static List<TestVector> vectors() {
    return TestVector.all("mt23108");
  }

  @ParameterizedTest
  @MethodSource("vectors")
  void everyVectorMatches(TestVector vector) {
    Architecture architecture =
        Architecture.valueOf(vector.text("input.arch").toUpperCase(Locale.ROOT));
    assertThat((long) architecture.maxPages()).isEqualTo(vector.number("input.max_pages_per_mdl"));
    PageMap pages = vector.pages();
    String algorithm = vector.text("input.algorithm");
    List<PinSegment> mdls =
        algorithm.equals("fixed")
            ? architecture.segments(pages.address(), pages.length(), 4096)
            : wrongSegments(architecture, pages.address(), algorithm.equals("mail_patch"));
    assertThat(mdls)
        .isEqualTo(
            vector.list("output.mdls").stream()
                .map(mdl -> new PinSegment(mdl.number("va"), mdl.number("size")))
                .toList());

    Mt23108Model model = model("arch=" + architecture);
    EncodedTable table = (EncodedTable) model.plan(pages, vector.access());
    assertThat(table.tableBytes()).isEqualTo(64 * vector.number("output.segments_allocated"));
    MemorySegment joined = Mt23108Model.join(table, mdls);
    vector.assertEntries(joined);
    long address = model.geometry().address((int) vector.number("input.first_segment"));
    vector.assertMailboxes(Mt23108Model.writeTable(joined, address));

    int key = model.key(model.index((int) vector.number("input.mpt_index"), 1, 0));
    assertThat((long) key).isEqualTo(vector.number("output.key"));
    List<TavorCommand> commands =
        model.commands(
            table, vector.access(), new Placement((int) vector.number("input.pd"), key, address));
    MemorySegment mpt = EncodedCommand.allocate(64).copyFrom(commands.getLast().bytes());
    Mpt.BIND_ENABLE.set(mpt, vector.number("input.access") >> 4);
    assertThat(Bytes.hex(mpt)).isEqualTo(vector.text("output.mpt_hex"));
    if (vector.number("output.wrong_entries") == 0) {
      vector.assertTable(table);
      vector.assertMailboxes(commands.subList(0, commands.size() - 1));
    } else {
      assertThat(joined.mismatch(table.entries()) / 8)
          .isEqualTo(vector.number("output.first_wrong_entry"));
    }
  }

  /** Replays the transfer through two chips: for each received byte, how far off its source is. */
  @Test
  void theOriginalSegmentingCorruptsASkewedRead() {
    long receiver = F3_ADDRESS + 512;
    TavorEmulator from = chipWithOriginalSegments(F3_ADDRESS);
    TavorEmulator to = chipWithOriginalSegments(receiver);
    // All borders fall on multiples of 512 bytes, but for the two ends.
    Map<Long, Long> sourceOfBlock = new HashMap<>();
    for (long offset = 0; offset < F3_LENGTH; offset += 512 - (receiver + offset) % 512) {
      long target = bus(to, receiver + offset);
      sourceOfBlock.put(target / 512, bus(from, F3_ADDRESS + offset) - (target - 512));
    }
    List<TestVector> runs = TestVector.all("pieces_read_with_512_skew");
    for (int i = 0; i < runs.size(); i++) {
      TestVector run = runs.get(i);
      long end =
          i + 1 < runs.size() ? runs.get(i + 1).number("from_receiver_va") : receiver + F3_LENGTH;
      Long error =
          run.has("source_minus_correct_source") ? run.number("source_minus_correct_source") : null;
      Set<Long> errors = new HashSet<>();
      for (long block = Math.ceilDiv(run.number("from_receiver_va"), 512);
          block < end / 512;
          block++) {
        errors.add(sourceOfBlock.get(block));
      }
      assertThat(errors).as("%s", run).containsExactly(error);
    }
  }

  @Test
  void mdlsFitTheirLimitAndShareNoPage() {
    SplittableRandom random = new SplittableRandom(3);
    for (int round = 0; round < 2000; round++) {
      Architecture architecture = round % 2 == 0 ? Architecture.X86 : Architecture.X64;
      PinSegment whole =
          new PinSegment(
              random.nextLong(1L << 40), random.nextLong(1, 1L << random.nextInt(20, 34)));
      long next = whole.address();
      long pages = 0;
      for (PinSegment mdl : architecture.segments(whole.address(), whole.length(), 4096)) {
        assertThat(mdl.address()).isEqualTo(next);
        assertThat(mdl.pageCount(4096)).isBetween(1L, (long) architecture.maxPages());
        next += mdl.length();
        pages += mdl.pageCount(4096);
      }
      assertThat(next).as("%s", whole).isEqualTo(whole.address() + whole.length());
      assertThat(pages).as("%s", whole).isEqualTo(whole.pageCount(4096));
    }
  }

  @Test
  void theSurplusRunsOutWhileEveryRegionStillGetsOneSegment() {
    EmulatedAdapter adapter = model("segments=32&maxRegions=24").newAdapter();
    Keys large = adapter.map(1, scattered(64), Access.LOCAL_READ);
    assertRefused(
        Reason.TABLE_LIMIT, "no room", () -> adapter.map(1, scattered(9), Access.LOCAL_READ));
    IntStream.range(1, 24).forEach(_ -> adapter.map(1, scattered(8), Access.LOCAL_READ));
    assertRefused(Reason.KEY_LIMIT, "24", () -> adapter.map(1, scattered(1), Access.LOCAL_READ));
    adapter.unmap(large);
    assertThat(adapter.map(1, scattered(64), Access.LOCAL_READ).local())
        .isEqualTo(large.local() + 64);
  }

  private static TavorEmulator chipWithOriginalSegments(long address) {
    Mt23108Model model = model("");
    PageMap pages =
        PageMap.of(address, F3_LENGTH, List.of(new Extent(address & -4096, 30_142 * 4096)));
    EncodedTable table = (EncodedTable) model.plan(pages, Access.LOCAL_READ);
    long mtt = model.geometry().address(4096);
    TavorEmulator chip = model.newEmulator();
    MemorySegment wrong = Mt23108Model.join(table, wrongSegments(Architecture.X64, address, false));
    Mt23108Model.writeTable(wrong, mtt).forEach(chip::execute);
    chip.execute(model.commands(table, Access.LOCAL_READ, new Placement(1, 0x20, mtt)).getLast());
    return chip;
  }

  private static long bus(TavorEmulator chip, long iova) {
    return chip.regions().translate(1, 0x20, Use.LOCAL_READ, iova, 1).busAddress();
  }

  /** Wrong: the rule of 2006, which aligns only the first cut, and the patch that was proposed. */
  private static List<PinSegment> wrongSegments(
      Architecture architecture, long address, boolean patched) {
    List<PinSegment> mdls = new ArrayList<>();
    long position = address;
    long size = F3_LENGTH;
    long overhang = 0;
    while (size > 0) {
      PinSegment trial = new PinSegment(position, size);
      if (trial.pageCount(4096) <= architecture.maxPages()) {
        mdls.add(trial);
        position += size;
        size += patched ? overhang : 0;
        overhang = 0;
      } else {
        size /= 2;
        if (patched || mdls.isEmpty()) {
          overhang = (position + size) % 4096;
          size += 4096 - overhang;
        }
      }
      size = Math.min(size, address + F3_LENGTH - position);
    }
    return mdls;
  }

  private static Mt23108Model model(String options) {
    return Mt23108Model.of(DeviceOptions.parse(options));
  }
}
