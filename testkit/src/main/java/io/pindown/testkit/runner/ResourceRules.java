package io.pindown.testkit.runner;

import static io.pindown.testkit.runner.Violation.require;
import static io.pindown.testkit.runner.Violation.requireRefusal;

import io.pindown.Access;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import io.pindown.RegisterOptions;
import io.pindown.driver.sim.ScriptedMemory;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.Memlock;
import io.pindown.ffi.internal.os.RawMemory;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Phaser;
import java.util.function.Supplier;

/** The rules on what a device holds: its limits, its failures and its callers' threads. */
final class ResourceRules extends Trial {
  private static final int MOST_REGIONS = 128;
  private static final Set<Reason> LIMITS =
      Set.of(Reason.KEY_LIMIT, Reason.TABLE_LIMIT, Reason.MEMLOCK_LIMIT);
  private static final int FAILURES = 8;
  private static final int THREADS = 4;
  private static final int ROUNDS = 12;

  @Checks(rule = 11, title = "Limits are refused, and room comes back")
  void limits() {
    if (capabilities.maxRegionLength() < Long.MAX_VALUE) {
      MemorySegment tooLong = RawMemory.view(HOST_PAGE, capabilities.maxRegionLength() + 1);
      String what = "Registering one byte more than the longest region";
      requireRefusal(what, () -> register(tooLong, Access.LOCAL_READ), Reason.TOO_LARGE);
    }
    preferFewKeys();
    MemorySegment page = allocate(HOST_PAGE);
    int room = room(page);
    require(room > 0, "An idle device has no room for one page.");
    int again = room(page);
    require(again >= room, "Of room for %d regions, only %d came back.", room, again);
    if (hasEndpoints()) {
      requireTrue(expose(page), "A region after the limit");
    }
  }

  @Checks(rule = 43, title = "Running out of keys is a named limit")
  void keyLimits() {
    preferFewKeys();
    needRights(Access.REMOTE_READ);
    var small = PoolOptions.defaults().withMaxBytes(64 << 10);
    RegionPool pool = own(domain.newPool(Access.REMOTE_READ, small));
    RegionCache cache = own(domain.newCache());
    Supplier<Region> keyed =
        () -> {
          try (Region buffer = pool.allocate(64)) {
            var _ = buffer.remoteKey();
            return buffer.retain();
          }
        };
    int room = room(keyed);
    require(room > 0, "An idle device has no key for one buffer.");
    for (int entry = 0; entry < room / 2; entry++) {
      cache.acquire(allocate(1), Access.LOCAL_READ).close();
    }
    int again = room(keyed);
    require(again >= room, "Of %d keys, only %d came back.", room, again);
  }

  @Checks(rule = 12, title = "A failure changes nothing")
  void failures() {
    needLinux();
    part(() -> {
      preferFewKeys();
      MemorySegment page = allocate(HOST_PAGE);
      int room = room(page);
      long pinned = Memlock.current().pinned();
      failHalfWay();
      long more = Memlock.current().pinned() - pinned;
      require(more <= 0, "Failed registrations left %d bytes pinned.", more);
      int lost = room - room(page);
      require(lost <= 0, "Failed registrations used up %d keys.", lost);
    });
    part(() -> {
      ScriptedMemory memory = needScripted(ScriptedMemory.oldKernel());
      failHalfWay();
      require(memory.pinnedPages() == 0, "Failed registrations left pages pinned.");
      require(memory.dontForkPages() == 0, "Failed registrations left pages kept from a fork.");
    });
  }

  /** Moves the part to a device whose keys can be used up, if there is one. */
  private void preferFewKeys() {
    if (capabilities.maxRegions() >= MOST_REGIONS && !reopenWith("maxRegions=64")) {
      String why = "the keys are too many to use up, so " + MOST_REGIONS + " were tried";
      note(Note.Kind.NOT_EXERCISED, why);
    }
  }

  private int room(MemorySegment page) {
    int room = room(() -> register(page, Access.LOCAL_WRITE));
    long declared = capabilities.maxRegions();
    require(room <= declared, "The device holds %d regions and declares %d.", room, declared);
    return room;
  }

  /** Takes regions until a limit refuses one, closes them, and returns their number. */
  private static int room(Supplier<Region> next) {
    List<Region> regions = new ArrayList<>();
    try {
      while (regions.size() < MOST_REGIONS) {
        regions.add(next.get());
      }
    } catch (PindownException e) {
      if (regions.isEmpty() && e.reason() == Reason.MEMLOCK_LIMIT) {
        throw e; // it may be the machine that has no room, which Conformance decides
      }
      if (!LIMITS.contains(e.reason())) {
        throw new Violation("A full device must name its limit, but: " + Violation.describe(e), e);
      }
    }
    regions.forEach(Region::close);
    return regions.size();
  }

  /** Fails registrations after their first pages, which a driver may have pinned by then. */
  private void failHalfWay() {
    MemorySegment memory = map(4 * HOST_PAGE);
    Libc.mprotect(memory.address() + 2 * HOST_PAGE, HOST_PAGE, Libc.PROT_NONE);
    for (int i = 0; i < FAILURES; i++) {
      Access access = i % 2 == 0 ? widest() : readable();
      String what = "Registering a range with an inaccessible page for " + access;
      requireRefusal(what, () -> register(memory, access), Reason.UNMAPPED, Reason.READ_ONLY);
    }
  }

  @Checks(rule = 13, title = "Any thread may call at any time")
  void concurrency() {
    boolean transfers = hasEndpoints();
    Set<Long> liveKeys = ConcurrentHashMap.newKeySet();
    Phaser together = new Phaser(THREADS);
    List<Future<?>> workers = new ArrayList<>();
    try (var platform = Executors.newCachedThreadPool(Thread.ofPlatform().daemon().factory());
        var virtual = Executors.newVirtualThreadPerTaskExecutor()) {
      for (int i = 0; i < THREADS; i++) {
        Probe own = new Probe();
        own.random.setSeed(random.nextLong());
        Runnable work =
            () -> own.run(() -> domain, () -> churn(own, transfers, liveKeys, together));
        workers.add((i % 2 == 0 ? platform : virtual).submit(work));
      }
    }
    workers.forEach(worker -> await(worker, "With %d threads, one".formatted(THREADS)));
  }

  private static void churn(Probe probe, boolean transfers, Set<Long> liveKeys, Phaser together) {
    try {
      MemorySegment memory = probe.allocate(2 * HOST_PAGE);
      for (int round = 0; round < ROUNDS; round++) {
        together.arriveAndAwaitAdvance();
        try (Region region = probe.expose(memory.asSlice(round))) {
          require(liveKeys.add(region.remoteKey()), "Two live regions have one key.");
          if (transfers) {
            probe.requireTrue(region, "A thread's own region");
          }
          liveKeys.remove(region.remoteKey());
        }
      }
    } finally {
      together.arriveAndDeregister();
    }
  }

  @Checks(rule = 14, title = "Options work or are refused")
  void options() {
    part(() -> {
      Region relaxed = exposedWith(RegisterOptions.defaults().withRelaxedOrdering(true));
      requireTrue(relaxed, "A region with relaxed ordering");
    });
    part(() -> {
      RegisterOptions onDemand = RegisterOptions.defaults().withOnDemandPaging(true);
      need(capabilities.onDemandPaging(), "no on-demand paging", () -> exposedWith(onDemand));
      requireTrue(exposedWith(onDemand), "A paged region");
    });
  }

  private Region exposedWith(RegisterOptions options) {
    return own(domain.register(allocate(3 * HOST_PAGE), widest(), options));
  }
}
