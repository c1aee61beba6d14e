package io.pindown.it.memory;

import static io.pindown.it.memory.Pages.P;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.ffi.internal.os.RawMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Random use of a few address ranges whose pages and owners keep changing, under real pins: through
 * every key the device must read what the CPU sees.
 */
class CacheModelTest extends RealKernel {
  private static final long SIZE = 6 * P;
  private static final List<Access> RIGHTS =
      List.of(Access.LOCAL_READ, Access.REMOTE_READ, Loopback.READ_WRITE);

  private Random random;
  private RegionCache cache;

  CacheModelTest() {
    super(SIMULATOR);
  }

  /** An address range, in one of the kinds of lifetime at a time. */
  private final class Tenancy {
    final long address = Pages.map(arena, SIZE).address();
    final List<Region> held = new ArrayList<>();
    MemorySegment memory;
    Runnable moveOut = () -> {};

    /** Ends the memory's life as its kind demands, and puts new pages under a new owner. */
    @SuppressWarnings("MustBeClosedChecker") // the next renewal closes the arena
    void renew() {
      moveOut.run();
      assertThat(held).noneMatch(Region::isAlive);
      closeHeld();
      memory = RawMemory.view(address, SIZE);
      Pages.remap(memory, 0);
      switch (random.nextInt(4)) {
        case 0 -> moveOut = this::closeHeld;
        case 1 -> {
          RegionCache.Managed token = cache.manage(memory);
          moveOut =
              () -> {
                token.close();
                closeHeld();
              };
        }
        default -> {
          Arena owner = Arena.ofShared();
          memory = RawMemory.view(address, SIZE, owner);
          moveOut = owner::close;
        }
      }
    }

    void closeHeld() {
      held.forEach(Region::close);
      held.clear();
    }

    MemorySegment anySlice() {
      long offset = random.nextInt(4) == 0 ? 0 : random.nextLong(SIZE);
      return memory.asSlice(offset, 1 + random.nextLong(SIZE - offset));
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void noKeyEverReadsStaleBytes(long seed) {
    random = new Random(seed);
    cache = loop.domain.newCache(CacheOptions.defaults().withMaxEntries(12));
    List<Tenancy> tenancies = List.of(new Tenancy(), new Tenancy(), new Tenancy());
    tenancies.forEach(Tenancy::renew);
    for (int step = 0; step < 3_000; step++) {
      Tenancy tenancy = tenancies.get(random.nextInt(tenancies.size()));
      switch (random.nextInt(30)) {
        case 0 -> tenancy.renew();
        case 1 -> cache.invalidate(tenancy.anySlice());
        default ->
            tenancy.held.add(
                cache.acquire(tenancy.anySlice(), RIGHTS.get(random.nextInt(RIGHTS.size()))));
      }
      if (!tenancy.held.isEmpty()) {
        Region region = tenancy.held.get(random.nextInt(tenancy.held.size()));
        byte[] written = Pages.fill(region.segment(), random.nextLong());
        assertThat(readByKey(region)).as("seed %d, step %d", seed, step).isEqualTo(written);
      }
      while (tenancy.held.size() > random.nextInt(4)) {
        tenancy.held.remove(random.nextInt(tenancy.held.size())).close();
      }
    }
    assertThat(cache.stats().hits()).isGreaterThan(300);
    assertThat(cache.stats().evictions()).isGreaterThan(30);
    tenancies.forEach(Tenancy::closeHeld);
    tenancies.forEach(tenancy -> tenancy.moveOut.run());
    assertThat(loop.domain.stats().registrations()).isZero();
  }

  private byte[] readByKey(Region region) {
    if (region.access().isRemote()) {
      return loop.read(region);
    }
    try (Arena scratch = Arena.ofShared();
        Region target = loop.register(scratch.allocate(region.length()), Access.LOCAL_WRITE)) {
      loop.send(region, target);
      return target.segment().toArray(JAVA_BYTE);
    }
  }
}
