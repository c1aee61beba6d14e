package io.pindown.it.memory;

import static io.pindown.Access.LOCAL_WRITE;
import static io.pindown.it.memory.Loopback.refused;
import static io.pindown.it.memory.Pages.HUGE;
import static io.pindown.it.memory.Pages.P;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.core.internal.diagnosis.Diagnosis;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.Proc;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.spi.ErrnoException;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Limits that the kernel reports alike each have a reason of their own. */
class LimitsTest {
  @Test
  void theMemlockLimitIsNamedAfterEvictionFails() {
    MemlockScenario.assertHoldsOn(RealKernel.SIMULATOR);
  }

  @Test
  void ioUringsChargeForAWholeHugePageIsExplained() throws IOException {
    try (HugePages _ = HugePages.reserve(1)) {
      Command child = Command.run(ChildJvm.unprivileged(1 << 20, ChildJvm.of(InAHugePage.class)));
      assertThat(child.succeeded())
          .contains("is 1 MiB", "asks for 4 KiB more", "a whole huge page");
    }
  }

  @Test
  void aDeviceWithFewKeysCyclesThroughManyBuffersAndThenNamesItsKeys() {
    try (Loopback loop = new Loopback("sim", "maxRegions=2");
        Arena arena = Arena.ofShared();
        RegionCache cache = loop.domain.newCache()) {
      for (int i = 0; i < 20; i++) {
        cache.acquire(arena.allocate(100), Loopback.READ_WRITE).close();
      }
      try (Region _ = loop.register(arena.allocate(100), LOCAL_WRITE);
          Region _ = loop.register(arena.allocate(100), LOCAL_WRITE)) {
        assertThat(refused(Reason.KEY_LIMIT, () -> loop.register(arena.allocate(100), LOCAL_WRITE)))
            .contains("2")
            .doesNotContain("memlock");
      }
    }
  }

  @Test
  void aRegionAboveTheDevicesMaximumIsRefusedAndNotCutShort() {
    try (Loopback loop = new Loopback("sim", "maxRegionLength=64K");
        Arena arena = Arena.ofShared()) {
      MemorySegment memory = arena.allocate(65_537);
      assertThat(refused(Reason.TOO_LARGE, () -> loop.register(memory, LOCAL_WRITE)))
          .contains("65,537 bytes", "64 KiB");
      assertThat(loop.domain.stats().registrations()).isZero();
      try (Region fits = loop.register(memory.asSlice(1), LOCAL_WRITE)) {
        assertThat(fits.length()).isEqualTo(65_536);
      }
    }
  }

  @Test
  void runningOutOfMappingsNamesTheSetting() {
    RealKernel.open(RealKernel.SIMULATOR).close();
    assumeTrue(
        Proc.sysctl("vm.max_map_count").orElseThrow() <= 1 << 21,
        "needs a vm.max_map_count that a test can reach");
    // The interpreter asks for no memory at a time of its own choosing.
    List<String> options = List.of("--enable-native-access=ALL-UNNAMED", "-Xint", "-Xms64m");
    assertThat(Command.run(ChildJvm.of(options, OutOfMappings.class)).succeeded())
        .contains(
            "vm.max_map_count is " + Proc.sysctl("vm.max_map_count").orElseThrow(), "sysctl -w");
  }

  static final class InAHugePage {
    public static void main(String[] arguments) {
      try (Loopback loop = new Loopback("sim", "pinning=kernel");
          Arena arena = Arena.ofShared()) {
        MemorySegment part = Pages.mapHuge(arena, HUGE).asSlice(0, 4096);
        System.out.println(refused(Reason.MEMLOCK_LIMIT, () -> loop.register(part, LOCAL_WRITE)));
      }
    }
  }

  static final class OutOfMappings {
    public static void main(String[] arguments) {
      long limit = Proc.sysctl("vm.max_map_count").orElseThrow();
      try (Loopback loop = new Loopback("sim", "pinning=kernel", "fork=legacy");
          Arena arena = Arena.ofShared()) {
        MemorySegment pages = Pages.map(arena, 7 * P).fill((byte) 1);
        Region wide = loop.register(pages.asSlice(0, 3 * P), LOCAL_WRITE);
        Region left = loop.register(pages.asSlice(0, P), LOCAL_WRITE);
        Region right = loop.register(pages.asSlice(2 * P, P), LOCAL_WRITE);
        loadTheFailurePath(loop, pages);

        long filler =
            Libc.mmap(
                0, 2 * limit * P, Libc.PROT_NONE, Libc.MAP_PRIVATE | Libc.MAP_ANONYMOUS, -1, 0);
        long page = 1;
        while (Libc.madvise(filler + page * P, P, Libc.MADV_DONTFORK) == 0) {
          page += 2;
        }
        PindownException refusal = null;
        try {
          loop.register(pages.asSlice(5 * P, P), LOCAL_WRITE);
        } catch (PindownException e) {
          refusal = e;
        }
        wide.close();
        Libc.munmap(filler, 2 * limit * P);

        assertThat(refusal).extracting(PindownException::reason).isEqualTo(Reason.MAP_COUNT_LIMIT);
        System.out.println(refusal.getMessage());
        assertThat(Pages.flags(pages)).as("no room to clear the middle").isEqualTo("###....");
        left.close();
        assertThat(Pages.flags(pages)).as("the next release makes up for it").isEqualTo("..#....");
        right.close();
        assertThat(Pages.mappings(pages)).isOne();
      }
    }

    /** A JVM that is out of mappings may fail to load a class. */
    private static void loadTheFailurePath(Loopback loop, MemorySegment pages) {
      loop.register(pages, LOCAL_WRITE).close();
      refused(
          Reason.UNMAPPED,
          () -> loop.register(RawMemory.view(pages.address(), 8 * P), LOCAL_WRITE));
      var _ = Diagnosis.explainAdvice(ErrnoException.EAGAIN, 0, 1, true);
    }
  }
}
