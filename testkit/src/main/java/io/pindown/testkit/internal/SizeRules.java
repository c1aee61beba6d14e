package io.pindown.testkit.internal;

import static io.pindown.testkit.internal.Probe.HOST_PAGE;
import static io.pindown.testkit.internal.Probe.PAGE;
import static io.pindown.testkit.internal.Violation.requireRefusal;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.Transfer;
import io.pindown.driver.sim.ScriptedMemory;
import io.pindown.ffi.internal.os.Libc;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.LongStream;

/** The rules on regions too large to compare whole, of which windows are compared. */
final class SizeRules {
  private static final long GIB = 1L << 30;
  private static final long HUGE_PAGE = 2L << 20;
  private static final int WINDOW = 2 * PAGE;

  // The range of the bug report in which a driver listed a page twice.
  private static final long REPORTED_ADDRESS = 0x1234_5678;
  private static final long REPORTED_LENGTH = 123_456_789;
  private static final long REPORTED_OFFSET = REPORTED_ADDRESS % PAGE;

  private SizeRules() {}

  static void beyondFourGibibytes(Trial trial) {
    // This needs no memory: a driver that cuts the length to 32 bits succeeds, since it skips the
    // inaccessible pages.
    trial.onLinux(probe -> {
      MemorySegment range = probe.map(4 * GIB + HOST_PAGE, Libc.PROT_NONE, Libc.MAP_NORESERVE);
      Libc.mprotect(range.address(), HOST_PAGE, Libc.PROT_READ | Libc.PROT_WRITE);
      requireRefusal(
          "Registering 4 GiB and a page, of which only the first page is accessible,",
          () -> probe.register(range, Access.LOCAL_WRITE));
    });
    if (trial.hasNativeCalls()) {
      long length = 4 * GIB + HUGE_PAGE;
      trial.onScripted(
          ScriptedMemory.modernKernel(),
          (probe, memory) -> {
            MemorySegment all = memory.allocateHuge(new Sparse(probe), length, HUGE_PAGE);
            Region region = unlessTooLarge(() -> probe.register(all, probe.widest()));
            windows(probe, region, 0, 2 * GIB - PAGE, 4 * GIB - PAGE, length - WINDOW);
          });
    }
  }

  static void segmentedPin(Trial trial) {
    long seed = trial.random().nextLong();
    trial.onModel(planner -> {
      List<Extent> scattered =
          LongStream.range(0, Math.ceilDiv(REPORTED_OFFSET + REPORTED_LENGTH, PAGE))
              .mapToObj(page -> new Extent(GIB + 2 * PAGE * page, PAGE))
              .toList();
      unlessTooLarge(() -> {
        planner.requireExact(PageMap.of(REPORTED_ADDRESS, REPORTED_LENGTH, scattered));
        return true;
      });
    });
    trial.onScripted(
        ScriptedMemory.modernKernel(),
        (probe, memory) ->
            sample(probe, memory.allocate(lazy(probe), REPORTED_OFFSET + REPORTED_LENGTH), seed));
    trial.onDevice(probe ->
        sample(probe, lazy(probe).allocate(REPORTED_OFFSET + REPORTED_LENGTH, PAGE), seed));
  }

  /** Lengths have 32 bits in a request, and some adapters give the top one another meaning. */
  static void longestReceive(Trial trial) {
    if (!trial.hasNativeCalls()) {
      return;
    }
    long length = Math.min(2 * GIB, trial.capabilities().maxRegionLength());
    ScriptedMemory memory = ScriptedMemory.modernKernel();
    Optional<Device> scripted = trial.reopenOn(memory);
    if (scripted.isEmpty()) {
      trial.onDevice(probe -> receiveInto(probe, repeatedPages(probe, length)));
      return;
    }
    trial.onOther(
        scripted.get(),
        probe -> receiveInto(probe, memory.allocateHuge(new Sparse(probe), length, HUGE_PAGE)));
  }

