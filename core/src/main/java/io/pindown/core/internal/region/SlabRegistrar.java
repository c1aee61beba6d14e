package io.pindown.core.internal.region;

import io.pindown.Access;
import io.pindown.Capabilities;
import java.lang.foreign.MemorySegment;

/** What a pool needs of its domain. Any thread may call it. */
public interface SlabRegistrar {
  /** Returns the device's limits. */
  Capabilities capabilities();

  /**
   * Registers a segment, which stays reachable until the caller revokes the result. At a limit it
   * first asks every {@link Reclaimable}, the caller included, and tries again.
   */
  Registration register(MemorySegment segment, Access access);

  /** Registers as {@link #register} does, but takes nothing from others at a limit. */
  Registration registerIfRoom(MemorySegment segment, Access access);

  /** Returns the most bytes that the domain may pin. */
  long budget();

  /** Reports handles that were still open at a close; {@code what} names them in the plural. */
  void reportOpen(long count, String what);

  /** Stops asking an owner for memory, because it has closed. */
  void forget(Reclaimable owner);
}
