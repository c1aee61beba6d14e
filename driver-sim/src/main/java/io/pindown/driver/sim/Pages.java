package io.pindown.driver.sim;

import io.pindown.PageMap;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/** The pages of one registration. Failures are {@code ErrnoException}s. */
interface Pages {
  /** Moves a burst, at an offset from the start of the first page. */
  void copy(long offset, MemorySegment burst, Direction direction);

  /** Returns where the pages lie on the bus, if that is known. */
  default Optional<PageMap> layout(RegionRequest request) {
    return Optional.empty();
  }

  /** Unpins. It is called again only after it has failed. */
  default void release() {}
}
