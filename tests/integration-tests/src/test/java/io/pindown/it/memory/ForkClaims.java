package io.pindown.it.memory;

import static io.pindown.Access.LOCAL_WRITE;
import static io.pindown.Access.REMOTE_READ;
import static io.pindown.ffi.internal.os.Libc.MADV_DOFORK;
import static io.pindown.ffi.internal.os.Libc.MADV_DONTFORK;
import static io.pindown.it.memory.Loopback.refused;
import static io.pindown.it.memory.Pages.HUGE;
import static io.pindown.it.memory.Pages.P;
import static io.pindown.it.memory.Pages.flags;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import io.pindown.ffi.internal.os.MappingDetail;
import io.pindown.ffi.internal.os.ProcessMemory;
import io.pindown.spi.ErrnoException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The fork guard against real forks and real flags. Each control does without some of it. */
abstract class ForkClaims extends RealKernel {
  private Loopback legacy;

  ForkClaims(String device) {
    super(device);
  }

  @BeforeEach
  void openAsIfOnAnOldKernel() {
    legacy = new Loopback(device, "fork=legacy");
  }

  @AfterEach
  void closeLegacy() {
    if (legacy != null) {
      legacy.close();
    }
  }

  @Test
  void closingOneOfTwoOverlappingRegionsKeepsTheOtherTrueAcrossAFork() {
    MemorySegment pages = Pages.map(arena, 5 * P);
    MemorySegment second = pages.asSlice(2 * P + 100);
    for (Loopback on : List.of(legacy, loop)) {
      Region a = on.register(pages.asSlice(0, 3 * P), REMOTE_READ);
      try (Region b = on.register(second, REMOTE_READ)) {
        a.close();
        assertThat(flags(pages)).isEqualTo(on == legacy || !kernelCopies() ? "..###" : ".....");
        try (Fork _ = new Fork()) {
          byte[] written = Pages.fill(second, b.remoteKey());
          assertThat(on.read(b)).isEqualTo(written);
        }
      }
      assertThat(flags(pages)).isEqualTo(".....");
    }

    Pages.advise(pages.asSlice(0, 3 * P), MADV_DONTFORK);
    Pages.advise(pages.asSlice(2 * P), MADV_DONTFORK);
    Pages.advise(pages.asSlice(0, 3 * P), MADV_DOFORK);
    assertThat(flags(pages)).as("control: advice with no count").isEqualTo("...##");
  }

  @Test
  void aChildKeepsTheOtherHalfOfARegisteredPageWhereTheKernelCopies() {
    assumeTrue(kernelCopies(), "needs a kernel that copies pinned pages at fork");
    MemorySegment pages = Pages.map(arena, 3 * P);
    MemorySegment middle = pages.asSlice(P / 2, 2 * P);
    try (Region _ = loop.register(middle, LOCAL_WRITE)) {
      assertThat(Fork.childCanRead(pages.address())).isTrue();
    }
    try (Loopback always = new Loopback(device, "fork=always");
        Region _ = always.register(middle, LOCAL_WRITE);
        Region _ = always.register(pages.asSlice(0, P / 2), LOCAL_WRITE)) {
      assertThat(flags(pages)).isEqualTo(".#.");
      assertThat(Fork.childCanRead(pages.address())).isTrue();
      assertThat(Fork.childCanRead(pages.address() + P)).isFalse();
    }
    try (Region _ = legacy.register(middle, LOCAL_WRITE)) {
      assertThat(Fork.childCanRead(pages.address())).as("control: rounded outwards").isFalse();
    }
  }

  @Test
  void pooledMemorySharesNoPageWithTheCHeap() {
    List<MemorySegment> heap = new ArrayList<>();
    try (RegionPool pool = legacy.domain.newPool(LOCAL_WRITE);
        Region pooled = pool.allocate(100)) {
      for (int i = 0; i < 64; i++) {
        heap.add(arena.allocate(100));
      }
      assertThat(flags(pooled.segment())).isEqualTo("#");
      assertThat(withoutInAChild(heap)).isZero();
      try (Region _ = legacy.register(heap.removeLast(), LOCAL_WRITE);
          Region _ = legacy.register(heap.remove(32), LOCAL_WRITE)) {
        assertThat(withoutInAChild(heap)).as("control: malloc's neighbours").isPositive();
      }
    }
  }

