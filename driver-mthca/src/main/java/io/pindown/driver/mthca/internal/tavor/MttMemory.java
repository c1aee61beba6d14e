package io.pindown.driver.mthca.internal.tavor;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** The emulator's MTT. Most of its 64 MiB is never written, so it keeps only the chunks in use. */
final class MttMemory {
  private static final int CHUNK_ENTRIES = 512;

  private final Map<Long, long[]> chunks = new HashMap<>();

  long get(long entry) {
    long[] chunk = chunks.get(entry / CHUNK_ENTRIES);
    return chunk == null ? 0 : chunk[(int) (entry % CHUNK_ENTRIES)];
  }

  void write(long first, long[] entries) {
    for (int done = 0; done < entries.length; ) {
      long[] chunk =
          chunks.computeIfAbsent((first + done) / CHUNK_ENTRIES, _ -> new long[CHUNK_ENTRIES]);
      int start = (int) ((first + done) % CHUNK_ENTRIES);
      int count = Math.min(CHUNK_ENTRIES - start, entries.length - done);
      System.arraycopy(entries, done, chunk, start, count);
      done += count;
    }
  }

  void clear(long first, long count) {
    for (long base = first - first % CHUNK_ENTRIES; base < first + count; base += CHUNK_ENTRIES) {
      long[] chunk = chunks.get(base / CHUNK_ENTRIES);
      if (chunk != null) {
        int from = (int) Math.max(0, first - base);
        Arrays.fill(chunk, from, (int) Math.min(CHUNK_ENTRIES, first + count - base), 0);
        if (Arrays.stream(chunk).allMatch(entry -> entry == 0)) {
          chunks.remove(base / CHUNK_ENTRIES);
        }
      }
    }
  }
}
