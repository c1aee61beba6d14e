package io.pindown.it.memory;

import static io.pindown.Access.LOCAL_WRITE;
import static io.pindown.Access.REMOTE_WRITE;
import static io.pindown.it.memory.Pages.P;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.Endpoint;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import io.pindown.Transfer;
import io.pindown.core.PindownBuilder;
import io.pindown.driver.sim.SimulatorDriver;
import io.pindown.testsupport.ErrorInjector;
import io.pindown.testsupport.ErrorInjector.Trial;
import io.pindown.testsupport.Facilities;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * An Error at each step of a registration or a close. Afterwards no key, budget or fork flag may be
 * left, no leak may be reported, and another thread must be able to use all of the device.
 */
@ExtendWith(ErrorInjector.class)
@SuppressWarnings({"MustBeClosedChecker", "restricted"}) // Closing the arena is what is tested.
class ErrorAtEveryStepTest {
  private static final List<String> STEPS =
      List.of("io.pindown.core", "io.pindown.spi.model", "io.pindown.driver", "io.pindown.ffi");
  private static final int KEYS = 4;

  private final List<String> leaks = new ArrayList<>();
  private boolean leakTracking;
  private String keys = "table";
  private Device device;
  private Domain domain;
  private Arena arena;
  private MemorySegment memory;

  @Test
  void register() throws Exception {
    for (boolean tracking : new boolean[] {false, true}) {
      leakTracking = tracking;
      atEveryStep(trial -> {
        Region[] region = new Region[1];
        if (trial.inject(() -> region[0] = domain.register(memory.asSlice(1, P), REMOTE_WRITE))) {
          region[0].close();
        }
        assertNothingIsHeld();
      });
    }
  }

  @Test
  void makeAKeyAndRevokeIt() throws Exception {
    for (String kind : List.of("table", "registration")) {
      keys = kind;
      atEveryStep(trial -> {
        Region region = domain.register(memory.asSlice(1, P), REMOTE_WRITE);
        trial.inject(() -> {
          try (region) {
            var _ = region.remote();
          }
        });
        assertNothingIsHeld();
      });
    }
  }

  @Test
  void registerAndCloseWhileTheHeapStaysFull() throws Exception {
    atEveryStep(trial -> {
      MemorySegment bytes = memory.asSlice(1, P);
      trial.injectToTheEnd(() -> domain.register(bytes, REMOTE_WRITE).close());
      // The next registration finishes what could not be undone.
      useEveryKeyAndAllOfTheBudget();
      assertNothingIsHeld();
    });
  }

  @Test
  void registerAtALimitWithIdleEntries() throws Exception {
    atEveryStep(trial -> {
      try (RegionCache cache = domain.newCache()) {
        for (int key = 0; key < KEYS; key++) {
          cache.acquire(memory.asSlice(2L * key * P, 1), REMOTE_WRITE).close();
        }
        trial.inject(() -> domain.register(memory.asSlice(P, 1), REMOTE_WRITE).close());
      }
      assertNothingIsHeld();
    });
  }

  @Test
  void registerAPoolsBuffer() throws Exception {
    atEveryStep(trial -> {
      try (RegionPool pool = device.newDomain().newPool(LOCAL_WRITE)) {
        try (Region buffer = pool.allocate(64)) {
          MemorySegment bytes = buffer.segment();
          trial.inject(() -> domain.register(bytes, REMOTE_WRITE).close());
        }
        assertThat(pool.stats().usedBytes()).isZero();
      }
      assertNothingIsHeld();
    });
  }

  @Test
  void retainASliceAndCloseEveryHandle() throws Exception {
    leakTracking = true;
    atEveryStep(trial -> {
      Region region = domain.register(memory.asSlice(1, P), REMOTE_WRITE);
      trial.inject(() -> {
        try (region) {
          region.slice(1, 2).retain().close();
        }
      });
      assertNothingIsHeld();
    });
  }

