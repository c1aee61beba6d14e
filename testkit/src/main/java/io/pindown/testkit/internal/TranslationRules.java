package io.pindown.testkit.internal;

import static io.pindown.testkit.internal.Probe.PAGE;
import static io.pindown.testkit.internal.Probe.bytes;
import static io.pindown.testkit.internal.Violation.require;
import static io.pindown.testkit.internal.Violation.requireSame;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Extent;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegisterOptions;
import io.pindown.RemoteRegion;
import io.pindown.driver.sim.ScriptedMemory;
import io.pindown.spi.Sizes;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The rules on the translation of addresses to pages. */
final class TranslationRules {
  private static final int REAL_LAYOUTS = 4;
  private static final int SCRIPTED_LAYOUTS = 24;
  private static final int PLANNED_LAYOUTS = 300;

  private TranslationRules() {}

  static void everyByte(Trial trial) {
    for (Layout each : layouts(trial, REAL_LAYOUTS)) {
      trial.part(() ->
          each.check(
              layout -> move(trial.device(), layout, probe -> probe.allocate(layout.span())),
              false));
    }
    scripted(trial, layouts(trial, SCRIPTED_LAYOUTS));
  }

  static void iova(Trial trial) {
    // Zero-based, a few pages off the address, and in the upper half, where signs go wrong.
    for (long base : new long[] {0, 0x1_0003_0000L, 0xffff_8000_0001_0000L}) {
      trial.onDevice(probe -> moveByIova(probe, probe.allocate(5L * Probe.HOST_PAGE), base));
      trial.onScripted(
          ScriptedMemory.modernKernel(),
          (probe, memory) ->
              moveByIova(probe, memory.allocate(probe.arena, 64 * PAGE, 32 * PAGE), base + PAGE));
    }
  }

  /**
   * A driver may copy a short message by CPU. The IOVA here is the address of other memory, so a
   * driver that takes it for a pointer moves wrong bytes instead of crashing the JVM.
   */
  static void iovaOfShortMessages(Trial trial) {
    trial.onDevice(probe -> {
      probe.needEndpoints();
      MemorySegment decoy = probe.allocate(Probe.HOST_PAGE);
      byte[] untouched = bytes(decoy);
      MemorySegment memory = probe.allocate(Probe.HOST_PAGE);
      // Without remote rights the bytes are sent and received, and with them read and written.
      for (Access access : List.of(Access.LOCAL_WRITE, probe.widest())) {
        Region region = registerAt(probe, memory, access, decoy.address());
        for (int length : new int[] {1, 8, 32, 64, 200}) {
          Region part = region.slice(length, length);
          String what = "%d bytes at an IOVA".formatted(length);
          try {
            probe.requireTrue(part, what);
            requireOwnReadAndWrite(probe, part, what);
          } catch (PindownException e) {
            throw e.reason() == Reason.UNSUPPORTED
                ? new Unsupported("no short transfers at an IOVA")
                : e;
          }
          requireSame(untouched, bytes(decoy), "The memory whose address is a region's IOVA");
        }
      }
    });
  }

  private static void requireOwnReadAndWrite(Probe probe, Region local, String what) {
    Region far = probe.register(probe.allocate(local.length()), probe.widest());
    if (probe.grants(Access.REMOTE_READ)) {
      Probe.await(probe.link().near().read(far.remote(), local));
      requireSame(bytes(far.segment()), bytes(local.segment()), what + ", as a read's target");
    }
    if (probe.grants(Access.REMOTE_WRITE)) {
      byte[] expected = probe.fill(local.segment());
      Probe.await(probe.link().near().write(local, far.remote()));
      requireSame(expected, bytes(far.segment()), what + ", as a write's source");
    }
    far.close();
  }

  private static Region registerAt(Probe probe, MemorySegment memory, Access access, long iova) {
    try {
      return probe.register(memory, access, RegisterOptions.defaults().withIova(iova));
    } catch (PindownException e) {
      throw e.reason() == Reason.UNSUPPORTED ? new Unsupported("no choice of IOVA") : e;
    }
  }

