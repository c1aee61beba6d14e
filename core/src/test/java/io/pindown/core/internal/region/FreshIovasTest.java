package io.pindown.core.internal.region;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Random;
import org.junit.jupiter.api.Test;

class FreshIovasTest {
  private static final long FIRST = 1L << 62;

  @Test
  void rangesNeverOverlapAndKeepTheirOffsetInEveryPageThatTheyCouldFill() {
    Random random = new Random(1);
    FreshIovas iovas = new FreshIovas(12345);
    long end = FIRST;
    for (int i = 0; i < 5000; i++) {
      long address = random.nextLong(1L << 47);
      long length = 1 + random.nextLong(1L << random.nextInt(36));
      long iova = iovas.next(address, length, 4096);
      assertThat(iova).isGreaterThanOrEqualTo(end);
      long page = Math.clamp(Long.highestOneBit(length), 4096, 1L << 30);
      assertThat(iova % page).isEqualTo(address % page);
      end = iova + length;
    }
  }

  @Test
  void atTheEndOfTheSpaceItStartsAgain() {
    assertThat(new FreshIovas(FIRST - 100).next(8, 4096, 4096)).isEqualTo(FIRST + 8);
  }
}
