package io.pindown.cli.internal.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.cli.internal.output.Words;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.SplittableRandom;

/**
 * Bytes that depend on a seed and never repeat, so that a misplaced or stale page shows. A
 * comparison computes them again: comparing with the source would miss a device that corrupts both.
 */
public record TestPattern(long seed) {
  private static final int CHUNK = 64 << 10;

  public void fill(MemorySegment memory) {
    fill(memory, false);
  }

  /** Fills memory so that every byte differs from the pattern, and none matches by luck. */
  public void fillWithOpposite(MemorySegment memory) {
    fill(memory, true);
  }

  /** Describes the first byte that is not the pattern's. */
  public Optional<String> difference(MemorySegment memory) {
    SplittableRandom random = new SplittableRandom(seed);
    long[] words = new long[CHUNK / Long.BYTES];
    MemorySegment expected = MemorySegment.ofArray(words);
    for (long offset = 0; offset < memory.byteSize(); offset += CHUNK) {
      next(random, words, false);
      long length = Math.min(CHUNK, memory.byteSize() - offset);
      long at = MemorySegment.mismatch(memory, offset, offset + length, expected, 0, length);
      if (at >= 0) {
        return Optional.of(
            "byte %s is 0x%02x instead of 0x%02x"
                .formatted(
                    Words.number(offset + at),
                    memory.get(JAVA_BYTE, offset + at),
                    expected.get(JAVA_BYTE, at)));
      }
    }
    return Optional.empty();
  }

  private void fill(MemorySegment memory, boolean opposite) {
    SplittableRandom random = new SplittableRandom(seed);
    long[] words = new long[CHUNK / Long.BYTES];
    for (long offset = 0; offset < memory.byteSize(); offset += CHUNK) {
      next(random, words, opposite);
      long length = Math.min(CHUNK, memory.byteSize() - offset);
      MemorySegment.copy(MemorySegment.ofArray(words), 0, memory, offset, length);
    }
  }

  private static void next(SplittableRandom random, long[] words, boolean opposite) {
    for (int i = 0; i < words.length; i++) {
      words[i] = opposite ? ~random.nextLong() : random.nextLong();
    }
  }
}
