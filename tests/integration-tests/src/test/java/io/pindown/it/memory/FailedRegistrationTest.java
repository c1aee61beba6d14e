package io.pindown.it.memory;

import static io.pindown.Access.REMOTE_READ;
import static io.pindown.it.memory.Loopback.refused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.mockito.ArgumentMatchers.anyLong;
import static org.mockito.Mockito.doThrow;
import static org.mockito.Mockito.spy;

import io.pindown.DomainOptions;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.core.PindownBuilder;
import io.pindown.driver.sim.Faults;
import io.pindown.driver.sim.Faults.Step;
import io.pindown.driver.sim.ScriptedMemory;
import io.pindown.driver.sim.SimulatorDriver;
import io.pindown.ffi.internal.os.Memlock;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.spi.ErrnoException;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Whichever step of a registration fails, counts, flags, pins and keys are as they were. */
@SuppressWarnings("MustBeClosedChecker") // When an arena closes is the point.
class FailedRegistrationTest {
  private static final long P = 4096;

  private final ScriptedMemory memory = spy(ScriptedMemory.oldKernel());
  private final Arena arena = Arena.ofShared();
  private final MemorySegment pages = memory.allocate(arena, 8 * P);
  private final Rig rig =
      new Rig(
          new SimulatorDriver().withMemory(memory),
          pages,
          () -> List.of(memory.dontForkPages(), memory.pinnedPages()));

  @AfterEach
  void close() {
    arena.close();
    rig.loop.close();
  }

  @Test
  void watchingTheArena() {
    Arena closed = Arena.ofShared();
    MemorySegment dead = RawMemory.view(pages.address(), 5 * P, closed);
    closed.close();
    rig.assertUnchangedBy(() -> refused(Reason.ARENA_CLOSED, () -> rig.register(dead)));
  }

  @Test
  void reservingTheBudget() {
    rig.assertUnchangedBy(() ->
        assertThat(refused(Reason.BUDGET_LIMIT, () -> rig.register(pages)))
            .contains("32 KiB", "8 KiB", "28 KiB"));
  }

  @Test
  void advisingThePages() {
    rig.assertUnchangedBy(() -> {
      memory.failAdvice(0, ErrnoException.EAGAIN);
      refused(Reason.MAP_COUNT_LIMIT, rig::register);
    });
  }

  @Test
  void breakingCopyOnWrite() {
    rig.assertUnchangedBy(() -> {
      doThrow(new OutOfMemoryError("injected"))
          .doCallRealMethod()
          .when(memory)
          .breakCopyOnWrite(anyLong(), anyLong());
      assertThatThrownBy(rig::register).hasMessage("injected");
    });
  }

  @ParameterizedTest
  @EnumSource(names = {"PIN", "MAP", "PUBLISH"})
  void eachStepOfTheDriver(Step step) {
    rig.failEveryWayAt(step);
  }

  @Test
  void eachStepOfTheDriverOnRealPins() {
    Command.run(ChildJvm.unprivileged(8 << 20, ChildJvm.of(OnRealPins.class))).succeeded();
  }

  static final class OnRealPins {
    public static void main(String[] arguments) {
      try (Arena arena = Arena.ofShared()) {
        MemorySegment pages = Pages.map(arena, 8 * Pages.P);
        Rig rig =
            new Rig(
                new SimulatorDriver(),
                pages,
                () -> List.of(Pages.flags(pages), Memlock.current().pinned()));
        assertThat(Memlock.current().pinned()).as("VmPin").isPositive();
        List.of(Step.PIN, Step.MAP, Step.PUBLISH).forEach(rig::failEveryWayAt);
      }
    }
  }

  /** A region stands on pages 1 and 2, with just enough keys and budget left for pages 0 to 4. */
  private static final class Rig {
    final Loopback loop;
    private final MemorySegment wanted;
    private final Region standing;
    private final Supplier<List<?>> kernelState;
    private Faults faults = _ -> {};

    Rig(SimulatorDriver driver, MemorySegment pages, Supplier<List<?>> kernelState) {
      long page = pages.byteSize() / 8;
      loop =
          new Loopback(
              PindownBuilder.empty()
                  .driver(driver.withFaults(step -> faults.at(step)))
                  .build()
                  .open("sim?maxRegions=2&fork=legacy"),
              DomainOptions.defaults().withMaxPinnedBytes(7 * page));
      wanted = pages.asSlice(0, 5 * page);
      standing = register(pages.asSlice(page, 2 * page));
      this.kernelState = kernelState;
    }

    Region register() {
      return register(wanted);
    }

    Region register(MemorySegment segment) {
      return loop.register(segment, REMOTE_READ);
    }

    void failEveryWayAt(Step step) {
      for (RuntimeException failure :
          List.of(
              new ErrnoException("pin", ErrnoException.ENOMEM),
              new IllegalStateException("a bug"))) {
        assertUnchangedBy(() -> {
          at(
              step,
              () -> {
                throw failure;
              });
          assertThatThrownBy(this::register).hasRootCause(failure);
        });
      }
      assertUnchangedBy(() -> {
        at(
            step,
            () -> {
              throw new OutOfMemoryError("injected");
            });
        assertThatThrownBy(this::register).hasMessage("injected");
      });
      assertUnchangedBy(() -> {
        Arena closing = Arena.ofShared();
        at(step, closing::close);
        refused(
            Reason.ARENA_CLOSED,
            () -> register(RawMemory.view(wanted.address(), wanted.byteSize(), closing)));
      });
    }

    void assertUnchangedBy(Runnable failure) {
      List<?> before = state();
      failure.run();
      faults = _ -> {};
      assertThat(state()).isEqualTo(before);

      // A lost key or budget would refuse this, and a lost count would keep its flags afterwards.
      try (Region _ = register()) {
        assertThat(kernelState.get())
            .as("control: a registration shows")
            .isNotEqualTo(before.getFirst());
      }
      assertThat(state()).isEqualTo(before);
      byte[] stored = Pages.fill(standing.segment(), 1);
      assertThat(loop.read(standing)).isEqualTo(stored);
    }

    private void at(Step step, Runnable action) {
      faults =
          reached -> {
            if (reached == step) {
              action.run();
            }
          };
    }

    private List<?> state() {
      return List.of(
          kernelState.get(),
          loop.domain.stats().registrations(),
          loop.domain.stats().pinnedBytes());
    }
  }
}