  @Test
  void aFlushedCacheLeavesNoFlag() {
    MemorySegment pages = Pages.map(arena, 3 * P);
    try (RegionCache cache = legacy.domain.newCache()) {
      cache.acquire(pages, REMOTE_READ).close();
      assertThat(flags(pages)).as("control: the idle entry").isEqualTo("###");
      cache.flush();
      assertThat(flags(pages)).isEqualTo("...");
    }
  }

  @Test
  void eachEndIsRoundedByItsOwnPageSize() throws IOException {
    try (HugePages _ = HugePages.reserve(2);
        Arena huge = Arena.ofShared()) {
      MemorySegment pages = Pages.map(huge, 4 * HUGE);
      Pages.remap(pages.asSlice(HUGE, 2 * HUGE), Pages.HUGETLB);
      MemorySegment inside = pages.asSlice(HUGE + 4096, 8192);
      assertThat(Pages.advise(inside, MADV_DONTFORK))
          .as("control: rounded to small pages")
          .isEqualTo(ErrnoException.EINVAL);

      try (Region _ = legacy.register(inside, LOCAL_WRITE)) {
        assertThat(flags(pages, HUGE / 2)).isEqualTo("..##....");
      }
      assertThat(flags(pages, HUGE)).isEqualTo(HugePages.flagCanBeCleared() ? "...." : ".#..");
      try (Region _ = legacy.register(pages.asSlice(HUGE - P - 1, 3 * P), LOCAL_WRITE)) {
        assertThat(flags(pages.asSlice(HUGE - 3 * P, 4 * P))).isEqualTo(".###");
      }
      try (Region _ = legacy.register(pages.asSlice(3 * HUGE - 1, P), LOCAL_WRITE)) {
        assertThat(flags(pages.asSlice(2 * HUGE, HUGE))).doesNotContain(".");
        assertThat(flags(pages.asSlice(3 * HUGE, 2 * P))).isEqualTo("#.");
      }
      assertThat(flags(pages.asSlice(0, HUGE)) + flags(pages.asSlice(3 * HUGE)))
          .doesNotContain("#");
      assertThat(flags(pages, HUGE)).isEqualTo(HugePages.flagCanBeCleared() ? "...." : ".##.");
    }
  }

  @Test
  void aHugePageKeepsItsFlagUntilTheLastRegionInItCloses() throws IOException {
    try (HugePages _ = HugePages.reserve(3);
        Arena huge = Arena.ofShared()) {
      MemorySegment pages = Pages.mapHuge(huge, 3 * HUGE);
      assumeTrue(HugePages.flagCanBeCleared(), "needs a kernel with MADV_DOFORK for hugetlb");
      Region whole = legacy.register(pages, LOCAL_WRITE);
      Region first = legacy.register(pages.asSlice(HUGE + P, P), LOCAL_WRITE);
      Region second = legacy.register(pages.asSlice(HUGE + 9 * P, P), LOCAL_WRITE);
      whole.close();
      assertThat(flags(pages, HUGE)).isEqualTo(".#.");
      first.close();
      assertThat(flags(pages, HUGE)).isEqualTo(".#.");
      second.close();
      assertThat(flags(pages, HUGE)).isEqualTo("...");
    }
  }

  @Test
  void alwaysAdvisesOnlyWholeHugePages() throws IOException {
    assumeTrue(kernelCopies(), "needs a kernel that copies pinned pages at fork");
    try (HugePages _ = HugePages.reserve(3);
        Arena huge = Arena.ofShared();
        Loopback always = new Loopback(device, "fork=always")) {
      MemorySegment pages = Pages.mapHuge(huge, 3 * HUGE);
      Region across = always.register(pages.asSlice(P, 2 * HUGE), LOCAL_WRITE);
      try (Region _ = always.register(pages.asSlice(HUGE + P, 2 * P), LOCAL_WRITE)) {
        assertThat(flags(pages, HUGE)).isEqualTo(".#.");
        across.close();
        assertThat(flags(pages, HUGE)).isEqualTo(HugePages.flagCanBeCleared() ? "..." : ".#.");
      }
    }
  }

