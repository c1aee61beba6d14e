package io.pindown.core.internal.pool;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class SizeClassesTest {
  @Test
  void everyLengthHasOneClassThatWastesUnderASixteenthOrALine() {
    long size = 0;
    int index = -1;
    for (long length = 1; length <= SizeClasses.LARGEST; length++) {
      if (length > size) {
        size = SizeClasses.sizeOf(length);
        index++;
        assertThat(size % SizeClasses.LINE).isZero();
        assertThat(size - length).isBetween(0L, Math.max(SizeClasses.LINE - 1, length / 16));
      }
      if (SizeClasses.sizeOf(length) != size || SizeClasses.indexOf(length) != index) {
        throw new AssertionError(length + " is not in class " + index + " of size " + size);
      }
    }
    assertThat(index).isEqualTo(SizeClasses.COUNT - 1);
  }

  @Test
  void longerBuffersTakeWholePages() {
    assertThat(SizeClasses.sizeOf(SizeClasses.LARGEST + 1)).isEqualTo(SizeClasses.LARGEST + 4096);
    assertThat(SizeClasses.sizeOf(5L << 30)).isEqualTo(5L << 30);
  }
}
