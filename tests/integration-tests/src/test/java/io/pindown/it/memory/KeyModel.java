package io.pindown.it.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import io.pindown.RemoteRegion;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/**
 * Registers, pools, caches, retains, grants and closes at random. After each step a peer tries
 * keys: an open region's must open exactly its bytes, and a closed one's nothing.
 */
@SuppressWarnings(
    "MustBeClosedChecker") // A random step closes each arena, or else the device does.
public final class KeyModel {
  private static final int STEPS = 250;
  private static final int MOST_OPEN = 10;
  private static final int PAGE = 4096;

  /** One region: its handles, and its key once that was asked for. */
  private static final class Known {
    final List<Region> handles = new ArrayList<>();
    MemorySegment bytes;
    RemoteRegion key;

    /** The pool's arena that has it, if it is a view. */
    Arena arena;
  }

  private final Random random;
  private final Domain domain;
  private final MemorySegment memory;
  private final RegionPool pool;
  private final RegionCache cache;
  private final Region target;
  private final List<Known> open = new ArrayList<>();
  private final List<RemoteRegion> closed = new ArrayList<>();

  /** It never connects, so its receives stay posted. */
  private Endpoint holder;

  private KeyModel(Device device, Arena arena, long seed) {
    random = new Random(seed);
    domain = device.newDomain();
    memory = arena.allocate(2 * PAGE, PAGE);
    pool =
        domain.newPool(
            Access.REMOTE_READ.and(Access.LOCAL_WRITE),
            PoolOptions.defaults().withMaxBytes(1 << 16));
    cache = domain.newCache(CacheOptions.defaults().withMaxEntries(3));
    target = domain.register(arena.allocate(PAGE), Access.LOCAL_WRITE);
    holder = domain.newEndpoint();
  }

  /** Runs the model on a device. */
  public static void check(String name, long seed) {
    try (Arena arena = Arena.ofShared();
        Device device = Pindown.load().open(name)) {
      KeyModel model = new KeyModel(device, arena, seed);
      for (int step = 0; step < STEPS; step++) {
        model.step();
        model.tryKeys("step %d on %s with seed %d".formatted(step, name, seed));
      }
      assertThat(model.closed).as("keys that were closed").hasSizeGreaterThan(15);
      while (!model.open.isEmpty()) {
        model.closeHandle(model.open.getFirst());
      }
      model.target.close();
    }
  }

  private void step() {
    int choice = random.nextInt(10);
    if (open.isEmpty() || (choice < 3 && open.size() < MOST_OPEN)) {
      open.add(newRegion());
      return;
    }
    Known known = open.get(random.nextInt(open.size()));
    Region handle = known.handles.getLast();
    switch (choice) {
      case 3 -> known.handles.add(handle.retain());
      case 4 -> holder.receive(handle);
      case 5 -> {
        holder.close();
        holder = domain.newEndpoint();
        pool.trim();
        cache.invalidate(memory.asSlice(random.nextInt(2 * PAGE), 1));
      }
      case 6 -> grant(known);
      default -> closeHandle(known);
    }
  }

  /** Few lengths and offsets, so that the same addresses are used again and again. */
  private Known newRegion() {
    Known known = new Known();
    int length = List.of(1, 64, 100, 1000).get(random.nextInt(4));
    MemorySegment own = memory.asSlice(List.of(1, 64, PAGE - 50).get(random.nextInt(3)), length);
    Access access = Access.REMOTE_READ.and(Access.LOCAL_WRITE);
    int kind = random.nextInt(5);
    if (kind == 0) {
      cache.acquire(memory, access).close();
    }
    Region region =
        switch (kind) {
          case 0, 1 -> cache.acquire(own, access);
          case 2 -> domain.register(own, access);
          case 3 -> pool.allocate(length);
          default -> {
            known.arena = pool.newArena();
            yield pool.regionOf(known.arena.allocate(length + 16).asSlice(8, length));
          }
        };
    known.handles.add(region);
    known.bytes = region.segment();
    if (kind >= 3) {
      assertThat(known.bytes.toArray(JAVA_BYTE)).as("a new pooled buffer").containsOnly(0);
    }
    known.bytes.fill((byte) (1 + random.nextInt(100)));
    if (random.nextInt(4) > 0) {
      grant(known);
    }
    return known;
  }

  private void grant(Known known) {
    RemoteRegion key = known.handles.get(random.nextInt(known.handles.size())).remote();
    assertThat(key).as("the key of every handle").isEqualTo(known.key == null ? key : known.key);
    known.key = key;
  }

  private void closeHandle(Known known) {
    // A view is the first handle, and ends with its arena.
    int first = known.arena != null && known.handles.size() > 1 ? 1 : 0;
    known.handles.remove(random.nextInt(first, known.handles.size())).close();
    if (known.handles.isEmpty()) {
      if (known.arena != null) {
        known.arena.close();
      }
      open.remove(known);
      if (known.key != null) {
        closed.add(known.key);
      }
    }
  }

  private void tryKeys(String when) {
    if (!open.isEmpty()) {
      Known known = open.get(random.nextInt(open.size()));
      RemoteRegion key = known.key;
      if (key != null) {
        assertThat(read(key))
            .as("an open key at " + when)
            .isEqualTo(known.bytes.toArray(JAVA_BYTE));
        long outside = key.address() + (random.nextBoolean() ? -1 : key.length());
        assertThat(read(new RemoteRegion(outside, 1, key.key())))
            .as("too wide at " + when)
            .isNull();
      }
    }
    if (!closed.isEmpty()) {
      RemoteRegion recent = closed.get(Math.max(0, closed.size() - 1 - random.nextInt(4)));
      assertThat(read(recent)).as("a closed key at " + when).isNull();
    }
  }

  /** Returns null if the read is refused. */
  private byte[] read(RemoteRegion source) {
    try (Endpoint near = domain.newEndpoint();
        Endpoint far = domain.newEndpoint()) {
      near.connect(far.address());
      far.connect(near.address());
      near.read(source, target).await(Loopback.WAIT);
      return target.segment().asSlice(0, source.length()).toArray(JAVA_BYTE);
    } catch (PindownException e) {
      assertThat(e.reason()).as(e.getMessage()).isEqualTo(Reason.ACCESS_DENIED);
      return null;
    }
  }
}
