package io.pindown.driver.sim;

import static io.pindown.driver.sim.Rig.ALL;
import static io.pindown.driver.sim.Rig.bytes;
import static io.pindown.driver.sim.Rig.fill;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.Access;
import io.pindown.driver.sim.Rig.Buffer;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.Work.Opcode;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;

class ScriptedMemoryTest {
  private static final int PAGE = 4096;
  private static final int HUGE = 64 * 1024;

  private final ScriptedMemory old = ScriptedMemory.oldKernel();

  @Test
  void afterAForkAWriteLeavesTheDeviceOnTheOldFrameUnlessThePageWasKeptBack() {
    try (Rig rig = new Rig(old.option())) {
      MemorySegment memory = old.allocate(rig.arena, 2 * PAGE);
      memory.fill((byte) 1);
      Buffer region = rig.register(memory, ALL);
      assertThat(old.adviseDontFork(memory.address(), PAGE, true)).isZero();
      old.fork();
      memory.fill((byte) 2);
      byte[] seen = rig.fetch(region);
      assertThat(new byte[] {seen[0], seen[PAGE]}).containsExactly(2, 1);
      assertThat(rig.fetch(rig.register(memory, ALL))).containsOnly(2);

      Buffer threes = rig.register(rig.arena.allocate(2 * PAGE).fill((byte) 3), ALL);
      Rig.post(rig.a, Opcode.WRITE, threes, region).succeeds();
      assertThat(bytes(memory.asSlice(0, PAGE))).containsOnly(3);
      assertThat(bytes(memory.asSlice(PAGE))).containsOnly(2);
    }
  }

  @Test
  void aSharedFrameShowsTheDevicesWritesUntilTheProgramWrites() {
    try (Rig rig = new Rig(old.option())) {
      Buffer region = rig.register(old.allocate(rig.arena, PAGE), ALL);
      old.fork();
      Buffer source = rig.allocate(PAGE);
      byte[] expected = fill(source.segment(), 1);
      Rig.post(rig.a, Opcode.WRITE, source, region).succeeds();
      assertThat(rig.fetch(region)).isEqualTo(expected).isEqualTo(bytes(region.segment()));
    }
  }

  @Test
  void untouchedHugePagesGoStaleUnlessFilledOrBrokenFirst() {
    try (Rig rig = new Rig(old.option())) {
      MemorySegment memory = old.allocateHuge(rig.arena, 3 * HUGE, HUGE);
      memory.asSlice(HUGE, 1).fill((byte) 9);
      old.breakCopyOnWrite(memory.address() + 2 * HUGE + 5000, 1);
      Buffer region = rig.register(memory, ALL);
      memory.fill((byte) 1);
      byte[] seen = rig.fetch(region);
      assertThat(new byte[] {seen[0], seen[HUGE], seen[2 * HUGE]}).containsExactly(0, 1, 1);
    }
  }

  @Test
  void anOldKernelBreaksCopyOnWriteOfSmallPagesOnlyForWriting() {
    try (Rig rig = new Rig(old.option())) {
      Buffer reading = rig.register(old.allocate(rig.arena, PAGE), Access.REMOTE_READ);
      Buffer writing = rig.register(old.allocate(rig.arena, PAGE), ALL);
      reading.segment().fill((byte) 1);
      writing.segment().fill((byte) 1);
      assertThat(rig.fetch(reading)).containsOnly(0);
      assertThat(rig.fetch(writing)).containsOnly(1);
    }
  }

  @Test
  void aModernKernelNeedsNoHelp() {
    ScriptedMemory modern = ScriptedMemory.modernKernel();
    try (Rig rig = new Rig(modern.option())) {
      Buffer region = rig.register(modern.allocateHuge(rig.arena, HUGE, HUGE), Access.REMOTE_READ);
      modern.fork();
      byte[] expected = fill(region.segment(), 1);
      assertThat(rig.fetch(region)).isEqualTo(expected);
      assertThat(modern.pinnedPages()).isEqualTo(HUGE / PAGE);
    }
    assertThat(modern.pinnedPages()).isZero();
  }

  @Test
  void adviceTakesWholeHugePagesCanBeFailedAndEndsWithTheArena() {
    try (Arena arena = Arena.ofShared()) {
      long address = old.allocateHuge(arena, HUGE, HUGE).address();
      assertThat(old.adviseDontFork(address, PAGE, true)).isEqualTo(ErrnoException.EINVAL);
      old.failAdvice(1, ErrnoException.EAGAIN);
      assertThat(old.adviseDontFork(address, HUGE, true)).isZero();
      assertThat(old.adviseDontFork(address, HUGE, false)).isEqualTo(ErrnoException.EAGAIN);
      assertThat(old.isDontFork(address + HUGE - 1)).isTrue();
      assertThatThrownBy(() -> old.allocate(arena, 1, 5000)).hasMessageContaining("power of two");
    }
    assertThat(old.dontForkPages()).isZero();
  }
}
