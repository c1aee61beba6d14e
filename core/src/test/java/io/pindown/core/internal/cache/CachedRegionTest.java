package io.pindown.core.internal.cache;

import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.mockito.Mockito.doAnswer;
import static org.mockito.Mockito.inOrder;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.verify;
import static org.mockito.Mockito.when;

import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.PindownException;
import io.pindown.RegisterOptions;
import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.core.internal.region.Registration;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.mockito.InOrder;

/** A region over a pool's buffer is closed just as another thread asks the buffer for a hold. */
class CachedRegionTest {
  private final Registration registration = mock(Registration.class);
  private final AbstractRegion buffer = mock(AbstractRegion.class);
  private CachedRegion region;

  @BeforeEach
  void acquire() {
    when(registration.request())
        .thenReturn(new RegionRequest(4096, 8, Access.REMOTE_WRITE, RegisterOptions.defaults()));
    when(registration.access()).thenReturn(Access.REMOTE_WRITE);
    when(registration.isLive()).thenReturn(true);
    EntryIndex index = new EntryIndex(CacheOptions.defaults(), "device");
    Entry entry = index.add(registration, Slot.MANAGED, Entry.State.WHILE_HELD, new ArrayList<>());
    MemorySegment bytes = MemorySegment.ofArray(new byte[8]);
    region = new CachedRegion(entry.slot(), null, Slot.COUNTED, buffer, bytes, 0, 8);
  }

  @Test
  void underAPostTheKeyDiesBeforeTheBufferIsGivenBack() {
    doAnswer(_ -> closeTheRegion(null)).when(buffer).hold();

    assertThatExceptionOfType(PindownException.class).isThrownBy(region::hold);

    verifyThatTheKeyDiedFirst();
    verify(buffer).releaseHold();
  }

  @Test
  void underARetainTheKeyDiesBeforeTheBufferIsGivenBack() {
    AbstractRegion retained = mock(AbstractRegion.class);
    when(buffer.retain()).thenAnswer(_ -> closeTheRegion(retained));

    assertThatExceptionOfType(PindownException.class).isThrownBy(region::retain);

    verifyThatTheKeyDiedFirst();
    verify(retained).close();
  }

  private Object closeTheRegion(Object answer) {
    region.close();
    return answer;
  }

  private void verifyThatTheKeyDiedFirst() {
    InOrder order = inOrder(registration, buffer);
    order.verify(registration).revoke();
    order.verify(buffer).close();
  }
}
