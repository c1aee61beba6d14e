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
    fill(memory, 0);
  }

  /** Fills memory so that every byte differs from the pattern, and none matches by luck. */
  public void fillWithOpposite(MemorySegment memory) {
    fill(memory, ~0L);
  }

  /** Describes the first byte that is not the pattern's. */
  public Optional<String> difference(MemorySegment memory) {
    SplittableRandom random = new SplittableRandom(seed);
    for (long offset = 0; offset < memory.byteSize(); offset += CHUNK) {
      MemorySegment expected = next(random, memory.byteSize() - offset, 0);
      long at = memory.asSlice(offset, expected.byteSize()).mismatch(expected);
      if (at >= 0) {
        byte found = memory.get(JAVA_BYTE, offset + at);
        String bytes = "0x%02x instead of 0x%02x".formatted(found, expected.get(JAVA_BYTE, at));
        return Optional.of("byte " + Words.number(offset + at) + " is " + bytes);
      }
    }
    return Optional.empty();
  }

  private void fill(MemorySegment memory, long flippedBits) {
    SplittableRandom random = new SplittableRandom(seed);
    for (long offset = 0; offset < memory.byteSize(); offset += CHUNK) {
      memory.asSlice(offset).copyFrom(next(random, memory.byteSize() - offset, flippedBits));
    }
  }

  private static MemorySegment next(SplittableRandom random, long left, long flippedBits) {
    long[] words = random.longs(CHUNK / Long.BYTES).map(word -> word ^ flippedBits).toArray();
    return MemorySegment.ofArray(words).asSlice(0, Math.min(CHUNK, left));
  }
}
