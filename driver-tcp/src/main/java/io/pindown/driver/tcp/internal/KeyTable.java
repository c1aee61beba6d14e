package io.pindown.driver.tcp.internal;

import io.pindown.Access;
import io.pindown.driver.tcp.internal.rdmap.Key;
import io.pindown.driver.tcp.internal.rdmap.Keys;
import io.pindown.spi.DriverKey;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * A domain's keys. A key's low bits are its place in the table, and one whose place is taken is
 * never given. So a lookup reads one place, and takes no lock.
 */
final class KeyTable implements Keys {
  private final KeySequence sequence = new KeySequence();
  private volatile AtomicReferenceArray<@Nullable Entry> entries = new AtomicReferenceArray<>(64);
  private int size;

  /** One key in the table. */
  final class Entry extends Key implements DriverKey {
    private final int stag;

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
      super.revoke();
      remove(this);
    }
  }

  synchronized Entry add(long host, long local, long remote, long length, Access access) {
    if (size >= entries.length() / 2) {
      grow();
    }
    AtomicReferenceArray<@Nullable Entry> table = entries;
    int stag;
    do {
      stag = sequence.next();
      // Adapters keep the keys whose upper 24 bits are zero for themselves.
    } while (stag >>> 8 == 0 || table.getPlain(place(stag, table)) != null);
    Entry entry = new Entry(stag, host, local, remote, length, access);
    table.setRelease(place(stag, table), entry);
    size++;
    return entry;
  }

  /** Keys that differ in their low bits still do with one bit more. */
  private void grow() {
    var larger = new AtomicReferenceArray<@Nullable Entry>(2 * entries.length());
    for (int i = 0; i < entries.length(); i++) {
      Entry entry = entries.getPlain(i);
      if (entry != null) {
        larger.setPlain(place(entry.stag, larger), entry);
      }
    }
    entries = larger;
  }

  private synchronized void remove(Entry entry) {
    if (entry.equals(find(entry.stag))) {
      entries.setRelease(place(entry.stag, entries), null);
      size--;
    }
  }

  @Override
  public @Nullable Key find(int stag) {
    AtomicReferenceArray<@Nullable Entry> table = entries;
    Entry entry = table.getAcquire(place(stag, table));
    return entry != null && entry.stag == stag ? entry : null;
  }

  @Override
  public @Nullable Key findLocal(long localKey) {
    return find((int) localKey);
  }

  private static int place(int stag, AtomicReferenceArray<?> table) {
    return stag & (table.length() - 1);
  }
}