  private static void receiveInto(Probe probe, MemorySegment memory) {
    Probe.Endpoints link = probe.link();
    Region whole = unlessTooLarge(() -> probe.register(memory, Access.LOCAL_WRITE));
    long longestMessage = Math.min(whole.length(), probe.capabilities.maxMessageLength());
    for (long length : new long[] {longestMessage, whole.length()}) {
      Region message = probe.buffer(Math.min(PAGE, longestMessage));
      Supplier<Transfer> post = () -> link.far().receive(whole.slice(0, length));
      Transfer receive = length > longestMessage ? unlessTooLarge(post) : post.get();
      link.near().send(message);
      String what = "A receive of %d bytes".formatted(length);
      long received = Violation.requireSuccess(what, () -> Probe.await(receive));
      Violation.require(
          received == message.length(),
          "%s reports %d of a message of %d.",
          what,
          received,
          message.length());
      Violation.requireSame(
          Probe.bytes(message.segment()), Probe.bytes(memory.asSlice(0, received)), what);
    }
  }

  /** Maps the same few pages again and again, so that pinning the range takes little memory. */
  private static MemorySegment repeatedPages(Probe probe, long length) {
    long unit = 4 * HUGE_PAGE;
    MemorySegment range =
        probe.map(Math.ceilDiv(length, unit) * unit, Libc.PROT_NONE, Libc.MAP_NORESERVE);
    int file = Libc.memfdCreate("pindown-kit", Libc.MFD_CLOEXEC);
    try {
      Libc.ftruncate(file, unit);
      for (long at = 0; at < length; at += unit) {
        var _ =
            Libc.mmap(
                range.address() + at,
                unit,
                Libc.PROT_READ | Libc.PROT_WRITE,
                Libc.MAP_SHARED | Libc.MAP_FIXED,
                file,
                0);
      }
    } finally {
      Libc.close(file);
    }
    return range.asSlice(0, length);
  }

  /** A repeated page shifts all that follow, so the last window alone would show it. */
  private static void sample(Probe probe, MemorySegment pages, long seed) {
    Region region =
        unlessTooLarge(() -> probe.register(pages.asSlice(REPORTED_OFFSET), probe.widest()));
    windows(probe, region, 0, REPORTED_LENGTH - WINDOW);
    windows(probe, region, new Random(seed).longs(8, 0, REPORTED_LENGTH - WINDOW).toArray());
  }

  private static void windows(Probe probe, Region region, long... offsets) {
    for (long offset : offsets) {
      try {
        probe.requireTrue(region.slice(offset, WINDOW), "The window");
      } catch (Violation | PindownException e) {
        throw new Violation(
            "%s\nLayout: %d bytes at offset %d of a region of %d bytes at 0x%x"
                .formatted(
                    Violation.describe(e), WINDOW, offset, region.length(), region.address()),
            e);
      }
    }
  }

  private static <T> T unlessTooLarge(Supplier<T> attempt) {
    try {
      return attempt.get();
    } catch (PindownException e) {
      throw switch (e.reason()) {
        case TOO_LARGE, TABLE_LIMIT, MEMLOCK_LIMIT ->
            new Unsupported("a region of this size is refused with " + e.reason());
        default -> e;
      };
    }
  }

  private static Arena lazy(Probe probe) {
    return Libc.unavailable().isEmpty() ? new Sparse(probe) : probe.arena;
  }

  /** Allocates address space that takes memory only where it is touched. */
  private record Sparse(Probe probe) implements Arena {
    @Override
    public MemorySegment allocate(long length, long alignment) {
      MemorySegment range =
          probe.map(length + alignment, Libc.PROT_READ | Libc.PROT_WRITE, Libc.MAP_NORESERVE);
      return range.asSlice(-range.address() & (alignment - 1), length);
    }

    @Override
    public MemorySegment.Scope scope() {
      return probe.arena.scope();
    }

    @Override
    public void close() {}
  }
}
