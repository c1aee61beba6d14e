package io.pindown.driver.mthca.internal;

/** The generations of the chip, which differ in where the tables live and how keys are made. */
enum Variant {
  /** MT23108, and MT25208 in its compatible mode: tables in card memory. */
  TAVOR,
  /** MT25208, mem-free. */
  ARBEL,
  /** MT25204, mem-free. */
  SINAI;

  private static final int SINAI_BIT = 23;

  boolean memFree() {
    return this != TAVOR;
  }

  /** Converts the allocator's index into the one that the hardware gets. */
  int hardwareIndex(int index, int mptEntries) {
    if (this != SINAI || mptEntries > 1 << SINAI_BIT) {
      return index;
    }
    return (index & ((1 << SINAI_BIT) - 1)) | (((index >>> 3) & 1) << SINAI_BIT);
  }

  int key(int hardwareIndex) {
    return memFree() ? Integer.rotateLeft(hardwareIndex, 8) : hardwareIndex;
  }
}
