package io.pindown.testkit.internal;

import static io.pindown.Access.REMOTE_READ;
import static io.pindown.Access.REMOTE_WRITE;
import static io.pindown.testkit.internal.Probe.SHORT;
import static io.pindown.testkit.internal.Probe.await;
import static io.pindown.testkit.internal.Probe.bytes;
import static io.pindown.testkit.internal.Probe.range;
import static io.pindown.testkit.internal.Violation.require;
import static io.pindown.testkit.internal.Violation.requireRefusal;
import static io.pindown.testkit.internal.Violation.requireSame;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.Access;
import io.pindown.PindownException.Reason;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.testkit.internal.Probe.Endpoints;
import java.lang.foreign.Arena;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The rules on the keys of regions that share one registration: a pool's, and a cache's. */
final class KeyRules {
  private static final int LENGTH = 64;

  /** Several times the 256 binds after which a window's key comes back. */
  private static final int GRANTS = 600;

  private KeyRules() {}

  /** Three regions side by side, in one registration. */
  private record Row(String kind, Region before, Region middle, Region after) {}

  static void bounds(Trial trial) {
    for (Access access : List.of(REMOTE_READ, REMOTE_WRITE)) {
      trial.onDevice(probe -> {
        probe.needRights(access);
        for (Row row :
            List.of(pooled(probe, access), cached(probe, access), views(probe, access))) {
          String of = "by the key of " + row.kind;
          probe.requireTrue(row.middle, "The bytes of " + row.kind);
          RemoteRegion before = range(row.middle, -1, 1);
          probe.requireDenied(probe.domain, before, access, row.before.segment(), "before, " + of);
          RemoteRegion after = range(row.middle, LENGTH, 1);
          probe.requireDenied(probe.domain, after, access, row.after.segment(), "after, " + of);
          Access other = access.equals(REMOTE_READ) ? REMOTE_WRITE : REMOTE_READ;
          if (probe.grants(other)) {
            RemoteRegion own = row.middle.remote();
            probe.requireDenied(
                probe.domain, own, other, row.middle.segment(), "without the right, " + of);
          }
        }
      });
    }
  }

  static void lastHandle(Trial trial) {
    trial.onDevice(probe -> {
      Access access = probe.widest();
      Row registered =
          new Row(
              "a registered region",
              probe.exposed(LENGTH),
              probe.exposed(LENGTH),
              probe.exposed(LENGTH));
      for (Row row : List.of(registered, pooled(probe, access), cached(probe, access))) {
        closeUnderAReceive(probe, row);
      }
    });
    trial.onDevice(probe -> {
      probe.needRights(REMOTE_READ);
      try (Arena confined = Arena.ofConfined();
          Region region = probe.domain.register(confined.allocate(LENGTH), REMOTE_READ)) {
        requireRefusal("A key to a confined arena", region::remote, Reason.UNSUPPORTED);
      }
    });
  }

  private static void closeUnderAReceive(Probe probe, Row row) {
    MemorySegment memory = row.middle.segment();
    RemoteRegion key = range(row.middle, 0, LENGTH);
    var _ = row.before.remoteKey();
    try (Endpoints link = probe.connect(probe.domain);
        Region message = probe.buffer(SHORT)) {
      Transfer receive;
      try (Region last = row.middle.retain()) {
        row.middle.close();
        require(key.key() == last.remoteKey(), "A second handle of %s has another key.", row.kind);
        probe.requireTrue(last, "The second handle of " + row.kind);
        receive = link.far().receive(last);
      }
      String stale = "by the key of " + row.kind + " that is closed and has a receive posted";
      probe.requireDenied(probe.domain, key, probe.widest(), memory, stale);
      Violation.requireSuccess(
          "Using the neighbour of " + row.kind + " that closed", () -> probe.fetch(row.before));
      await(link.near().send(message));
      await(receive);
      requireSame(
          bytes(message.segment()),
          bytes(memory.asSlice(0, SHORT)),
          "A receive into " + row.kind + " that closed");
    }
  }