  @Test
  @SuppressWarnings("MustBeClosedChecker") // The close is what is tested.
  void closeAnArenaUnderATransfer() throws Exception {
    atEveryStep(trial -> {
      Arena brief = Arena.ofShared();
      MemorySegment bytes = memory.reinterpret(2 * P, brief, null);
      try (Region first = domain.register(bytes, REMOTE_WRITE);
          Region second = domain.register(bytes.asSlice(P), REMOTE_WRITE);
          Endpoint endpoint = domain.newEndpoint()) {
        Transfer receive = endpoint.receive(first);
        assertThat(trial.inject(brief::close)).isTrue();
        assertThat(second.isAlive()).isFalse();
        assertNothingIsHeld();
        Loopback.refused(Reason.ARENA_CLOSED, () -> receive.await(Loopback.WAIT));
      }
    });
  }

  @Test
  void closeADomainWithAllItsParts() throws Exception {
    atEveryStep(trial -> {
      Domain doomed = device.newDomain();
      Parts parts = new Parts(doomed);
      assertThat(trial.inject(doomed::close)).isTrue();
      parts.assertClosed();
      assertNothingIsHeld();
    });
  }

  @Test
  void closeADevice() throws Exception {
    atEveryStep(trial -> {
      Parts parts = new Parts(device.newDomain());
      assertThat(trial.inject(device::close)).isTrue();
      parts.assertClosed();
      assertThat(Pages.flags(memory)).doesNotContain("#");
    });
  }

  private void atEveryStep(ErrorInjector.Scenario scenario) throws Exception {
    Facilities.requireLinux();
    Logger log = Logger.getLogger("io.pindown");
    log.setFilter(_ -> false);
    try {
      int steps = ErrorInjector.atEveryStep(STEPS, trial -> onNewDevice(scenario, trial));
      assertThat(steps).isGreaterThan(10);
    } finally {
      log.setFilter(null);
    }
  }

  private void onNewDevice(ErrorInjector.Scenario scenario, Trial trial) throws Exception {
    arena = Arena.ofShared();
    memory = Pages.map(arena, 2 * KEYS * P);
    device =
        PindownBuilder.empty()
            .driver(new SimulatorDriver())
            .leakTracking(leakTracking)
            .onLeak(leaks::add)
            .build()
            .open("sim?fork=legacy&maxRegions=" + KEYS + "&keys=" + keys);
    try {
      domain = device.newDomain(DomainOptions.defaults().withMaxPinnedBytes(KEYS * P));
      scenario.run(trial);
    } finally {
      device.close();
      arena.close();
    }
    assertThat(leaks).isEmpty();
  }

  private void assertNothingIsHeld() throws Exception {
    assertThat(domain.stats().registrations()).isZero();
    assertThat(domain.stats().pinnedBytes()).isZero();
    CompletableFuture.runAsync(this::useEveryKeyAndAllOfTheBudget).get(1, TimeUnit.MINUTES);
    // Only now, so that a wrong count shows too: a flag stays if its count never returns to zero.
    assertThat(Pages.flags(memory)).doesNotContain("#");
  }

  private void useEveryKeyAndAllOfTheBudget() {
    List<Region> regions = new ArrayList<>();
    for (int key = 0; key < KEYS; key++) {
      regions.add(domain.register(memory.asSlice(key * P, P), LOCAL_WRITE));
    }
    regions.forEach(Region::close);
  }

  /** A cache with an idle entry, a pool with a slab, and a receive into a closed region. */
  private final class Parts {
    private final Domain owner;
    private final MemorySegment.Scope slab;
    private final Transfer receive;

    Parts(Domain owner) {
      this.owner = owner;
      owner.newCache().acquire(memory.asSlice(0, P), LOCAL_WRITE).close();
      try (Region buffer = owner.newPool(LOCAL_WRITE).allocate(64);
          Region region = owner.register(memory.asSlice(P, P), LOCAL_WRITE)) {
        slab = buffer.segment().scope();
        receive = owner.newEndpoint().receive(region);
      }
    }

    void assertClosed() {
      assertThat(owner.stats().registrations()).isZero();
      assertThat(slab.isAlive()).isFalse();
      // An Error in a poll breaks the connection before the close does.
      assertThat(assertThrows(PindownException.class, () -> receive.await(Loopback.WAIT)).reason())
          .isIn(Reason.CLOSED, Reason.CONNECTION_LOST);
    }
  }
}
