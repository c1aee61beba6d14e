package io.pindown.it.memory;

import static io.pindown.Access.LOCAL_READ;
import static io.pindown.Access.REMOTE_READ;
import static io.pindown.it.memory.Loopback.WAIT;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Connection;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import io.pindown.Transfer;
import io.pindown.WorkCompletion;
import io.pindown.WorkCompletion.Kind;
import io.pindown.WorkQueue;
import io.pindown.WorkQueueOptions;
import io.pindown.ffi.internal.os.RawMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Consumer;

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

  /** A second way to move the bytes: two connections of one work queue with shared receives. */
  private WorkQueue queue;

  private Connection polledNear;
  private Connection polledFar;

  /** The word that this worker alone counts up by atomic operations, and what it should hold. */
  private Region word;

  private long counted;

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
    Arena own = Arena.ofShared();
    word = domain.register(own.allocate(Long.BYTES, Long.BYTES), Access.REMOTE_ATOMIC);
    connect();
    for (int i = 0; i < operations; i++) {
      step();
      count("operations");
    }
    open.forEach(Region::close);
    disconnect();
    word.close();
    own.close();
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
      } else if (die < 850) {
        countAtomically();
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
      disconnect();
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
      switch (random.nextInt(4)) {
        case 0 -> movePolled(source, target);
        case 1 -> moveInParts(source, target);
        default -> move(source, target).await(WAIT);
      }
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

  /** Gathers the source from two parts and scatters it into two others, with immediate data. */
  private void moveInParts(Region source, Region target) {
    int immediate = random.nextInt();
    if (source.access().includes(REMOTE_READ)) {
      near.readScattered(source.remote(), inParts(target)).await(WAIT);
      return;
    }
    boolean write = random.nextBoolean();
    List<Region> sources = inParts(source);
    Transfer receive = far.receiveScattered(write ? List.of() : inParts(target));
    (write
            ? near.writeGathered(sources, target.remote(), immediate)
            : near.sendGathered(sources, immediate))
        .await(WAIT);
    assertThat(receive.await(WAIT)).isEqualTo(write ? 0 : source.length());
    assertThat(receive.immediate()).hasValue(immediate);
    count("with immediate data");
  }

  private List<Region> inParts(Region region) {
    long cut = random.nextLong(region.length());
    return cut == 0
        ? List.of(region)
        : List.of(region.slice(0, cut), region.slice(cut, region.length() - cut));
  }

  private void movePolled(Region source, Region target) {
    long length = source.length();
    int due = 1;
    if (source.access().includes(REMOTE_READ)) {
      assertThat(polledNear.read(source.remote(), 0, target, 0, length, 1)).isTrue();
    } else if (random.nextBoolean()) {
      assertThat(polledNear.write(source, 0, target.remote(), 0, length, 1)).isTrue();
    } else {
      assertThat(polledNear.send(source, 0, length, 1)).isTrue();
      assertThat(queue.receive(target, 0, length, 2)).isTrue();
      due++;
    }
    List<Kind> ended = new ArrayList<>();
    Consumer<WorkCompletion> handler =
        done -> {
          // A revoked key breaks both connections, and the far one's end may come before the read.
          if (done.kind() != Kind.DISCONNECTED) {
            if (!done.succeeded()) {
              throw done.failure().orElseThrow();
            }
            ended.add(done.kind());
          }
        };
    while (ended.size() < due) {
      assertThat(queue.poll(handler, 1, WAIT)).as("after %s", ended).isOne();
    }
    count("through a work queue");
  }

  private void countAtomically() {
    try (Region previous = pool.allocate(Long.BYTES)) {
      (random.nextBoolean()
              ? near.fetchAndAdd(word.remote(), 1, previous)
              : near.compareAndSwap(word.remote(), counted, counted + 1, previous))
          .await(WAIT);
      assertThat(previous.segment().get(ValueLayout.JAVA_LONG, 0)).isEqualTo(counted++);
      count("atomic operations");
    }
  }

  private void disconnect() {
    near.close();
    far.close();
    queue.close();
  }

  private void connect() {
    queue = domain.newWorkQueue(WorkQueueOptions.defaults().withSharedReceiveDepth(4));
    polledNear = queue.newConnection();
    polledFar = queue.newConnection();
    polledNear.connect(polledFar.address());
    polledFar.connect(polledNear.address());
    near = domain.newEndpoint();
    far = domain.newEndpoint();
    near.connect(far.address());
    far.connect(near.address());
  }

  private void count(String what) {
    counts.merge(what, 1L, Long::sum);
  }
}
