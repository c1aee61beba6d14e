package io.pindown.testkit.internal;

import static io.pindown.testkit.internal.Probe.HOST_PAGE;
import static io.pindown.testkit.internal.Violation.require;
import static io.pindown.testkit.internal.Violation.requireRefusal;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegisterOptions;
import io.pindown.driver.sim.ScriptedMemory;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.Memlock;
import io.pindown.ffi.internal.os.RawMemory;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Phaser;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The rules on what a device holds: its limits, its failures and its callers' threads. */
final class ResourceRules {
  private static final int MOST_REGIONS = 128;
  private static final String FEW_KEYS = "maxRegions=64";
  private static final int FAILURES = 8;
  private static final int THREADS = 4;
  private static final int ROUNDS = 12;

  private ResourceRules() {}

  static void limits(Trial trial) {
    long longest = trial.capabilities().maxRegionLength();
    if (longest < Long.MAX_VALUE) {
      trial.onDevice(probe ->
          requireRefusal(
              "Registering one byte more than the longest region",
              () -> probe.register(RawMemory.view(HOST_PAGE, longest + 1), Access.LOCAL_READ),
              Reason.TOO_LARGE));
    }
    withFewKeys(
        trial,
        probe -> {
          MemorySegment page = probe.allocate(HOST_PAGE);
          int room = room(probe, page);
          require(room > 0, "An idle device has no room for one page.");
          int again = room(probe, page);
          require(again >= room, "Of room for %d regions, only %d came back.", room, again);
          if (trial.hasEndpoints()) {
            probe.requireTrue(probe.register(page, probe.widest()), "A region after the limit");
          }
        });
  }

  static void failures(Trial trial) {
    if (!trial.hasNativeCalls()) {
      return;
    }
    withFewKeys(
        trial,
        probe -> {
          MemorySegment page = probe.allocate(HOST_PAGE);
          int room = room(probe, page);
          long pinned = Memlock.current().pinned();
          fail(probe);
          long more = Memlock.current().pinned() - pinned;
          require(more <= 0, "Failed registrations left %d bytes pinned.", more);
          int after = room(probe, page);
          require(after >= room, "Failed registrations used up %d keys.", room - after);
        });
    trial.onScripted(
        ScriptedMemory.oldKernel(),
        (probe, memory) -> {
          fail(probe);
          require(
              memory.pinnedPages() == 0 && memory.dontForkPages() == 0,
              "Failed registrations left %d pages pinned and %d kept from a fork.",
              memory.pinnedPages(),
              memory.dontForkPages());
        });
  }

  static void concurrency(Trial trial) {
    long seed = trial.random().nextLong();
    boolean transfers = trial.hasEndpoints();
    trial.onDevice(probe -> {
      Set<Long> liveKeys = ConcurrentHashMap.newKeySet();
      Phaser together = new Phaser(THREADS);
      List<CompletableFuture<Void>> workers = new ArrayList<>();
      try (ExecutorService platform =
              Executors.newCachedThreadPool(Thread.ofPlatform().daemon().factory());
          ExecutorService virtual = Executors.newVirtualThreadPerTaskExecutor()) {
        for (int i = 0; i < THREADS; i++) {
          long own = seed + i;
          workers.add(
              CompletableFuture.runAsync(
                  () -> churn(probe.domain, own, transfers, liveKeys, together),
                  i % 2 == 0 ? platform : virtual));
        }
      }
      try {
        workers.forEach(CompletableFuture::join);
      } catch (CompletionException e) {
        Throwable cause = e.getCause() == null ? e : e.getCause();
        throw new Violation(
            "With %d threads: ".formatted(THREADS) + Violation.describe(cause), cause);
      }
    });
  }

  static void options(Trial trial) {
    trial.onDevice(probe -> {
      RegisterOptions relaxed = RegisterOptions.defaults().withRelaxedOrdering(true);
      Region region = probe.register(probe.allocate(HOST_PAGE), probe.widest(), relaxed);
      probe.requireTrue(region, "A region with relaxed ordering");
    });
    trial.onDevice(probe -> {
      MemorySegment memory = probe.allocate(3L * HOST_PAGE);
      RegisterOptions onDemand = RegisterOptions.defaults().withOnDemandPaging(true);
      Probe.need(
          probe.capabilities.onDemandPaging(),
          "on-demand paging",
          () -> probe.register(memory, probe.widest(), onDemand));
      probe.requireTrue(probe.register(memory, probe.widest(), onDemand), "A paged region");
    });
  }

  /** Runs a part on a device whose keys can be used up, or as near to that as there is. */
  static void withFewKeys(Trial trial, Consumer<Probe> part) {
    Optional<Device> smaller =
        trial.capabilities().maxRegions() < MOST_REGIONS
            ? Optional.empty()
            : trial.reopenWith(FEW_KEYS);
    if (smaller.isPresent()) {
      trial.onOther(smaller.get(), part);
    } else {
      if (trial.capabilities().maxRegions() >= MOST_REGIONS) {
        trial.notExercised("the keys are too many to use up, so " + MOST_REGIONS + " were tried");
      }
      trial.onDevice(part);
    }
  }

  /** Registers until the device is full, closes all, and returns how many there were. */
  private static int room(Probe probe, MemorySegment page) {
    int room = room(() -> probe.register(page, Access.LOCAL_WRITE));
    long declared = probe.capabilities.maxRegions();
    require(room <= declared, "The device holds %d regions and declares %d.", room, declared);
    return room;
  }

  /** Takes regions until a limit refuses one, closes them, and returns their number. */
  static int room(Supplier<Region> next) {
    List<Region> regions = new ArrayList<>();
    try {
      while (regions.size() < MOST_REGIONS) {
        regions.add(next.get());
      }
    } catch (PindownException e) {
      if (regions.isEmpty() && e.reason() == Reason.MEMLOCK_LIMIT) {
        throw e; // it may be the machine that has no room, which the trial decides
      }
      if (!Set.of(Reason.KEY_LIMIT, Reason.TABLE_LIMIT, Reason.MEMLOCK_LIMIT)
          .contains(e.reason())) {
        throw new Violation("A full device must name its limit, but: " + Violation.describe(e), e);
      }
    }
    regions.forEach(Region::close);
    return regions.size();
  }

  /** Fails registrations after their first pages, which a driver may have pinned by then. */
  private static void fail(Probe probe) {
    MemorySegment memory = probe.map(4L * HOST_PAGE, Libc.PROT_READ | Libc.PROT_WRITE, 0);
    Libc.mprotect(memory.address() + 2L * HOST_PAGE, HOST_PAGE, Libc.PROT_NONE);
    for (int i = 0; i < FAILURES; i++) {
      Access access = i % 2 == 0 ? probe.widest() : probe.readable();
      requireRefusal(
          "Registering a range with an inaccessible page for " + access,
          () -> probe.register(memory, access),
          Reason.UNMAPPED,
          Reason.READ_ONLY);
    }
  }

  private static void churn(
      Domain domain, long seed, boolean transfers, Set<Long> liveKeys, Phaser together) {
    try (Probe probe = new Probe(domain, seed)) {
      MemorySegment memory = probe.allocate(2L * HOST_PAGE);
      for (int round = 0; round < ROUNDS; round++) {
        together.arriveAndAwaitAdvance();
        try (Region region = probe.register(memory.asSlice(round), probe.widest())) {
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
}
