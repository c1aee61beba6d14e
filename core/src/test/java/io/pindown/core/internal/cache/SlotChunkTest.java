package io.pindown.core.internal.cache;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Field;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class SlotChunkTest {
  private final AtomicLong otherHits = new AtomicLong();
  private final SlotChunk chunk = new SlotChunk(1, 1, otherHits);
  private final int counter = chunk.counterOf(0);

  @Test
  void aHoldThatComesAfterItsTagHasGoneLeavesNoHoldAndNoHit() {
    assertThat(chunk.tryHold(0, counter, 99)).isFalse();

    assertThat(chunk.isIdle(0)).isTrue();
    assertThat(chunk.hits(0) + otherHits.get()).isZero();
  }

  @Test
  void hitsAreMovedOutOfACounterBeforeItWraps() throws ReflectiveOperationException {
    // Two thousand million real hits would take too long.
    Field words = SlotChunk.class.getDeclaredField("words");
    words.setAccessible(true);
    ((long[]) words.get(chunk))[counter] = (long) Integer.MAX_VALUE << 32;

    for (int hit = 0; hit < 3; hit++) {
      assertThat(chunk.tryHold(0, counter, SlotChunk.NO_TAG)).isTrue();
      chunk.release(0, counter);
    }
    assertThat(chunk.hits(0)).isEqualTo(2);
    assertThat(otherHits).hasValue(1L << 31);
    assertThat(chunk.isIdle(0)).isTrue();
  }
}