  static void laterUsers(Trial trial) {
    trial.onDevice(probe -> {
      probe.needRights(REMOTE_READ);
      RegionPool pool = pool(probe, probe.widest());
      Map<RemoteRegion, Integer> earlier = new HashMap<>();
      RemoteRegion latest = new RemoteRegion(0, 1, 0);
      for (int grant = 0; grant < GRANTS; grant++) {
        try (Region buffer = pool.allocate(LENGTH)) {
          probe.fill(buffer.segment());
          latest = buffer.remote();
          Integer same = earlier.put(latest, grant);
          if (same != null && probe.capabilities.reusesKeys() && !probe.capabilities.iovas()) {
            trial.shortfall("the adapter takes no IOVA, and gave a closed key to the same buffer");
            return;
          }
          require(
              same == null,
              "Use %d of a pooled buffer has the key of use %s.",
              grant,
              String.valueOf(same));
        }
      }
      try (Region next = pool.allocate(LENGTH)) {
        requireSame(new byte[LENGTH], probe.fetch(next), "A new buffer, as a peer reads it");
        probe.requireDenied(
            probe.domain,
            latest,
            probe.widest(),
            next.segment(),
            "by the key of the buffer's last use");
      }
    });
  }

  static void limits(Trial trial) {
    ResourceRules.withFewKeys(
        trial,
        probe -> {
          probe.needRights(REMOTE_READ);
          RegionPool pool = pool(probe, REMOTE_READ);
          int room = ResourceRules.room(() -> withKey(pool.allocate(LENGTH)));
          require(room > 0, "An idle device has no key for one buffer.");
          RegionCache cache = probe.domain.newCache();
          probe.onClose(cache::close);
          for (int entry = 0; entry < room / 2; entry++) {
            cache.acquire(probe.allocate(1), Access.LOCAL_READ).close();
          }
          int again = ResourceRules.room(() -> withKey(pool.allocate(LENGTH)));
          require(again >= room, "Of %d keys, only %d came back.", room, again);
        });
  }

  private static Region withKey(Region buffer) {
    try {
      var _ = buffer.remoteKey();
      return buffer;
    } catch (RuntimeException e) {
      buffer.close();
      throw e;
    }
  }

  private static RegionPool pool(Probe probe, Access access) {
    RegionPool pool = probe.domain.newPool(access, PoolOptions.defaults().withMaxBytes(64 << 10));
    probe.onClose(pool::close);
    return pool;
  }

  private static Row pooled(Probe probe, Access access) {
    RegionPool pool = pool(probe, access);
    return row(
        probe,
        "a pooled buffer",
        pool.allocate(LENGTH),
        pool.allocate(LENGTH),
        pool.allocate(LENGTH));
  }

  private static Row views(Probe probe, Access access) {
    RegionPool pool = pool(probe, access);
    Arena arena = pool.newArena();
    probe.onClose(arena::close);
    MemorySegment whole = arena.allocate(3 * LENGTH);
    List<Region> views =
        whole.elements(MemoryLayout.sequenceLayout(LENGTH, JAVA_BYTE)).map(pool::regionOf).toList();
    return row(probe, "a segment of a pool's arena", views.get(0), views.get(1), views.get(2));
  }

  private static Row cached(Probe probe, Access access) {
    RegionCache cache = probe.domain.newCache();
    probe.onClose(cache::close);
    MemorySegment whole = probe.allocate(3 * LENGTH);
    cache.acquire(whole, access).close();
    return row(
        probe,
        "a cached region",
        cache.acquire(whole, 0, LENGTH, access),
        cache.acquire(whole, LENGTH, LENGTH, access),
        cache.acquire(whole, 2 * LENGTH, LENGTH, access));
  }

  private static Row row(Probe probe, String kind, Region before, Region middle, Region after) {
    List.of(before, middle, after).forEach(region -> probe.onClose(region::close));
    return new Row(kind, before, middle, after);
  }
}
