package io.pindown.driver.ehca.internal;

import static io.pindown.testsupport.Models.assertRefused;
import static io.pindown.testsupport.Models.contiguous;
import static io.pindown.testsupport.Models.scattered;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.PindownException.Reason;
import io.pindown.TablePlan;
import io.pindown.driver.ehca.internal.Hypervisor.Reply;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.model.EmulatedAdapter;
import io.pindown.spi.model.EmulatedAdapter.Use;
import io.pindown.spi.model.PageSize;
import io.pindown.testsupport.Bytes;
import io.pindown.testsupport.Models;
import io.pindown.testsupport.TestVector;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class EhcaModelTest {
  private final EmulatedHypervisor real =
      new EmulatedHypervisor(new PageRule(PageRule.ALL_SIZES), 1, 0);
  private final List<Duration> waits = new ArrayList<>();

  static List<TestVector> vectors() {
    return TestVector.all("ehca");
  }

  @ParameterizedTest
  @MethodSource("vectors")
  void everyVectorMatches(TestVector vector) {
    long mask = vector.number("input.page_size_mask");
    assertThat(new PageRule(mask).attempts(vector.pages()))
        .extracting(PageSize::bytes)
        .isEqualTo(vector.numbers("output.page_sizes_tried"));
    TablePlan plan =
        model(mask == 4096 ? "pageSizes=4K" : "").plan(vector.pages(), vector.access());
    vector.assertTable(plan);

    Queue<TablePlan.Command> commands = new ArrayDeque<>(plan.commands());
    assertThat(registers(commands.remove()))
        .containsExactly(
            0x160,
            Hcall.ADAPTER_HANDLE,
            5,
            vector.pages().iova(),
            vector.pages().length(),
            vector.number("output.alloc_r8"),
            1);
    for (TestVector call : vector.list("output.register_rpages_calls")) {
      boolean byList = call.text("r7").equals("address of list page");
      if (byList) {
        assertThat(Bytes.hex(commands.remove().bytes())).startsWith(call.text("first_entry_hex"));
      }
      assertThat(commands.element().summary()).endsWith(" " + call.number("expected_return"));
      long r7 = byList ? Hcall.LIST_ADDRESS : call.number("r7");
      assertThat(registers(commands.remove()))
          .containsExactly(
              0x1ac,
              Hcall.ADAPTER_HANDLE,
              call.number("r5"),
              EmulatedHypervisor.FIRST_HANDLE,
              r7,
              call.number("count"),
              0);
    }
    assertThat(commands).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "4096, '', 4096",
    "8192, '', 65536",
    "65536, '', 65536",
    "69632, '', 1048576",
    "1052672, '', 16777216",
    "1052672, pageSizes=64K, 65536"
  })
  void hugetlbMemoryGetsASizeByItsLength(long length, String options, long size) {
    PageMap pages = contiguous(1L << 32, length);
    assertThat(model(options).plan(pages.withHugetlb(true), Access.LOCAL_READ).pageSize())
        .isEqualTo(size);
    assertThat(model(options).plan(pages, Access.LOCAL_READ).pageSize()).isEqualTo(4096);
  }

  @Test
  void hugePagesThatDisagreeWithTheirAddressFallBack() {
    TablePlan plan =
        model("").plan(contiguous(2 << 20, 2 << 20).withHugetlb(true), Access.LOCAL_READ);
    assertThat(plan.pageSize()).isEqualTo(4096);
    assertThat(plan.pageSizeReason()).contains("16 MiB", "falls back");
  }

  @Test
  void physicalAddressZeroIsRefused() {
    PageMap pages = PageMap.of(0, 8192, List.of(new Extent(0x8000, 4096), new Extent(0, 4096)));
    assertRefused(Reason.UNSUPPORTED, "address 0", () -> model("").plan(pages, Access.LOCAL_READ));
  }

  @Test
  void aBusyCallIsRepeatedAfterTheWaitThatItAsksFor() {
    Queue<Integer> busy = new ArrayDeque<>(List.of(9900, 9902, 9905, 9901));
    EmulatedAdapter adapter =
        adapter((call, list) -> busy.isEmpty() ? real.call(call, list) : new Reply(busy.remove()));
    long key = adapter.map(1, scattered(1), Access.LOCAL_READ).local();
    assertThat(waits).extracting(Duration::toMillis).containsExactly(1L, 100L, 100_000L, 10L);
    assertThat(adapter.translate(1, key, Use.LOCAL_READ, Models.ADDRESS, 1).busAddress())
        .isEqualTo(Models.busAddress(0));
  }

  @Test
  void fiveBusyRepliesAreOneTooMany() {
    EmulatedAdapter slow = model("busy=4").newAdapter();
    slow.unmap(slow.map(1, scattered(2), Access.LOCAL_READ));
    EmulatedAdapter stuck = model("busy=5").newAdapter();
    for (int i = 0; i < 2; i++) {
      assertRefused(
          Reason.DEVICE_ERROR, "stayed busy", () -> stuck.map(1, scattered(2), Access.LOCAL_READ));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "513, 0, DEVICE_ERROR, before the last page",
    "512, 15, DEVICE_ERROR, expected 0",
    "513, -4, DEVICE_ERROR, expected 15",
    "513, -16, DEVICE_ERROR, busy",
    "513, -9, TABLE_LIMIT, full"
  })
  void aWrongResultFailsAndFreesTheRegion(int pages, int result, Reason reason, String words) {
    EmulatedAdapter adapter =
        adapter((call, list) ->
            Hcall.OPCODE.get(call) == Hcall.H_REGISTER_RPAGES
                ? new Reply(result)
                : real.call(call, list));
    assertRefused(reason, words, () -> adapter.map(1, scattered(pages), Access.LOCAL_READ));
    // The hypervisor has room for one region.
    assertThat(adapter(real).map(1, scattered(1), Access.LOCAL_READ).local()).isPositive();
  }

  @ParameterizedTest
  @CsvSource({
    "0x160, 7, 1, opcode",
    "0x160, 15, 2, adapter handle",
    "0x160, 23, 1, resource type",
    "0x160, 40, 4, page size code",
    "0x160, 41, 0x40, without local write",
    "0x160, 42, 1, rights",
    "0x1ac, 22, 1, page size code",
    "0x1ac, 31, 1, handle",
    "0x1ac, 39, 8, list address",
    "0x1ac, 47, 1, count"
  })
  void theHypervisorRejectsMalformedRegisters(int opcode, int offset, int bits, String complaint) {
    EmulatedAdapter adapter =
        adapter((call, list) ->
            real.call(
                Hcall.OPCODE.get(call) == opcode ? Bytes.flip(call, offset, bits) : call, list));
    assertRefused(
        Reason.DEVICE_ERROR, complaint, () -> adapter.map(1, scattered(3), Access.LOCAL_READ));
  }

  private EmulatedAdapter adapter(Hypervisor hypervisor) {
    return new EhcaAdapter(model(""), hypervisor, real.regions, waits::add);
  }

  private static long[] registers(TablePlan.Command call) {
    return call.bytes().toArray(ValueLayout.JAVA_LONG_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN));
  }

  private static EhcaModel model(String options) {
    return new EhcaModel(DeviceOptions.parse(options));
  }
}
