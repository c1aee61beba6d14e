package io.pindown.testkit.runner;

import static io.pindown.testkit.runner.Violation.requireRefusal;
import static io.pindown.testkit.runner.Violation.requireSame;
import static io.pindown.testkit.runner.Violation.requireSuccess;

import io.pindown.Access;
import io.pindown.Endpoint;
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
import java.util.function.Supplier;
import java.util.stream.LongStream;

/** The rules on regions too large to compare whole, of which windows are compared. */
final class SizeRules extends Trial {
  private static final long GIB = 1L << 30;
  private static final int WINDOW = 2 * PAGE;

  // The range of the bug report in which a driver listed a page twice.
  private static final long REPORTED_ADDRESS = 0x1234_5678;
  private static final long REPORTED_LENGTH = 123_456_789;
  private static final long REPORTED_SPAN = REPORTED_ADDRESS % PAGE + REPORTED_LENGTH;

  @Checks(rule = 4, title = "Lengths and offsets have 64 bits")
  void beyondFourGibibytes() {
    needLinux();
    part(() -> {
      // A driver that cuts the length to 32 bits succeeds, since it skips the inaccessible pages.
      MemorySegment range = map(4 * GIB + HOST_PAGE, Libc.PROT_NONE);
      Libc.mprotect(range.address(), HOST_PAGE, Libc.PROT_READ | Libc.PROT_WRITE);
      String what = "Registering 4 GiB and a page, of which only the first page is accessible,";
      requireRefusal(what, () -> register(range, Access.LOCAL_WRITE));
    });
    part(() -> {
      ScriptedMemory memory = needScripted(ScriptedMemory.modernKernel());
      long length = 4 * GIB + HUGE_PAGE;
      MemorySegment all = memory.allocateHuge(new Sparse(), length, HUGE_PAGE);
      windows(all, LongStream.of(0, 2 * GIB - PAGE, 4 * GIB - PAGE, length - WINDOW));
    });
  }

  @Checks(rule = 19, title = "A pin in pieces repeats no page")
  void segmentedPin() {
    part(() -> {
      Planner planner = needModel();
      List<Extent> scattered =
          LongStream.range(0, Math.ceilDiv(REPORTED_SPAN, PAGE))
              .mapToObj(page -> new Extent(GIB + 2 * PAGE * page, PAGE))
              .toList();
      PageMap pages = PageMap.of(REPORTED_ADDRESS, REPORTED_LENGTH, scattered);
      unlessTooLarge(() -> planner.requireExact(pages));
    });
    part(() -> sample(needScripted(ScriptedMemory.modernKernel()).allocate(lazy(), REPORTED_SPAN)));
    part(() -> sample(lazy().allocate(REPORTED_SPAN, PAGE)));
  }

  /** A repeated page shifts all that follow, so the last window alone would show it. */
  private void sample(MemorySegment pages) {
    long last = REPORTED_LENGTH - WINDOW;
    LongStream offsets = LongStream.concat(LongStream.of(0, last), random.longs(8, 0, last));
    windows(pages.asSlice(REPORTED_ADDRESS % PAGE), offsets);
  }

  private void windows(MemorySegment memory, LongStream offsets) {
    Region region = unlessTooLarge(() -> expose(memory));
    for (long offset : offsets.toArray()) {
      String what =
          "The window at offset %d of a region of %d bytes at 0x%x"
              .formatted(offset, region.length(), region.address());
      requireSuccess(what, () -> requireTrue(region.slice(offset, WINDOW), what));
    }
  }

  /** Lengths have 32 bits in a request, and some adapters give the top one another meaning. */
  @Checks(rule = 35, title = "The longest receive takes a message")
  void longestReceive() {
    needLinux();
    needEndpoints();
    long size = Math.min(2 * GIB, capabilities.maxRegionLength());
    ScriptedMemory scripted = ScriptedMemory.modernKernel();
    MemorySegment memory =
        reopenOn(scripted) ? scripted.allocateHuge(new Sparse(), size, HUGE_PAGE) : repeated(size);
    Endpoint far = far();
    Region whole = unlessTooLarge(() -> register(memory, Access.LOCAL_WRITE));
    long longestMessage = Math.min(size, capabilities.maxMessageLength());
    for (long length : new long[] {longestMessage, size}) {
      Region message = buffer(Math.min(PAGE, longestMessage));
      Supplier<Transfer> post = () -> far.receive(whole.slice(0, length));
      Transfer receive = length > longestMessage ? unlessTooLarge(post) : post.get();
      near().send(message);
      String what = "A receive of %d bytes".formatted(length);
      requireSuccess(what, () -> requireSame(message, whole.slice(0, await(receive)), what));
    }
  }

  /** Maps the same few pages again and again, so that pinning the range takes little memory. */
  private MemorySegment repeated(long length) {
    long unit = 4 * HUGE_PAGE;
    MemorySegment range = map(Math.ceilDiv(length, unit) * unit, Libc.PROT_NONE);
    int file = Libc.memfdCreate("pindown-kit", Libc.MFD_CLOEXEC);
    own(() -> Libc.close(file));
    Libc.ftruncate(file, unit);
    int rights = Libc.PROT_READ | Libc.PROT_WRITE;
    for (long at = range.address(); at < range.address() + length; at += unit) {
      var _ = Libc.mmap(at, unit, rights, Libc.MAP_SHARED | Libc.MAP_FIXED, file, 0);
    }
    return range.asSlice(0, length);
  }

  private static <T> T unlessTooLarge(Supplier<T> attempt) {
    try {
      return attempt.get();
    } catch (PindownException e) {
      throw switch (e.reason()) {
        case TOO_LARGE, TABLE_LIMIT, MEMLOCK_LIMIT ->
            new Skip(Note.Kind.REFUSED, "a region of this size is refused with " + e.reason());
        default -> e;
      };
    }
  }

  private Arena lazy() {
    return Libc.unavailable().isEmpty() ? new Sparse() : arena;
  }

  /** Allocates address space that takes memory only where it is touched. */
  private final class Sparse implements Arena {
    @Override
    public MemorySegment allocate(long length, long alignment) {
      MemorySegment range = map(length + alignment);
      return range.asSlice(-range.address() & (alignment - 1), length);
    }

    @Override
    public MemorySegment.Scope scope() {
      return arena.scope();
    }

    @Override
    public void close() {}
  }
}