  static void pageSizes(Trial trial) {
    List<Layout> runs = new ArrayList<>();
    for (long size = PAGE; size <= 256 * 1024; size *= 2) {
      if ((trial.capabilities().pageSizeMask() & size) != 0) {
        runs.add(new Layout(0, 1, 1, List.of(new Extent(9 * size, size), new Extent(size, size))));
      }
    }
    scripted(trial, runs);
    trial.onModel(planner -> {
      for (Layout each : layouts(trial, PLANNED_LAYOUTS)) {
        each.check(layout -> planner.requireExact(layout.pageMap()), true);
      }
      for (int shift = 16; shift <= 24; shift += 4) {
        long size = 1L << shift;
        if (2 * size > trial.capabilities().maxRegionLength()) {
          trial.notExercised(
              "no huge pages of %s, above the longest region".formatted(Sizes.format(size)));
          break;
        }
        List<Extent> huge = List.of(new Extent(9 * size, size), new Extent(size, size));
        planner.requireExact(new Layout(0, 1, 1, huge).pageMap().withHugetlb(true));
      }
    });
  }

  static void foreignMemory(Trial trial) {
    List<Extent> extents =
        List.of(new Extent(0x10_3dcb_2000L, 12 * 1024), new Extent(0x10_3dd5_d000L, 20 * 1024));
    List<Layout> layouts =
        IntStream.range(0, 8).mapToObj(skip -> new Layout(skip, 0, 0, extents)).toList();
    trial.onModel(planner ->
        layouts.forEach(
            each -> each.check(layout -> planner.requireExact(layout.pageMap()), true)));
    scripted(trial, layouts);
  }

  private static List<Layout> layouts(Trial trial, int count) {
    return Stream.generate(() -> Layout.random(trial.random())).limit(count).toList();
  }

  private static void scripted(Trial trial, List<Layout> layouts) {
    ScriptedMemory memory = ScriptedMemory.modernKernel();
    trial.onScriptedDevice(
        memory,
        device -> {
          for (Layout each : layouts) {
            each.check(
                layout -> move(device, layout, probe -> layout.allocate(memory, probe.arena)),
                true);
          }
        });
  }

  /** Moves bytes in and out of a region by both keys, and watches the rest of its pages. */
  private static void move(Device device, Layout layout, Function<Probe, MemorySegment> allocator) {
    Probe.use(
        device,
        layout.length(),
        probe -> {
          MemorySegment pages = allocator.apply(probe);
          byte[] around = probe.fill(pages);
          Region region =
              probe.register(pages.asSlice(layout.head(), layout.length()), probe.widest());
          probe.requireTrue(region, "The region");
          long third = region.length() / 3;
          probe.requireTrue(region.slice(third, Math.max(1, third)), "A slice of the region");

          Region other = probe.buffer(region.length());
          probe.send(region, other);
          requireSame(bytes(region.segment()), bytes(other.segment()), "The region, as sent");
          byte[] message = probe.fill(other.segment());
          probe.send(other, region);
          System.arraycopy(message, 0, around, layout.head(), message.length);
          requireSame(around, bytes(pages), "The region's pages, after a receive");
        });
  }

  private static void moveByIova(Probe probe, MemorySegment pages, long base) {
    MemorySegment memory = pages.asSlice(100, pages.byteSize() - 200);
    long iova = base + 100;
    Region region = registerAt(probe, memory, probe.widest(), iova);
    require(region.address() == iova, "The region does not have the IOVA 0x%x.", iova);
    probe.requireTrue(region, "A region at IOVA 0x%x".formatted(iova));
    if (probe.widest().isRemote()) {
      RemoteRegion virtual = new RemoteRegion(memory.address(), 1, region.remoteKey());
      probe.requireDenied(probe.domain, virtual, probe.widest(), pages, "at the virtual address");
    }
  }
}
