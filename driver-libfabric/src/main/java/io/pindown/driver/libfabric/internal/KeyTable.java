package io.pindown.driver.libfabric.internal;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.security.SecureRandom;
import java.util.BitSet;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * A domain's regions by key. A key's low 20 bits are its place here, and the next 43 are random, so
 * that a peer can neither guess a key nor open a new region with an old one. A lookup takes no
 * lock.
 */
final class KeyTable {
  static final int CAPACITY = 1 << 20;
  static final SecureRandom RANDOM = new SecureRandom();

  private static final long PLACE = CAPACITY - 1;

  private final BitSet taken = new BitSet();
  private volatile AtomicReferenceArray<@Nullable FabricRegion> regions =
      new AtomicReferenceArray<>(64);

  /** Adds the region that a function makes for a new key. */
  synchronized FabricRegion add(LongFunction<FabricRegion> withKey) {
    int place = taken.nextClearBit(0);
    if (place == CAPACITY) {
      throw new PindownException(
          Reason.KEY_LIMIT, "The domain has its %d regions. Close some.".formatted(CAPACITY));
    }
    if (place == regions.length()) {
      AtomicReferenceArray<@Nullable FabricRegion> larger = new AtomicReferenceArray<>(2 * place);
      for (int i = 0; i < place; i++) {
        larger.setPlain(i, regions.get(i));
      }
      regions = larger;
    }
    FabricRegion region = withKey.apply((RANDOM.nextLong() & Long.MAX_VALUE & ~PLACE) | place);
    taken.set(place);
    regions.set(place, region);
    return region;
  }

  /** Returns the region of any 64 bits, which may be in the middle of being deregistered. */
  @Nullable FabricRegion find(long key) {
    AtomicReferenceArray<@Nullable FabricRegion> current = regions;
    int place = (int) (key & PLACE);
    FabricRegion region = place < current.length() ? current.get(place) : null;
    return region != null && region.remoteKey() == key ? region : null;
  }

  synchronized void remove(long key) {
    if (find(key) != null) {
      regions.set((int) (key & PLACE), null);
      taken.clear((int) (key & PLACE));
    }
  }
}