  @Test
  void aHoleFailsTheRegistrationAndLeavesNoFlag() {
    MemorySegment pages = Pages.map(arena, 3 * P);
    MemorySegment hole = pages.asSlice(P, P);
    Pages.unmap(hole);
    assertThat(refused(Reason.UNMAPPED, () -> legacy.register(pages, LOCAL_WRITE)))
        .contains("nothing is mapped at 0x" + Long.toHexString(hole.address()));
    assertThat(flags(pages)).isEqualTo("._.");
    Pages.remap(hole, 0);
    try (Region _ = legacy.register(pages, LOCAL_WRITE)) {
      assertThat(flags(pages)).isEqualTo("###");
    }
    assertThat(flags(pages)).isEqualTo("...");

    Pages.unmap(hole);
    Pages.advise(pages, MADV_DONTFORK);
    assertThat(flags(pages)).as("control: no rollback").isEqualTo("#_#");
    Pages.remap(hole, 0);
  }

  @Test
  void aPageThatWasMappedOverIsProtectedAgain() {
    MemorySegment page = Pages.map(arena, P);
    try (Region _ = legacy.register(page, LOCAL_WRITE)) {
      Pages.remap(page, 0);
      assertThat(flags(page)).as("control: counted, but not advised again").isEqualTo(".");
      try (Region _ = legacy.register(page, LOCAL_WRITE)) {
        assertThat(flags(page)).isEqualTo("#");
      }
    }
    assertThat(flags(page)).isEqualTo(".");
  }

  @Test
  void aReleaseClearsWhatIsStillMapped() {
    MemorySegment pages = Pages.map(arena, 3 * P);
    try (Region _ = legacy.register(pages, LOCAL_WRITE)) {
      Pages.unmap(pages.asSlice(P, P));
      assertThat(flags(pages)).as("control: before the release").isEqualTo("#_#");
    }
    assertThat(flags(pages)).isEqualTo("._.");
    Pages.remap(pages, 0);
  }

  @Test
  void theMappingCountReturnsToItsStart() {
    MemorySegment pages = Pages.map(arena, 64 * P);
    List<Region> regions = new ArrayList<>();
    // Untouched pieces would each get an anon_vma of their own, and could never merge again.
    pages.fill((byte) 1);
    for (int page = 0; page < 64; page += 2) {
      regions.add(legacy.register(pages.asSlice(page * P, P), LOCAL_WRITE));
    }
    assertThat(Pages.mappings(pages)).as("control: before the release").isEqualTo(64);
    regions.forEach(Region::close);
    assertThat(Pages.mappings(pages)).isOne();
  }

  @Test
  void twoDevicesShareOneCount() {
    MemorySegment page = Pages.map(arena, P);
    try (Loopback other = open("sim:mthca", "fork=legacy");
        Region _ = other.register(page, LOCAL_WRITE)) {
      legacy.register(page, LOCAL_WRITE).close();
      assertThat(flags(page)).isEqualTo("#");
      Pages.advise(page, MADV_DOFORK);
      assertThat(flags(page)).as("control: a count for each device").isEqualTo(".");
    }
  }

  private static boolean kernelCopies() {
    return ProcessMemory.get().copiesPinnedPagesAtFork();
  }

  private static long withoutInAChild(List<MemorySegment> segments) {
    return MappingDetail.overlapping(0, -1).stream()
        .filter(MappingDetail::dontFork)
        .map(MappingDetail::mapping)
        .flatMap(
            m -> segments.stream().filter(s -> m.start() <= s.address() && s.address() < m.end()))
        .count();
  }
}
