package io.pindown.driver.tcp.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.driver.tcp.internal.KeyTable.Entry;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class KeyTableTest {
  private final KeyTable table = new KeyTable();

  private Entry add() {
    return table.add(4096, 4096, 4096, 8, Access.REMOTE_READ);
  }

  private int addAndRevoke() {
    Entry entry = add();
    entry.revoke();
    return (int) entry.remoteKey();
  }

  /** So many random numbers would have over a hundred repeats. */
  @Test
  void aKeyDoesNotReturn() {
    int[] keys = IntStream.generate(this::addAndRevoke).limit(1 << 20).sorted().toArray();

    assertThat(IntStream.range(1, keys.length).filter(i -> keys[i] == keys[i - 1])).isEmpty();
  }

  @Test
  void eachBitDiffersFromThatOfTheKeyBeforeHalfTheTime() {
    int[] keys = IntStream.generate(this::addAndRevoke).limit(10_001).toArray();

    for (int bit = 0; bit < Integer.SIZE; bit++) {
      int mask = 1 << bit;
      assertThat(
              IntStream.range(0, 10_000).filter(i -> ((keys[i] ^ keys[i + 1]) & mask) != 0).count())
          .isBetween(4500L, 5500L);
    }
  }

  @Test
  void keysAreFoundUntilTheyAreRevokedWhileTheTableGrows() {
    List<Entry> entries = Stream.generate(this::add).limit(5000).toList();

    for (Entry entry : entries) {
      int stag = (int) entry.remoteKey();
      assertThat(table.find(stag)).isSameAs(entry);
      assertThat(table.find(stag ^ Integer.MIN_VALUE)).isNull();
      entry.revoke();
      assertThat(table.find(stag)).isNull();
    }
  }
}
