package io.pindown.spark;

import io.pindown.Access;
import io.pindown.Domain;
import io.pindown.PindownException;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegionPool;
import java.util.Optional;

/**
 * The registered memory that an executor reads into.
 *
 * <p>A <em>receive</em> buffer is handed to the task with its block. Nobody waits for one: a task
 * with two readers may hold them all for one while it waits for the other. A <em>transit</em>
 * buffer is emptied as soon as its read is done, whatever tasks do, so waiting for one is safe.
 */
final class ReadBuffers {
  private final RegionPool receive;
  private final RegionPool transit;
  private final Runnable makeRoom;

  /**
   * The domain closes the pools.
   *
   * @param makeRoom unpins other memory, when a limit of the system refuses a buffer
   */
  ReadBuffers(Domain domain, Settings settings, Runnable makeRoom) {
    PoolOptions options =
        PoolOptions.defaults()
            .withMaxWait(settings.timeout())
            .withIdleTimeout(settings.idleTimeout());
    PinBudget budget = settings.budget();
    this.receive = domain.newPool(Access.LOCAL_WRITE, options.withMaxBytes(budget.receive()));
    this.transit = domain.newPool(Access.LOCAL_WRITE, options.withMaxBytes(budget.transit()));
    this.makeRoom = makeRoom;
  }

  Optional<Region> tryReceive(long length) {
    return receive.tryAllocate(length);
  }

  Optional<Region> tryTransit(long length) {
    return transit.tryAllocate(length);
  }

  /** Waits for a transit buffer. The caller must hold none. */
  Region awaitTransit(long length) {
    return allocateOrShrink(transit, length, makeRoom);
  }

  /** Waits for a buffer of a pool, and tries again after making room if the system refused it. */
  static Region allocateOrShrink(RegionPool pool, long length, Runnable makeRoom) {
    try {
      return pool.allocate(length);
    } catch (PindownException e) {
      switch (e.reason()) {
        case MEMLOCK_LIMIT, KEY_LIMIT, TABLE_LIMIT, MAP_COUNT_LIMIT, OUT_OF_MEMORY ->
            makeRoom.run();
        default -> throw e;
      }
      return pool.tryAllocate(length).orElseThrow(() -> e);
    }
  }

  /** Gives back the memory that no buffer uses. */
  void trim() {
    receive.trim();
    transit.trim();
  }

  long usedBytes() {
    return receive.stats().usedBytes() + transit.stats().usedBytes();
  }
}
