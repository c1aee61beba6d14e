package io.pindown.core.datapath;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.core.PindownBuilder;
import io.pindown.driver.sim.Faults;
import io.pindown.driver.sim.SimulatorDriver;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class EndpointWaitsTest extends OnSimulator {
  private static void join(Endpoint near, Endpoint far) {
    near.connect(far.address());
    far.connect(near.address());
  }

  @Test
  void aFullEndpointWaitsForRoomOrItsEnd() {
    Endpoint near =
        client.newEndpoint(EndpointOptions.defaults().withSendQueueDepth(1).withMaxWait(FOREVER));
    Endpoint far = server.newEndpoint();
    join(near, far);
    Region message = region(client, 8);
    Transfer first = near.send(message);
    CompletableFuture<Transfer> second = asleepIn(() -> near.send(message));
    assertThat(second).isNotDone();
    far.receive(region(server, 8));
    assertThat(await(second).isDone()).isFalse();
    assertThat(first.bytes()).isEqualTo(8);

    CompletableFuture<String> third =
        asleepIn(() -> refused(Reason.CLOSED, () -> near.send(message)));
    near.close();
    assertThat(await(third)).contains("the endpoint is closed");
  }

  @Test
  void aTimeoutSaysWhatTheTransferWaitsBehind() {
    Endpoint near = client.newEndpoint(EndpointOptions.defaults().withSendQueueDepth(2));
    join(near, server.newEndpoint());
    Region local = region(client, 16);
    Transfer send = near.send(local.slice(0, 4));
    Transfer read = near.read(region(server, 16).remote(), local);

    assertThat(refused(Reason.TIMEOUT, () -> read.await(Duration.ZERO)))
        .contains("a read of 16 bytes", "behind a send of 4 bytes", "peer to post a receive");
    assertThat(refused(Reason.TIMEOUT, () -> send.await(Duration.ZERO)))
        .contains("peer to post a receive")
        .doesNotContain("behind");
    assertThat(refused(Reason.QUEUE_FULL, () -> near.send(local))).contains("a send of 4 bytes");
  }

  @Test
  void aStackOverflowInAPostHangsNoOtherThread() throws Exception {
    Endpoint endpoint = client.newEndpoint();
    endpoint.connect(endpoint.address());
    Region region = region(client, 8);
    RemoteRegion remote = region.remote();
    Runnable read = () -> endpoint.read(remote, region).isDone();
    // A class whose first use overflows the stack is unusable for good, so this uses them first.
    read.run();
    Endpoint broken = client.newEndpoint();
    broken.connect(endpoint.address());
    refused(Reason.CONNECTION_LOST, () -> broken.read(remote, region).await(WAIT));

    AtomicInteger tries = new AtomicInteger(2000);
    Thread diver = Thread.ofPlatform().daemon().stackSize(256 << 10).start(() -> dive(read, tries));
    assertThat(diver.join(WAIT)).isTrue();
    await(CompletableFuture.runAsync(read).thenRunAsync(endpoint::close));
    assertThat(await(endpoint.closed()).message()).contains("StackOverflowError");
  }

  /** Runs the action with ever more stack left, starting from none. */
  @SuppressWarnings("InfiniteRecursion")
  private static void dive(Runnable action, AtomicInteger tries) {
    try {
      dive(action, tries);
    } catch (StackOverflowError _) {
      // This is the deepest frame, or the action overflowed one frame deeper.
    }
    if (tries.getAndDecrement() > 0) {
      action.run();
    }
  }

  @Test
  void theWaitForRoomIsBounded() {
    Endpoint endpoint =
        client.newEndpoint(
            EndpointOptions.defaults().withReceiveQueueDepth(1).withMaxWait(Duration.ofMillis(20)));
    Region buffer = region(client, 8);
    Transfer receive = endpoint.receive(buffer);

    refused(Reason.QUEUE_FULL, () -> endpoint.receive(buffer));
    refused(Reason.TIMEOUT, () -> receive.await(FOREVER.negated()));
  }

  @Test
  void aSlowDeregistrationOfARegionClosedInFlightHoldsUpNoOtherTransfer()
      throws InterruptedException {
    CountDownLatch deregistering = new CountDownLatch(1);
    CompletableFuture<Void> mayFinish = new CompletableFuture<>();
    Faults slow =
        step -> {
          if (step == Faults.Step.DEREGISTER) {
            deregistering.countDown();
            mayFinish.join();
          }
        };
    try (Device hooked =
        PindownBuilder.empty()
            .driver(new SimulatorDriver().withFaults(slow))
            .onLeak(_ -> {})
            .build()
            .open("sim?pinning=none")) {
      try {
        Domain domain = hooked.newDomain();
        Endpoint near = domain.newEndpoint();
        Endpoint far = domain.newEndpoint();
        join(near, far);
        Region kept = region(domain, 8);
        try (Region closedInFlight = region(domain, 8)) {
          far.receive(closedInFlight);
        }
        CompletionStage<Long> next = far.receive(kept).completion();
        near.send(kept);
        assertThat(deregistering.await(30, TimeUnit.SECONDS)).isTrue();
        near.send(kept);

        assertThat(await(next)).isEqualTo(8);
      } finally {
        mayFinish.complete(null);
      }
    }
  }

  @Test
  void manyThreadsShareOneEndpointAndEachSeesItsOwnResult() throws Exception {
    Endpoint near =
        client.newEndpoint(EndpointOptions.defaults().withSendQueueDepth(4).withMaxWait(WAIT));
    join(near, server.newEndpoint());
    Region word = region(server, 8);
    Set<Long> seen = ConcurrentHashMap.newKeySet();
    List<Future<?>> threads = new ArrayList<>();
    try (ExecutorService executor = Executors.newFixedThreadPool(8)) {
      for (int thread = 0; thread < 8; thread++) {
        Region previous = region(client, 8);
        threads.add(
            executor.submit(() -> {
              for (int turn = 0; turn < 1000; turn++) {
                near.fetchAndAdd(word.remote(), 1, previous).await(WAIT);
                seen.add(previous.segment().get(ValueLayout.JAVA_LONG, 0));
              }
            }));
      }
    }
    for (Future<?> thread : threads) {
      thread.get();
    }

    assertThat(seen).hasSize(8000);
    assertThat(near.stats().atomics()).isEqualTo(8000);
  }
}
