package io.pindown.testkit.runner;

import static io.pindown.testkit.runner.Violation.require;
import static io.pindown.testkit.runner.Violation.requireSame;

import io.pindown.Access;
import io.pindown.Extent;
import io.pindown.Region;
import io.pindown.RegisterOptions;
import io.pindown.RemoteRegion;
import io.pindown.driver.sim.ScriptedMemory;
import io.pindown.spi.Sizes;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The rules on the translation of addresses to pages. */
final class TranslationRules extends Trial {
  private static final int REAL_LAYOUTS = 4;
  private static final int SCRIPTED_LAYOUTS = 24;
  private static final int PLANNED_LAYOUTS = 300;

  @Checks(rule = 1, title = "Every byte reaches its own page")
  void everyByte() {
    part(() -> move(layouts(REAL_LAYOUTS), layout -> allocate(layout.span()), false));
    part(() -> moveScripted(layouts(SCRIPTED_LAYOUTS)));
  }

  @Checks(rule = 2, title = "A chosen IOVA replaces the address")
  void iova() {
    // Zero-based, a few pages off the address, and in the upper half, where signs go wrong.
    for (long base : new long[] {0, 0x1_0003_0000L, 0xffff_8000_0001_0000L}) {
      part(() -> moveByIova(allocate(5 * HOST_PAGE), base + 100));
      part(() -> {
        ScriptedMemory memory = needScripted(ScriptedMemory.modernKernel());
        moveByIova(memory.allocate(arena, 64 * PAGE, 32 * PAGE), base + PAGE + 100);
      });
    }
  }

  private void moveByIova(MemorySegment pages, long iova) {
    MemorySegment memory = pages.asSlice(100, pages.byteSize() - 200);
    Region region = registerAt(memory, widest(), iova);
    require(region.address() == iova, "The region does not have the IOVA 0x%x.", iova);
    requireTrue(region, "A region at IOVA 0x%x".formatted(iova));
    if (widest().isRemote()) {
      RemoteRegion virtual = new RemoteRegion(memory.address(), 1, region.remoteKey());
      requireDenied(virtual, pages, "at the virtual address");
    }
  }

  /**
   * A driver may copy a short message by CPU. The IOVA here is the address of other memory, so a
   * driver that takes it for a pointer moves wrong bytes instead of crashing the JVM.
   */
  @Checks(rule = 34, title = "An IOVA is never taken for a pointer")
  void iovaOfShortMessages() {
    needEndpoints();
    MemorySegment decoy = allocate(HOST_PAGE);
    MemorySegment untouched = copy(decoy);
    MemorySegment memory = allocate(HOST_PAGE);
    // Without remote rights the bytes are sent and received, and with them read and written.
    for (Access access : List.of(Access.LOCAL_WRITE, widest())) {
      Region region = registerAt(memory, access, decoy.address());
      for (int length : new int[] {1, 8, 32, 64, 200}) {
        Region local = region.slice(length, length);
        unlessUnsupported("no short transfers at an IOVA", () -> useEveryWay(local));
        requireSame(untouched, decoy, "The memory whose address is a region's IOVA");
      }
    }
  }

  private Region useEveryWay(Region local) {
    String what = "%d bytes at an IOVA".formatted(local.length());
    requireTrue(local, what);
    try (Region far = exposed(local.length())) {
      if (grants(Access.REMOTE_READ)) {
        await(near().read(far.remote(), local));
        requireSame(far, local, what + ", as a read's target");
      }
      if (grants(Access.REMOTE_WRITE)) {
        MemorySegment expected = fill(local.segment());
        await(near().write(local, far.remote()));
        requireSame(expected, far.segment(), what + ", as a write's source");
      }
    }
    return local;
  }

  private Region registerAt(MemorySegment memory, Access access, long iova) {
    RegisterOptions at = RegisterOptions.defaults().withIova(iova);
    return unlessUnsupported("no choice of IOVA", () -> own(domain.register(memory, access, at)));
  }

  @Checks(rule = 3, title = "Page sizes are declared and legal")
  void pageSizes() {
    long declared = capabilities.pageSizeMask();
    LongStream sizes = LongStream.iterate(PAGE, size -> size <= 256 * 1024, size -> 2 * size);
    List<Layout> runs =
        sizes.filter(size -> (declared & size) != 0).mapToObj(Layout::ofTwo).toList();
    part(() -> moveScripted(runs));
    part(() -> {
      Planner planner = plan(layouts(PLANNED_LAYOUTS));
      for (long size = 1 << 16; size <= 1 << 24; size <<= 4) {
        if (2 * size > capabilities.maxRegionLength()) {
          String why =
              "no huge pages of %s, above the longest region".formatted(Sizes.format(size));
          note(Note.Kind.NOT_EXERCISED, why);
          return;
        }
        planner.requireExact(Layout.ofTwo(size).pageMap().withHugetlb(true));
      }
    });
  }

  @Checks(rule = 20, title = "No device page covers foreign memory")
  void foreignMemory() {
    List<Extent> extents =
        List.of(new Extent(0x10_3dcb_2000L, 12 * 1024), new Extent(0x10_3dd5_d000L, 20 * 1024));
    List<Layout> layouts =
        IntStream.range(0, 8).mapToObj(skip -> new Layout(skip, 0, 0, extents)).toList();
    part(() -> plan(layouts));
    part(() -> moveScripted(layouts));
  }

  private List<Layout> layouts(int count) {
    return Stream.generate(() -> Layout.random(random)).limit(count).toList();
  }

  private Planner plan(List<Layout> layouts) {
    Planner planner = needModel();
    layouts.forEach(each -> each.check(layout -> planner.requireExact(layout.pageMap()), true));
    return planner;
  }

  private void moveScripted(List<Layout> layouts) {
    ScriptedMemory memory = needScripted(ScriptedMemory.modernKernel());
    move(layouts, layout -> layout.allocate(memory, arena), true);
  }

  /** Tries each layout in a new domain, since one that fails is tried again in smaller forms. */
  private void move(List<Layout> layouts, Function<Layout, MemorySegment> pages, boolean onBus) {
    Consumer<Layout> attempt =
        layout -> run(() -> newDomain(device), () -> move(layout, pages.apply(layout)));
    layouts.forEach(each -> each.check(attempt, onBus));
  }

  /** Moves bytes in and out of a region by both keys, and watches the rest of its pages. */
  private void move(Layout layout, MemorySegment pages) {
    MemorySegment expected = fill(pages);
    Region region = expose(pages.asSlice(layout.head(), layout.length()));
    requireTrue(region, "The region");
    long third = region.length() / 3;
    requireTrue(region.slice(third, Math.max(1, third)), "A slice of the region");
    Region other = buffer(region.length());
    send(region, other);
    requireSame(region, other, "The region, as sent");
    expected.asSlice(layout.head()).copyFrom(fill(other.segment()));
    send(other, region);
    requireSame(expected, pages, "The region's pages, after a receive");
  }
}
