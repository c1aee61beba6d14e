package io.pindown.it.messaging;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.examples.store.BlockClient;
import io.pindown.examples.store.BlockServer;
import io.pindown.examples.store.BlockStore;
import io.pindown.messaging.Messenger;
import io.pindown.messaging.Session;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Collectors;

/**
 * A client of the block store that puts, evicts and gets at random, and checks what it reads. Every
 * word of a block names its tenant, its number and its version. The tenant {@link #ALONE} has one
 * client and room for all its blocks, so there each result is known beforehand.
 */
final class StoreWorker implements AutoCloseable {
  static final String SHARED = "red";
  static final String ALONE = "green";
  static final int CAPACITY = 12;

  private static final Duration TIMEOUT = Duration.ofSeconds(60);
  private static final int BATCH = 4;

  private final String tenant;
  private final SplittableRandom random;
  private final Domain domain;
  private final RegionPool pool;
  private final Messenger messenger;
  private final BlockClient store;

  /** The word of each block that this session has stored, or 0 for one that it has evicted. */
  private final Map<Long, Long> known = new HashMap<>();

  private Session session;

  StoreWorker(Device device, InetSocketAddress server, String tenant, long seed) {
    this.tenant = tenant;
    random = new SplittableRandom(seed);
    domain = device.newDomain();
    pool = domain.newPool(Access.LOCAL_WRITE);
    messenger = Messenger.open(domain);
    store = BlockStore.connect(messenger, server, tenant, TIMEOUT);
  }

  /** Works until it is killed. It answers each line of input once it has read 20 more blocks. */
  public static void main(String[] arguments) throws IOException {
    var server =
        new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(arguments[1]));
    try (Device device = Pindown.load().open(arguments[0]);
        StoreWorker worker =
            new StoreWorker(device, server, arguments[2], Long.parseLong(arguments[3]))) {
      for (int step = 0; step < 1_000_000; step++) {
        boolean asked = System.in.available() > 0 && System.in.read() >= 0;
        worker.readBlocks(asked ? 20 : 1);
        if (asked) {
          System.out.println("checked");
        }
      }
    }
  }

  void readBlocks(int count) {
    for (int read = 0, round = 0; read < count; round++) {
      assertThat(round).as("rounds").isLessThan(1000 + 10 * count);
      try {
        read += round();
      } catch (PindownException e) {
        assertThat(session != null && session.isOpen()).as("%s in an open session", e).isFalse();
      }
    }
  }

  private int round() {
    Session current = store.client().session(TIMEOUT);
    if (!current.equals(session)) {
      session = current;
      known.clear();
    }
    try (Arena arena = pool.newArena()) {
      long start = System.nanoTime();
      Map<Long, Region> written = someBlocks(arena);
      written.forEach((id, block) -> {
        long word = label(id) << 32 | random.nextInt(1 << 30);
        block.segment().copyFrom(filled(word));
        known.put(id, word);
      });
      Set<Long> stored = store.put(written);
      long victim = someId();
      var _ = store.evict(Set.of(victim));
      known.put(victim, 0L);
      Map<Long, Region> read = someBlocks(arena);
      Set<Long> found = store.get(read);

      for (long id : found) {
        MemorySegment block = read.get(id).segment();
        assertThat(block.get(JAVA_LONG, 0) >>> 32).as("tenant and number").isEqualTo(label(id));
        assertThat(block.mismatch(filled(block.get(JAVA_LONG, 0)))).as("torn at").isEqualTo(-1);
      }
      // On a machine that stalls, a lease may run out.
      if (tenant.equals(ALONE) && session.isOpen() && System.nanoTime() - start < 5_000_000_000L) {
        assertThat(stored).isEqualTo(written.keySet());
        read.forEach((id, block) -> {
          long word = found.contains(id) ? block.segment().get(JAVA_LONG, 0) : 0;
          assertThat(word).as("block %d", id).isEqualTo(known.getOrDefault(id, word));
        });
      } else {
        known.clear();
      }
      return found.size();
    }
  }

  private long label(long id) {
    return (long) tenant.charAt(0) << 16 | id;
  }

  private long someId() {
    return random.nextInt(tenant.equals(ALONE) ? CAPACITY - BATCH : CAPACITY + BATCH);
  }

  private Map<Long, Region> someBlocks(Arena arena) {
    return random
        .ints(BATCH)
        .mapToObj(_ -> someId())
        .distinct()
        .collect(
            Collectors.toMap(
                id -> id, _ -> pool.regionOf(arena.allocate(BlockServer.BLOCK_BYTES, 8))));
  }

  private static MemorySegment filled(long word) {
    long[] words = new long[BlockServer.BLOCK_BYTES / Long.BYTES];
    Arrays.fill(words, word);
    return MemorySegment.ofArray(words);
  }

  @Override
  public void close() {
    messenger.close();
    domain.close();
  }
}
