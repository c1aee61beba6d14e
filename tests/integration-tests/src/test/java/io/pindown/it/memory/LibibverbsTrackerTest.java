package io.pindown.it.memory;

import static io.pindown.it.memory.Pages.P;
import static io.pindown.it.memory.Pages.flags;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.core.ForkProtection;
import io.pindown.core.internal.fork.ForkGuard;
import io.pindown.core.internal.fork.ForkGuard.Protection;
import io.pindown.ffi.internal.os.Downcalls;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.ProcessMemory;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.ffi.internal.os.VerbsLibrary;
import io.pindown.ffi.internal.os.VerbsTracker;
import io.pindown.testsupport.CFixtures;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.Facilities;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The guard beside the fork tracking of libibverbs: as its oracle, and as its neighbour. */
class LibibverbsTrackerTest {
  private static final int PAGES = 32;

  @TempDir Path folder;

  @BeforeEach
  void requireLibibverbs() {
    Facilities.require(VerbsLibrary.unavailable().isEmpty(), "libibverbs");
  }

  @Test
  void tenThousandRandomStepsLeaveTheSameFlags() throws IOException {
    assertThat(VerbsTracker.isOn()).as("the guard uses libibverbs itself").isFalse();
    ForkGuard guard = ForkGuard.of(ProcessMemory.get());
    Random random = new Random(20_060_213);
    List<String> script = new ArrayList<>();
    List<String> ours = new ArrayList<>();
    List<Held> held = new ArrayList<>();
    try (Arena arena = Arena.ofShared()) {
      MemorySegment pages = mapLow(arena);
      for (int step = 0; step < 10_000; step++) {
        if (random.nextInt(16) >= held.size()) {
          long offset =
              random.nextBoolean() ? random.nextLong(PAGES * P) : random.nextInt(PAGES) * P;
          long wanted = random.nextBoolean() ? random.nextLong(1, 2 * P) : random.nextInt(1, 9) * P;
          long length = Math.min(wanted, PAGES * P - offset);
          held.add(
              new Held(
                  offset + " " + length,
                  guard.protect(pages.address() + offset, length, ForkProtection.LEGACY)));
          script.add("p " + held.getLast().range());
        } else {
          Held released = held.remove(random.nextInt(held.size()));
          released.protection().release();
          script.add("r " + released.range());
        }
        ours.add(flags(pages));
      }
      held.forEach(hold -> hold.protection().release());
    }

    List<String> theirs = libibverbs(PAGES, script);
    assertThat(theirs.stream().distinct().count()).as("distinct states").isGreaterThan(1000);
    for (int step = 0; step < script.size(); step++) {
      assertThat(ours.get(step))
          .as("step %d: %s", step, script.get(step))
          .isEqualTo(theirs.get(step));
    }
  }

  @Test
  void whereLibibverbsTracksTheGuardCountsInItsTable() {
    RealKernel.open(RealKernel.SIMULATOR).close();
    Command.run(ChildJvm.of(BesideLibibverbs.class), Map.of("RDMAV_FORK_SAFE", "1")).succeeded();
    Command.run(ChildJvm.of(BesideLibibverbs.class, "ibv_fork_init")).succeeded();
  }

  @Test
  void onceTheGuardCountsLibibverbsCannotStartASecondTable() {
    try (Arena arena = Arena.ofShared()) {
      MemorySegment page = Pages.map(arena, P);
      Protection hold =
          ForkGuard.of(ProcessMemory.get()).protect(page.address(), P, ForkProtection.LEGACY);
      forkInit();
      VerbsTracker.protect(page.address(), P);
      VerbsTracker.release(page.address(), P);
      assertThat(flags(page)).isEqualTo("#");
      hold.release();
    }
  }

  /** A low address comes first in smaps, which saves reading the rest. */
  private static MemorySegment mapLow(Arena arena) {
    long address =
        Libc.mmap(
            1 << 24, PAGES * P, Pages.READ_WRITE, Libc.MAP_PRIVATE | Libc.MAP_ANONYMOUS, -1, 0);
    RawMemory.onClose(arena.scope(), () -> Libc.munmap(address, PAGES * P));
    return RawMemory.view(address, PAGES * P, arena);
  }

  private List<String> libibverbs(int pages, List<String> script) throws IOException {
    Path tracker = CFixtures.build("src/test/c/verbs_tracker.c", "-libverbs");
    Path file = Files.write(folder.resolve("script"), script);
    return Command.run(List.of(tracker.toString(), Integer.toString(pages), file.toString()))
        .succeeded()
        .lines()
        .toList();
  }

  private record Held(String range, Protection protection) {}

  /** Another library of the process protects pages 1 and 2 through libibverbs. */
  static final class BesideLibibverbs {
    public static void main(String[] arguments) {
      if (arguments.length > 0) {
        assertThat(VerbsLibrary.unavailable()).isEmpty();
        assertThat(forkInit()).isZero();
      }
      try (Loopback loop = new Loopback("sim", "fork=legacy");
          Arena arena = Arena.ofShared()) {
        MemorySegment pages = Pages.map(arena, 3 * P);
        long theirs = pages.address() + P;
        Region ours = loop.register(pages.asSlice(0, 2 * P), Access.REMOTE_READ);
        VerbsTracker.protect(theirs, 2 * P);
        VerbsTracker.release(theirs, 2 * P);
        assertThat(flags(pages)).as("after their release").isEqualTo("##.");
        VerbsTracker.protect(theirs, 2 * P);
        ours.close();
        assertThat(flags(pages)).as("after ours").isEqualTo(".##");
        VerbsTracker.release(theirs, 2 * P);

        Pages.unmap(pages.asSlice(P, P));
        Loopback.refused(Reason.UNMAPPED, () -> loop.register(pages, Access.REMOTE_READ));
        assertThat(flags(pages)).as("after a failure").isEqualTo("._.");
        Pages.remap(pages, 0);
      }
    }
  }

  private static int forkInit() {
    return Downcalls.callInt(Libc.findLoaded(VerbsLibrary.NAME, "ibv_fork_init").orElseThrow());
  }
}
