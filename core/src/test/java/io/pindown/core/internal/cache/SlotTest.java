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
    slot.release(Slot.BASE_COUNTER);
  }

  @Test
  void aDroppedEntryGivesNoHold() {
    index.drop(slot.entry());

    assertThat(tryHold()).isEqualTo(Slot.NO_COUNTER);
    assertThat(slot.tryHoldInBase()).isFalse();
    assertThat(slot.isIdle()).isTrue();
    assertThat(index.stats().hits()).isZero();
  }

  @Test
  void aHoldInAStripeKeepsADroppedEntry() throws ReflectiveOperationException {
    set("collided", true);
    assertThat(slot.tryHoldInBase()).isTrue();
    int counter = tryHold();
    slot.release(Slot.BASE_COUNTER);
    index.revokeDropped(index.dropOverlapping(0, Long.MAX_VALUE));

    assertThat(counter).isGreaterThan(Slot.BASE_COUNTER);
    verify(registration, never()).revoke();
    slot.release(counter);
    verify(registration).revoke();
    assertThat(slot.tryRetain(counter)).isFalse();
    assertThat(index.stats().hits()).isEqualTo(2);
  }

  @Test
  void hitsAreMovedOutOfACounterBeforeItWraps() throws ReflectiveOperationException {
    long most = (1 << 29) - 1;
    set("base", most << 32);
    slot.release(tryHold());
    assertThat(tryHold()).isEqualTo(Slot.NO_COUNTER);
    assertThat(slot.tryHoldInBase()).isTrue();

    assertThat(slot.hits()).isOne();
    assertThat(index.stats().hits()).isEqualTo(most + 2);
  }

  private int tryHold() {
    return slot.tryHold(MemorySegment.ofAddress(4096).reinterpret(8), 0, 8, Access.LOCAL_READ);
  }

  private void set(String name, Object value) throws ReflectiveOperationException {
    Field field = Slot.class.getDeclaredField(name);
    field.setAccessible(true);
    field.set(slot, value);
  }
}
