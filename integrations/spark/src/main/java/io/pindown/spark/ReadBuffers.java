package io.pindown.spark;

import io.pindown.Access;
import io.pindown.Domain;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegionPool;
import java.util.List;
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

  /** The domain closes the pools. */
  ReadBuffers(Domain domain, Settings settings) {
    PoolOptions options =
        PoolOptions.defaults()
            .withMaxWait(settings.timeout())
            .withIdleTimeout(settings.idleTimeout());
    PinBudget budget = settings.budget();
    this.receive = domain.newPool(Access.LOCAL_WRITE, options.withMaxBytes(budget.receive()));
    this.transit = domain.newPool(Access.LOCAL_WRITE, options.withMaxBytes(budget.transit()));
  }

  Optional<Region> tryReceive(long length) {
    return receive.tryAllocate(length);
  }

  Optional<Region> tryTransit(long length) {
    return transit.tryAllocate(length);
  }

  /** Waits for a transit buffer. The caller must hold none. */
  Region awaitTransit(long length) {
    return transit.allocate(length);
  }

  List<RegionPool> pools() {
    return List.of(receive, transit);
  }
}
