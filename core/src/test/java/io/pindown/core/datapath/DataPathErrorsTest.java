package io.pindown.core.datapath;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Connection;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.WorkQueue;
import io.pindown.WorkQueueOptions;
import io.pindown.core.PindownBuilder;
import io.pindown.testsupport.ErrorInjector;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * With an Error at each step in turn, nothing stays held, no work hangs, and other threads carry
 * on.
 */
@ExtendWith(ErrorInjector.class)
@SuppressWarnings("MustBeClosedChecker") // Closing the arena is one of the operations.
class DataPathErrorsTest {
  private static final List<String> ABOVE_DRIVERS = List.of("io.pindown.core");
  private static final Duration WAIT = OnSimulator.WAIT;

  private static final class Rig {
    final Device device = PindownBuilder.create().onLeak(_ -> {}).build().open("sim?pinning=none");
    final Domain domain = device.newDomain();
    final Arena arena = Arena.ofShared();
    final Region first = domain.register(arena.allocate(8, 8), OnSimulator.ALL);
    final Region second = domain.register(arena.allocate(16, 8), OnSimulator.ALL);
    final RemoteRegion word = first.remote();
    final Endpoint near = domain.newEndpoint();
    final Endpoint far = domain.newEndpoint();
    final WorkQueue queue =
        domain.newWorkQueue(WorkQueueOptions.defaults().withSharedReceiveDepth(2));
    final Connection polled = queue.newConnection();
    final Connection polledPeer = queue.newConnection();

    Rig() {
      near.connect(far.address());
      far.connect(near.address());
      polled.connect(polledPeer.address());
      polledPeer.connect(polled.address());
    }

    /** Runs on another thread, which a lock that stayed taken would stop. */
    void closeAndCheck() {
      near.close();
      far.close();
      queue.close();
      first.close();
      second.close();
      assertThat(domain.stats().registrations()).isZero();
      try (Region region = OnSimulator.region(domain, 8);
          Endpoint a = domain.newEndpoint();
          Endpoint b = domain.newEndpoint()) {
        a.connect(b.address());
        b.connect(a.address());
        assertThat(a.read(region.remote(), region).await(WAIT)).isEqualTo(8);
      }
      device.close();
    }
  }

  private static void atEveryStep(Consumer<Rig> before, Consumer<Rig> operation) throws Exception {
    ErrorInjector.atEveryStep(
        ABOVE_DRIVERS,
        trial -> {
          Rig rig = new Rig();
          before.accept(rig);
          trial.inject(() -> operation.accept(rig));
          CompletableFuture.runAsync(rig::closeAndCheck).get(30, TimeUnit.SECONDS);
        });
  }

  @Test
  void postingOnAnEndpoint() throws Exception {
    atEveryStep(
        _ -> {},
        rig -> {
          Transfer receive = rig.far.receiveScattered(List.of(rig.second, rig.first));
          assertThat(rig.near.send(rig.first, 7).await(WAIT)).isEqualTo(8);
          assertThat(receive.await(WAIT)).isEqualTo(8);
          assertThat(rig.near.fetchAndAdd(rig.word, 1, rig.second).await(WAIT)).isEqualTo(8);
        });
  }

  @Test
  void postingAndPollingOnAQueue() throws Exception {
    atEveryStep(
        _ -> {},
        rig -> {
          assertThat(rig.queue.receive(rig.second, 0, 16, 1)).isTrue();
          assertThat(rig.polled.sendGathered(List.of(rig.first, rig.first), 2)).isTrue();
          assertThat(rig.polled.read(rig.word, 0, rig.second, 0, 8, 3)).isTrue();
          for (int count = 0; count < 3; count++) {
            assertThat(rig.queue.poll(done -> assertThat(done.failure()).isEmpty(), 1, WAIT))
                .isOne();
          }
        });
  }

  @Test
  void creatingAndConnecting() throws Exception {
    atEveryStep(
        _ -> {},
        rig -> {
          Endpoint endpoint = rig.domain.newEndpoint();
          rig.domain.newWorkQueue().newConnection().connect(endpoint.address());
        });
  }

  private static void postWorkThatWaits(Rig rig) {
    rig.near.receive(rig.first);
    rig.near.receive(rig.second);
    assertThat(rig.queue.receive(rig.second, 0, 16, 1)).isTrue();
  }

  @Test
  void closingWithWorkInFlight() throws Exception {
    atEveryStep(
        DataPathErrorsTest::postWorkThatWaits,
        rig -> {
          rig.near.close();
          rig.polled.close();
          rig.queue.close();
        });
  }

  @Test
  void closingOnAFullHeapAndAgainAfterwards() throws Exception {
    ErrorInjector.atEveryStep(
        ABOVE_DRIVERS,
        trial -> {
          Rig rig = new Rig();
          Transfer receive = rig.near.receive(rig.first);
          trial.injectToTheEnd(rig.near::close);
          rig.near.close();
          assertThat(receive.isDone()).isTrue();
          OnSimulator.refused(Reason.CONNECTION_LOST, () -> rig.far.send(rig.second).await(WAIT));
          CompletableFuture.runAsync(rig::closeAndCheck).get(30, TimeUnit.SECONDS);
        });
  }

  @Test
  void closingAnArenaUnderWork() throws Exception {
    atEveryStep(DataPathErrorsTest::postWorkThatWaits, rig -> rig.arena.close());
  }
}
