package io.pindown.testkit.runner;

import static io.pindown.testkit.runner.Violation.requireEqual;
import static io.pindown.testkit.runner.Violation.requireSame;

import io.pindown.Access;
import io.pindown.Region;
import io.pindown.driver.sim.ScriptedMemory;
import io.pindown.ffi.internal.os.ForkedChild;
import java.lang.foreign.MemorySegment;
import java.util.function.Supplier;

/**
 * The rules on a kernel that moves pages. They run on this machine's kernel, and on a simulated
 * device also on an old one, since a modern kernel hides both faults.
 */
final class HostRules extends Trial {
  @Checks(rule = 17, title = "Keys stay true across a fork")
  void fork() {
    part(() -> {
      needLinux();
      Region kept = overlap(map(5 * HOST_PAGE), HOST_PAGE);
      own(new ForkedChild());
      requireTrue(kept, "Region B, after A closed and the process forked");
    });
    part(() -> {
      ScriptedMemory memory = needScripted(ScriptedMemory.oldKernel());
      Region kept = overlap(memory.allocate(arena, 5 * PAGE), PAGE);
      memory.fork();
      requireTrue(kept, "Region B, after A closed and an old kernel forked");
      kept.close();
      requireEqual(0L, memory.dontForkPages(), "With no region open, the count of guarded pages");
    });
  }

  /** Registers A = [0, 3P) and B = [2P + 100, 5P), closes A and returns B. */
  private Region overlap(MemorySegment memory, long page) {
    fill(memory);
    try (var _ = expose(memory.asSlice(0, 3 * page))) {
      Region kept = expose(memory.asSlice(2 * page + 100));
      // The key may be a registration too, which must be made before the fork.
      var _ = kept.remoteKey();
      return kept;
    }
  }

  @Checks(rule = 18, title = "Untouched memory does not move")
  void copyOnWrite() {
    part(() -> {
      needLinux();
      fillLate(() -> map(16 * HOST_PAGE));
    });
    part(() -> {
      ScriptedMemory memory = needScripted(ScriptedMemory.oldKernel());
      fillLate(() -> memory.allocateHuge(arena, 2 * HUGE_PAGE, HUGE_PAGE));
      fillLate(() -> memory.allocate(arena, 16 * PAGE));
    });
  }

  private void fillLate(Supplier<MemorySegment> untouched) {
    Region source = register(untouched.get(), Access.LOCAL_READ);
    Region target = register(untouched.get(), Access.LOCAL_WRITE);
    MemorySegment expected = fill(source.segment());
    fill(target.segment());
    send(source, target);
    requireSame(expected, target.segment(), "A buffer first written after it was registered");
  }
}
