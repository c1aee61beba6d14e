package io.pindown.core;

import static io.pindown.Access.LOCAL_READ;
import static io.pindown.Access.LOCAL_WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Disconnect;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class EndpointTest extends OnRecordingDriver {
  private final Endpoint endpoint =
      domain.newEndpoint(EndpointOptions.defaults().withSendQueueDepth(1));
  private final Region region = domain.register(arena.allocate(100), LOCAL_WRITE);
  private final ScriptedQueue queue = driver.queues.getFirst();

  @Test
  void mistakesAreRefusedBeforeAnythingIsPosted() {
    refused(Reason.INVALID_STATE, () -> endpoint.send(region));
    endpoint.connect(endpoint.address());
    refused(Reason.INVALID_STATE, () -> endpoint.connect(endpoint.address()));
    refused(Reason.OUT_OF_BOUNDS, () -> endpoint.read(new RemoteRegion(0, 101, 1), region));
    refused(Reason.OUT_OF_BOUNDS, () -> endpoint.write(region, new RemoteRegion(0, 99, 1)));
    refused(
        Reason.ACCESS_DENIED,
        () -> endpoint.receive(domain.register(arena.allocate(8), LOCAL_READ)));
    refused(
        Reason.ACCESS_DENIED,
        () -> endpoint.send(device.newDomain().register(arena.allocate(8), LOCAL_READ)));
    region.close();
    refused(Reason.CLOSED, () -> endpoint.send(region));

    assertThat(queue.posted).isEmpty();
  }

  @Test
  void aFullQueueRefusesUntilATransferEndsAndHoldsNothingMeanwhile() {
    endpoint.connect(endpoint.address());
    endpoint.send(region);
    assertThat(refused(Reason.QUEUE_FULL, () -> endpoint.send(region))).contains("sendQueueDepth");
    queue.succeed(0);
    Transfer second = endpoint.send(region);
    queue.succeed(1);
    assertThat(second.bytes()).isEqualTo(100);
    region.close();

    assertThat(driver.live).isEmpty();
  }

  @Test
  void aTransferHoldsItsRegionThroughCloseTimeoutAndInterrupt() {
    Transfer transfer = endpoint.receive(region);
    region.close();
    refused(Reason.INVALID_STATE, transfer::bytes);
    refused(Reason.TIMEOUT, () -> transfer.await(Duration.ofMillis(1)));
    Thread.currentThread().interrupt();
    refused(Reason.INTERRUPTED, () -> transfer.await(ChronoUnit.FOREVER.getDuration()));
    assertThat(Thread.interrupted()).isTrue();
    assertThat(driver.live).hasSize(1);

    queue.receive(0, 7);
    assertThat(transfer.bytes()).isEqualTo(7);
    assertThat(driver.live).isEmpty();
  }

  @Test
  void closingTheArenaFailsItsTransfersAtOnceAndBreaksTheConnectionFirst() {
    Transfer transfer = endpoint.receive(region);
    arena.close();

    refused(Reason.ARENA_CLOSED, transfer::bytes);
    assertThat(driver.events).startsWith("close endpoint with 1 keys");
    queue.fail(0, Reason.CONNECTION_LOST, "a late flush");
    refused(Reason.ARENA_CLOSED, transfer::bytes);
  }

  @Test
  void closingTheEndpointFailsItsTransfersAndOnlyThenLetsTheirRegionsGo() {
    Transfer transfer = endpoint.receive(region);
    region.close();
    endpoint.close();

    refused(Reason.CLOSED, transfer::bytes);
    assertThat(transfer.completion()).isCompletedExceptionally();
    assertThat(driver.events).containsExactly("close endpoint with 1 keys");
    assertThat(driver.live).isEmpty();
  }

  @Test
  void aCallbackMayBlockAndCloseWithoutHoldingUpTheDriver() {
    CompletableFuture<Boolean> driverIsBack = new CompletableFuture<>();
    var callback =
        endpoint
            .receive(region)
            .completion()
            .thenApply(bytes -> {
              driverIsBack.join();
              device.close();
              return bytes;
            });
    queue.receive(0, 5);
    driverIsBack.complete(true);

    assertThat(callback).succeedsWithin(Duration.ofSeconds(30)).isEqualTo(5L);
  }

  @Test
  void anIdleConnectionEndsWithItsDevice() {
    driver.sink.deviceLost();

    assertThat(endpoint.closed().thenApply(Disconnect::message))
        .succeedsWithin(Duration.ofSeconds(30))
        .asString()
        .contains("reset or removed");
  }
}
