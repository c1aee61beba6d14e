package io.pindown.core.internal.pool;

import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The open arenas of one pool. */
final class PoolArenas {
  private final Set<PoolArena> open = ConcurrentHashMap.newKeySet();

  /** The caller then checks that the pool is open, since its close may have missed this arena. */
  void add(PoolArena arena) {
    open.add(arena);
  }

  void remove(PoolArena arena) {
    open.remove(arena);
  }

  /** Returns false if one of them stays open, because a channel or a native call is using it. */
  boolean closeAll() {
    boolean all = true;
    for (PoolArena arena : List.copyOf(open)) {
      try {
        arena.close();
      } catch (IllegalStateException _) {
        all = false;
      }
    }
    return all;
  }
}
