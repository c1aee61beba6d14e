package io.pindown.it.models;

import static io.pindown.testsupport.Models.assertRefused;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Pindown;
import io.pindown.PindownException.Reason;
import io.pindown.TablePlan;
import io.pindown.testsupport.Facilities;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** Plans for memory of this process. */
class LivePlanTest {
  private static final int PAGE = 4096;

  private final Pindown pindown = Pindown.load();

  @Test
  void aPlanCoversExactlyTheSegmentAndLeavesItsBytes() {
    try (Arena arena = Arena.ofShared()) {
      MemorySegment odd = arena.allocate(4 * PAGE, PAGE).fill((byte) 7).asSlice(100, 2 * PAGE);
      TablePlan plan = pindown.plan("efa?pageSizes=4K", odd);

      assertThat(plan.pages().address()).isEqualTo(odd.address());
      assertThat(plan.pages().length()).isEqualTo(2 * PAGE);
      assertThat(plan.entryCount()).isEqualTo(3);
      assertThat(odd.toArray(JAVA_BYTE)).containsOnly(7);
    }
  }

  @Test
  void aPrivilegedProcessGetsTheFramesThatTheKernelShows() throws IOException {
    Facilities.requirePrivileges();
    try (Arena arena = Arena.ofShared();
        FileChannel pagemap = FileChannel.open(Path.of("/proc/self/pagemap"))) {
      MemorySegment page = arena.allocate(PAGE, PAGE);
      TablePlan plan = pindown.plan("efa", page);
      long hostPage = plan.pages().hostPageSize();
      ByteBuffer entry = ByteBuffer.allocate(8).order(ByteOrder.nativeOrder());
      pagemap.read(entry, page.address() / hostPage * 8);

      assertThat(plan.pages().assumed()).isFalse();
      assertThat(plan.pages().extentBusAddress(0))
          .isEqualTo((entry.getLong(0) & ((1L << 55) - 1)) * hostPage);
    }
  }

  @Test
  void rightsThatTheAdapterLacksAndMemoryThatIsGoneAreRefused() {
    MemorySegment page;
    try (Arena arena = Arena.ofShared()) {
      page = arena.allocate(PAGE);
      assertRefused(
          Reason.INVALID_ARGUMENT, "empty", () -> pindown.plan("efa", page.asSlice(0, 0)));
      assertRefused(
          Reason.UNSUPPORTED, "ATOMIC", () -> pindown.plan("efa", page, Access.REMOTE_ATOMIC));
    }
    assertRefused(Reason.ARENA_CLOSED, "closed", () -> pindown.plan("efa", page));
    assertRefused(
        Reason.INVALID_ARGUMENT,
        "heap",
        () -> pindown.plan("efa", MemorySegment.ofArray(new byte[1])));
  }
}
