package io.pindown.it.memory;

import static io.pindown.Access.LOCAL_READ;
import static io.pindown.Access.LOCAL_WRITE;
import static io.pindown.Access.REMOTE_READ;
import static io.pindown.it.memory.Pages.HUGE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.ArgumentMatchers.anyLong;
import static org.mockito.Mockito.doNothing;
import static org.mockito.Mockito.spy;

import io.pindown.Region;
import io.pindown.driver.sim.ScriptedMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The faults that only an old kernel shows, on scripted memory. */
class OldKernelTest {
  private static final long P = 4096;

  private final ScriptedMemory memory = ScriptedMemory.oldKernel();

  @ParameterizedTest
  @ValueSource(strings = {"sim", "sim:mthca", "sim:efa"})
  void closingOneOfTwoOverlappingRegionsKeepsTheOtherTrueAcrossAFork(String device) {
    assertThat(firstStaleByteAfterFork(device, "fork=auto", false)).isEqualTo(-1);
  }

  @Test
  void controlWithNoGuardTheKeyGoesStale() {
    assertThat(firstStaleByteAfterFork("sim", "fork=off", false)).isZero();
  }

  @Test
  void controlWithNoCountTheSharedPageGoesStale() {
    assertThat(firstStaleByteAfterFork("sim", "fork=auto", true)).isZero();
  }

  @Test
  void alwaysStillRoundsOutwardsWhereTheKernelDoesNotCopy() {
    assertThat(firstStaleByteAfterFork("sim", "fork=always", false)).isEqualTo(-1);
  }

  @Test
  void theGuardStandsAsideWhereTheKernelCopies() {
    ScriptedMemory modern = ScriptedMemory.modernKernel();
    try (Loopback loop = new Loopback("sim", modern.option());
        Arena arena = Arena.ofShared();
        Region _ = loop.register(modern.allocate(arena, 3 * P), REMOTE_READ)) {
      assertThat(modern.dontForkPages()).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"sim:ehca", "sim:mthca"})
  void hugetlbBuffersThatAreFilledAfterRegistrationArriveEqual(String device) {
    assertThat(firstDifferenceAfterSend(memory, device, 100 << 20)).isEqualTo(-1);
  }

  @Test
  void controlWithCopyOnWriteLeftAloneTheyDiffer() {
    assertThat(firstDifferenceAfterSend(neverUnshared(), "sim:ehca", 2 * HUGE)).isZero();
  }

  @Test
  void untouchedSmallPagesAreTrueUnderAReadOnlyKey() {
    assertThat(readOnlyKeySeesLaterStores(memory)).isTrue();
    assertThat(readOnlyKeySeesLaterStores(neverUnshared())).as("control").isFalse();
  }

  private int firstStaleByteAfterFork(String device, String fork, boolean uncounted) {
    try (Loopback loop = new Loopback(device, memory.option(), fork);
        Arena arena = Arena.ofShared()) {
      MemorySegment pages = memory.allocate(arena, 5 * P);
      Region a = loop.register(pages.asSlice(0, 3 * P), REMOTE_READ);
      try (Region b = loop.register(pages.asSlice(2 * P + 100), REMOTE_READ)) {
        a.close();
        if (!fork.equals("fork=off")) {
          assertThat(LongStream.range(0, 5).filter(i -> memory.isDontFork(pages.address() + i * P)))
              .containsExactly(2L, 3L, 4L);
        }
        if (uncounted) {
          memory.adviseDontFork(pages.address(), 3 * P, false);
        }
        memory.fork();
        byte[] written = Pages.fill(b.segment(), 1);
        return Arrays.mismatch(loop.read(b), written);
      }
    }
  }

  private static long firstDifferenceAfterSend(ScriptedMemory memory, String device, long length) {
    try (Loopback loop = new Loopback(device, memory.option());
        Arena arena = Arena.ofShared();
        Region source = loop.register(memory.allocateHuge(arena, length, HUGE), LOCAL_READ);
        Region target = loop.register(memory.allocateHuge(arena, length, HUGE), LOCAL_WRITE)) {
      for (long offset = 0; offset < length; offset += 512) {
        source.segment().set(JAVA_LONG, offset, offset + 1);
        target.segment().set(JAVA_LONG, offset, -1);
      }
      loop.send(source, target);
      return target.segment().mismatch(source.segment());
    }
  }

  private static boolean readOnlyKeySeesLaterStores(ScriptedMemory memory) {
    try (Loopback loop = new Loopback("sim", memory.option());
        Arena arena = Arena.ofShared();
        Region region = loop.register(memory.allocate(arena, 2 * P), REMOTE_READ)) {
      byte[] written = Pages.fill(region.segment(), 1);
      return Arrays.equals(loop.read(region), written);
    }
  }

  private static ScriptedMemory neverUnshared() {
    ScriptedMemory broken = spy(ScriptedMemory.oldKernel());
    doNothing().when(broken).breakCopyOnWrite(anyLong(), anyLong());
    return broken;
  }
}
