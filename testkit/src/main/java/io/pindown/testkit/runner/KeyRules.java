package io.pindown.testkit.runner;

import static io.pindown.testkit.runner.Violation.require;
import static io.pindown.testkit.runner.Violation.requireEqual;
import static io.pindown.testkit.runner.Violation.requireRefusal;
import static io.pindown.testkit.runner.Violation.requireSame;
import static io.pindown.testkit.runner.Violation.requireSuccess;

import io.pindown.Access;
import io.pindown.PindownException.Reason;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongFunction;

/** The rules on the keys of regions that share one registration: a pool's, and a cache's. */
final class KeyRules extends Trial {
  private static final int LENGTH = 64;

  /** Several times the 256 binds after which a window's key comes back. */
  private static final int GRANTS = 600;

  /** Three regions side by side, in one registration. */
  private record Row(String kind, Region before, Region middle, Region after) {}

  @Checks(rule = 40, title = "A key opens only its own region")
  void bounds() {
    part(() -> bounds(Access.REMOTE_READ, Access.REMOTE_WRITE));
    part(() -> bounds(Access.REMOTE_WRITE, Access.REMOTE_READ));
  }

  private void bounds(Access access, Access other) {
    needRights(access);
    for (Row row : List.of(pooled(access), cached(access), views(access))) {
      Region own = row.middle;
      String key = "by the key of " + row.kind;
      requireTrue(own, "The bytes of " + row.kind);
      requireDenied(domain, access, range(own, -1, 1), row.before.segment(), "before, " + key);
      requireDenied(domain, access, range(own, LENGTH, 1), row.after.segment(), "after, " + key);
      if (grants(other)) {
        requireDenied(domain, other, own.remote(), own.segment(), "without the right, " + key);
      }
    }
  }

  @Checks(rule = 41, title = "A key dies with its last handle")
  void lastHandle() {
    part(() -> {
      closeUnderAReceive(row("a registered region", _ -> exposed(LENGTH)));
      closeUnderAReceive(pooled(widest()));
      closeUnderAReceive(cached(widest()));
    });
    part(() -> {
      needRights(Access.REMOTE_READ);
      try (Arena confined = Arena.ofConfined()) {
        Region region = register(confined.allocate(LENGTH), Access.REMOTE_READ);
        requireRefusal("A key to a confined arena", region::remote, Reason.UNSUPPORTED);
      }
    });
  }

  private void closeUnderAReceive(Row row) {
    MemorySegment memory = row.middle.segment();
    RemoteRegion key = whole(row.middle);
    var _ = row.before.remoteKey();
    Link link = connect();
    Region last = own(row.middle.retain());
    row.middle.close();
    requireEqual(key.key(), last.remoteKey(), "The key of a second handle of " + row.kind);
    requireTrue(last, "The second handle of " + row.kind);
    Transfer receive = link.far().receive(last);
    last.close();
    String closed = row.kind + " that is closed";
    requireDenied(key, memory, "by the key of " + closed + " and has a receive posted");
    requireSuccess("Using the neighbour of " + closed, () -> fetch(row.before));
    Region message = buffer(SHORT);
    await(link.near().send(message));
    await(receive);
    requireSame(message.segment(), memory.asSlice(0, SHORT), "A receive into " + closed);
  }

  @Checks(rule = 42, title = "A closed key stays dead")
  void laterUsers() {
    needRights(Access.REMOTE_READ);
    RegionPool pool = pool(widest());
    List<RemoteRegion> keys = new ArrayList<>();
    for (int use = 0; use < GRANTS; use++) {
      try (Region buffer = pool.allocate(LENGTH)) {
        fill(buffer.segment());
        keys.add(buffer.remote());
      }
      int first = keys.indexOf(keys.getLast());
      if (first < use && mayReuseKeys("to the same buffer")) {
        return;
      }
      require(first == use, "Use %d of a pooled buffer has the key of use %d.", use, first);
    }
    Region next = own(pool.allocate(LENGTH));
    requireSame(arena.allocate(LENGTH), fetch(next), "A new buffer, as a peer reads it");
    requireDenied(keys.getLast(), next.segment(), "by the key of the buffer's last use");
  }

  private RegionPool pool(Access access) {
    return own(domain.newPool(access, PoolOptions.defaults().withMaxBytes(64 << 10)));
  }

  private Row pooled(Access access) {
    RegionPool pool = pool(access);
    return row("a pooled buffer", _ -> pool.allocate(LENGTH));
  }

  private Row views(Access access) {
    RegionPool pool = pool(access);
    MemorySegment all = own(pool.newArena()).allocate(3 * LENGTH);
    return row("a segment of a pool's arena", at -> pool.regionOf(all.asSlice(at, LENGTH)));
  }

  private Row cached(Access access) {
    RegionCache cache = own(domain.newCache());
    MemorySegment all = allocate(3 * LENGTH);
    cache.acquire(all, access).close();
    return row("a cached region", at -> cache.acquire(all, at, LENGTH, access));
  }

  private Row row(String kind, LongFunction<Region> at) {
    return new Row(kind, own(at.apply(0)), own(at.apply(LENGTH)), own(at.apply(2 * LENGTH)));
  }
}
