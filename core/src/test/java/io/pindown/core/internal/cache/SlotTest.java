package io.pindown.core.internal.cache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.never;
import static org.mockito.Mockito.verify;
import static org.mockito.Mockito.when;

import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.RegisterOptions;
import io.pindown.core.internal.region.Registration;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Field;
import java.util.ArrayList;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The states of a slot that only a race or hundreds of millions of hits would bring about. */
@SuppressWarnings("restricted")
class SlotTest {
  private final Registration registration = mock(Registration.class);
  private final EntryIndex index = new EntryIndex(CacheOptions.defaults(), "device");
  private Slot slot;

  @BeforeEach
  void addAnIdleEntry() {
    when(registration.request())
        .thenReturn(new RegionRequest(4096, 4096, Access.LOCAL_READ, RegisterOptions.defaults()));
    when(registration.access()).thenReturn(Access.LOCAL_READ);
    when(registration.isLive()).thenReturn(true);
    slot = index.add(registration, Slot.MANAGED, Entry.State.CACHED, new ArrayList<>()).slot();
    assertThat(slot.tryHoldCounted()).isTrue();
    slot.release(null, Slot.COUNTED);
    slot.release(null, Slot.COUNTED);
  }

  @Test
  void aDroppedEntryGivesNoHold() {
    index.drop(slot.entry());

    assertThat(tryHold(null)).isEqualTo(Slot.NOT_HELD);
    assertThat(tryHold(index.cells)).isEqualTo(Slot.NOT_HELD);
    assertThat(slot.tryHoldCounted()).isFalse();
    assertThat(slot.isIdle(index.cells)).isTrue();
    assertThat(index.stats().hits()).isOne();
  }

  @Test
  void aHitThatLosesToTheDropGivesItsHoldUpAndRevokes() throws ReflectiveOperationException {
    index.drop(slot.entry());
    // As the hit saw it before the drop.
    set("scope", Slot.MANAGED);

    assertThat(tryHold(null)).isEqualTo(Slot.NOT_HELD);
    verify(registration).revoke();
    assertThat(index.stats().hits()).isOne();
  }

  @Test
  void aHoldInACellKeepsADroppedEntry() {
    int cell = tryHold(index.cells);
    int second = tryHold(index.cells);
    slot.release(index.cells, second);
    index.revokeDropped(index.dropOverlapping(0, Long.MAX_VALUE));

    assertThat(cell).isPositive();
    assertThat(second).as("the hold that found its cell taken").isEqualTo(Slot.COUNTED);
    verify(registration, never()).revoke();
    slot.release(index.cells, cell);
    verify(registration).revoke();
    assertThat(slot.tryJoinHolders()).isFalse();
    assertThat(index.stats().hits()).isEqualTo(3);
  }

  @Test
  void aHitInACellIsNotHiddenFromTheEviction() {
    assertThat(slot.takeRecentHit()).isTrue();

    assertThat(tryHold(index.cells)).isEqualTo(Slot.NOT_HELD);
    assertThat(slot.tryHoldCounted()).isTrue();
    assertThat(slot.takeRecentHit()).isTrue();
    assertThat(slot.takeRecentHit()).isFalse();
  }

  @Test
  void hitsAreMovedOutOfTheCountBeforeItWraps() throws ReflectiveOperationException {
    long most = (1 << 29) - 1;
    set("count", most << 32);
    slot.release(null, tryHold(null));
    assertThat(tryHold(null)).isEqualTo(Slot.HELD_NEEDS_SLOW_PATH);
    assertThat(slot.clearFlags()).isTrue();

    assertThat(slot.countedHits()).isOne();
    assertThat(index.stats().hits()).isEqualTo(most + 2);
  }

  private int tryHold(long[] cells) {
    return slot.tryHold(
        cells, MemorySegment.ofAddress(4096).reinterpret(8), 0, 8, Access.LOCAL_READ);
  }

  private void set(String name, Object value) throws ReflectiveOperationException {
    Field field = Slot.class.getDeclaredField(name);
    field.setAccessible(true);
    field.set(slot, value);
  }
}
