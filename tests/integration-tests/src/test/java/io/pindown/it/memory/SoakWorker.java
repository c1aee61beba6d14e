package io.pindown.it.memory;

import static io.pindown.Access.LOCAL_READ;
import static io.pindown.Access.REMOTE_READ;
import static io.pindown.it.memory.Loopback.WAIT;

import io.pindown.Access;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import io.pindown.Transfer;
import io.pindown.ffi.internal.os.RawMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicReferenceArray;

/** One thread of the {@link Soak}. Every transfer that succeeds is compared byte for byte. */
@SuppressWarnings("MustBeClosedChecker") // Another thread closes the arenas.
final class SoakWorker {
  private static final int BLOCK = 64 << 10;
  private static final int MAX_LENGTH = 12 << 10;
  private static final MemorySegment NOISE = MemorySegment.ofArray(Pages.pattern(2 * BLOCK, 1));
  private static final Set<Reason> AFTER_A_CLOSE =
      Set.of(Reason.ARENA_CLOSED, Reason.ACCESS_DENIED);

  private final Domain domain;
  private final RegionCache cache;
  private final RegionPool pool;
  private final AtomicReferenceArray<Block> blocks;
  private final SplittableRandom random;
  private final Map<String, Long> counts = new HashMap<>();

  /** Regions stay open for a while, so that closing arenas find some. */
  private final Deque<Region> open = new ArrayDeque<>();

  private Endpoint near;
  private Endpoint far;

  /** An arena with a mapping and a piece of the C heap, each holding {@code contents}. */
  record Block(Arena arena, List<MemorySegment> allocations, MemorySegment contents) {
    static Block create(int shift) {
      Arena arena = Arena.ofShared();
      MemorySegment contents = NOISE.asSlice(shift, BLOCK);
      List<MemorySegment> allocations = List.of(Pages.map(arena, BLOCK), arena.allocate(BLOCK));
      for (MemorySegment allocation : allocations) {
        allocation.copyFrom(contents);
        // Stands for the memory's next owner: a key that is revoked too late reads this.
        MemorySegment raw = RawMemory.view(allocation.address(), BLOCK);
        RawMemory.onClose(arena.scope(), () -> raw.fill((byte) 0xDD));
      }
      return new Block(arena, allocations, contents);
    }
  }

  SoakWorker(
      Domain domain,
      RegionCache cache,
      RegionPool pool,
      AtomicReferenceArray<Block> blocks,
      long seed) {
    this.domain = domain;
    this.cache = cache;
    this.pool = pool;
    this.blocks = blocks;
    this.random = new SplittableRandom(seed);
  }

  Map<String, Long> run(int operations) {
    connect();
    for (int i = 0; i < operations; i++) {
      step();
      count("operations");
    }
    open.forEach(Region::close);
    near.close();
    far.close();
    return counts;
  }

  private void step() {
    int slot = random.nextInt(blocks.length());
    Block block = blocks.get(slot);
    int length = random.nextInt(1, MAX_LENGTH);
    int offset = random.nextInt(BLOCK - length);
    MemorySegment slice = block.allocations.get(random.nextInt(2)).asSlice(offset, length);
    MemorySegment expected = block.contents.asSlice(offset, length);
    Access access = random.nextBoolean() ? REMOTE_READ : LOCAL_READ;
    int die = random.nextInt(1000);
    try {
      if (die < 350) {
        use(domain.register(slice, access), expected);
      } else if (die < 800) {
        use(cache.acquire(slice, access), expected);
      } else if (die < 975) {
        use(pool.allocate(length), expected, true);
      } else if (die < 985) {
        cache.invalidate(slice);
      } else if (die < 988) {
        cache.flush();
      } else if (die < 990) {
        pool.trim();
      } else {
        blocks.getAndSet(slot, Block.create(random.nextInt(BLOCK))).arena.close();
        count("arenas closed");
      }
    } catch (PindownException e) {
      if (block.arena.scope().isAlive() || !AFTER_A_CLOSE.contains(e.reason())) {
        throw e;
      }
      count("overtaken by a close");
    }
    // A close that meets a transfer breaks the connection, even if that transfer still succeeds.
    if (!block.arena.scope().isAlive()) {
      near.close();
      far.close();
      connect();
    }
  }

  private void use(Region region, MemorySegment expected) {
    use(region, expected, false);
  }

  private void use(Region source, MemorySegment expected, boolean fillFirst) {
    open.add(source);
    if (open.size() > 3) {
      open.remove().close();
    }
    if (fillFirst) {
      source.segment().copyFrom(expected);
    }
    try (Region target = pool.allocate(expected.byteSize())) {
      target.segment().fill((byte) 0);
      move(source, target).await(WAIT);
      long wrong = target.segment().mismatch(expected);
      if (wrong != -1) {
        throw new AssertionError("Byte " + wrong + " of " + source + " arrived wrong");
      }
      count("verified transfers");
    }
  }

  private Transfer move(Region source, Region target) {
    if (source.access().includes(REMOTE_READ)) {
      return near.read(source.remote(), target);
    }
    if (random.nextBoolean()) {
      return near.write(source, target.remote());
    }
    Transfer receive = far.receive(target);
    near.send(source).await(WAIT);
    return receive;
  }

  private void connect() {
    near = domain.newEndpoint();
    far = domain.newEndpoint();
    near.connect(far.address());
    far.connect(near.address());
  }

  private void count(String what) {
    counts.merge(what, 1L, Long::sum);
  }
}
