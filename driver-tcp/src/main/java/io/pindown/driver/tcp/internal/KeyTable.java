package io.pindown.driver.tcp.internal;

import io.pindown.Access;
import io.pindown.driver.tcp.internal.rdmap.Key;
import io.pindown.driver.tcp.internal.rdmap.Keys;
import io.pindown.ffi.internal.os.LightLock;
import io.pindown.spi.DriverKey;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * A domain's keys. A key's low bits are its place in the table, and one whose place is taken is
 * never given. So a lookup reads one place, and takes no lock. Nor does a revocation: its entry
 * stays in its place until a later addition sweeps the table.
 */
final class KeyTable implements Keys {
  private final LightLock lock = new LightLock();
  private final KeySequence sequence = new KeySequence();
  private volatile AtomicReferenceArray<@Nullable Entry> entries = new AtomicReferenceArray<>(512);

  /** The entries in the table, revoked ones too. */
  private List<Entry> added = new ArrayList<>();

  private int nextSweep;

  /** One key in the table. */
  static final class Entry extends Key implements DriverKey {
    private final int stag;

    /** Not volatile: the write that ends the access of peers follows it, and publishes it. */
    private boolean gone;

    private Entry(int stag, long host, long local, long remote, long length, Access access) {
      super(host, local, remote, length, access);
      this.stag = stag;
    }

    @Override
    public long remoteKey() {
      return Integer.toUnsignedLong(stag);
    }

    @Override
    public boolean isInvalidated() {
      return isRevoked();
    }

    @Override
    public void revoke() {
      gone = true;
      super.revoke();
    }

    private boolean isGone() {
      return isRevoked() && gone;
    }
  }

  Entry add(long host, long local, long remote, long length, Access access) {
    long outer = lock.lock();
    try {
      int stag = freeKey();
      Entry entry = new Entry(stag, host, local, remote, length, access);
      added.add(entry);
      entries.setRelease(place(stag, entries), entry);
      lock.unlock(outer);
      return entry;
    } catch (Throwable e) {
      lock.holder = outer;
      throw e;
    }
  }

  private int freeKey() {
    if (added.size() >= nextSweep) {
      sweep();
    }
    AtomicReferenceArray<@Nullable Entry> table = entries;
    int stag;
    do {
      stag = sequence.next();
      // Adapters keep the keys whose upper 24 bits are zero for themselves.
    } while (stag >>> 8 == 0 || table.getPlain(place(stag, table)) != null);
    return stag;
  }

  /**
   * Copies the live entries to a new table, which stays at most half full. It may be longer: keys
   * that differ in their low bits still do with one bit more.
   */
  private void sweep() {
    List<Entry> live = new ArrayList<>(added.size());
    for (Entry entry : added) {
      if (!entry.isGone()) {
        live.add(entry);
      }
    }
    int length = live.size() <= entries.length() / 4 ? entries.length() : 2 * entries.length();
    var swept = new AtomicReferenceArray<@Nullable Entry>(length);
    live.forEach(entry -> swept.setPlain(place(entry.stag, swept), entry));
    nextSweep = Math.max(length / 8, 2 * live.size());
    entries = swept;
    added = live;
  }

  @Override
  public @Nullable Key find(int stag) {
    AtomicReferenceArray<@Nullable Entry> table = entries;
    Entry entry = table.getAcquire(place(stag, table));
    return entry != null && entry.stag == stag && !entry.isGone() ? entry : null;
  }

  @Override
  public @Nullable Key findLocal(long localKey) {
    return find((int) localKey);
  }

  private static int place(int stag, AtomicReferenceArray<?> table) {
    return stag & (table.length() - 1);
  }
}
