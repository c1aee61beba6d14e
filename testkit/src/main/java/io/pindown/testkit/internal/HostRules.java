package io.pindown.testkit.internal;

import static io.pindown.testkit.internal.Probe.HOST_PAGE;
import static io.pindown.testkit.internal.Probe.PAGE;
import static io.pindown.testkit.internal.Probe.bytes;
import static io.pindown.testkit.internal.Violation.require;
import static io.pindown.testkit.internal.Violation.requireSame;

import io.pindown.Access;
import io.pindown.Region;
import io.pindown.driver.sim.ScriptedMemory;
import io.pindown.ffi.internal.os.ForkedChild;
import io.pindown.ffi.internal.os.Libc;
import java.lang.foreign.MemorySegment;
import java.util.function.Supplier;

/**
 * The rules on a kernel that moves pages. They run on this machine's kernel, and on a simulated
 * device also on an old one, since a modern kernel hides both faults.
 */
final class HostRules {
  private static final long HUGE_PAGE = 2L << 20;
  private static final int READ_WRITE = Libc.PROT_READ | Libc.PROT_WRITE;

  private HostRules() {}

  static void fork(Trial trial) {
    trial.onLinux(probe -> {
      Region kept = overlap(probe, probe.map(5L * HOST_PAGE, READ_WRITE, 0), HOST_PAGE);
      try (var _ = new ForkedChild()) {
        probe.requireTrue(kept, "Region B, after A closed and the process forked");
      }
    });
    trial.onScripted(
        ScriptedMemory.oldKernel(),
        (probe, memory) -> {
          Region kept = overlap(probe, memory.allocate(probe.arena, 5 * PAGE), PAGE);
          memory.fork();
          probe.requireTrue(kept, "Region B, after A closed and an old kernel forked");
          kept.close();
          long left = memory.dontForkPages();
          require(left == 0, "With no region open, %d pages are kept from a fork.", left);
        });
  }

  static void copyOnWrite(Trial trial) {
    trial.onLinux(probe -> fillLate(probe, () -> probe.map(16L * HOST_PAGE, READ_WRITE, 0)));
    trial.onScripted(
        ScriptedMemory.oldKernel(),
        (probe, memory) -> {
          fillLate(probe, () -> memory.allocateHuge(probe.arena, 2 * HUGE_PAGE, HUGE_PAGE));
          fillLate(probe, () -> memory.allocate(probe.arena, 16 * PAGE));
        });
  }

  /** Registers A = [0, 3P) and B = [2P + 100, 5P), closes A and returns B. */
  private static Region overlap(Probe probe, MemorySegment memory, int page) {
    probe.fill(memory);
    try (var _ = probe.register(memory.asSlice(0, 3L * page), probe.widest())) {
      Region kept = probe.register(memory.asSlice(2L * page + 100), probe.widest());
      // The key may be a registration too, which must be made before the fork.
      var _ = kept.remoteKey();
      return kept;
    }
  }

  private static void fillLate(Probe probe, Supplier<MemorySegment> untouched) {
    Region source = probe.register(untouched.get(), Access.LOCAL_READ);
    Region target = probe.register(untouched.get(), Access.LOCAL_WRITE);
    byte[] expected = probe.fill(source.segment());
    probe.fill(target.segment());
    probe.send(source, target);
    requireSame(
        expected,
        bytes(target.segment()),
        "A buffer that was first written after it was registered");
  }
}
