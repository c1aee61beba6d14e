package io.pindown.driver.tcp.internal;

import java.security.SecureRandom;

/**
 * Gives keys of 32 bits that cannot be predicted, and that repeat only after all have been given.
 * They are a counter, encrypted with the rounds of the cipher Speck32 under random round keys.
 */
final class KeySequence {
  static final SecureRandom RANDOM = new SecureRandom();

  private static final int ROUNDS = 22;
  private static final int BATCH = 256;

  private final int[] roundKeys = RANDOM.ints(ROUNDS, 0, 1 << 16).toArray();

  // A batch is encrypted round by round, which the compiler turns into vector instructions.
  private final int[] high = new int[BATCH];
  private final int[] low = new int[BATCH];
  private int counter;

  int next() {
    int index = counter & (BATCH - 1);
    if (index == 0) {
      encryptBatch();
    }
    counter++;
    return high[index] << 16 | low[index];
  }

  private void encryptBatch() {
    for (int i = 0; i < BATCH; i++) {
      high[i] = counter >>> 16;
      low[i] = (counter + i) & 0xffff;
    }
    for (int key : roundKeys) {
      for (int i = 0; i < BATCH; i++) {
        int x = (((high[i] >>> 7 | high[i] << 9) + low[i]) ^ key) & 0xffff;
        low[i] = ((low[i] << 2 | low[i] >>> 14) ^ x) & 0xffff;
        high[i] = x;
      }
    }
  }
}
