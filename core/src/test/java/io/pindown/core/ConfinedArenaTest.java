package io.pindown.core;

import static io.pindown.Access.LOCAL_WRITE;
import static io.pindown.Access.REMOTE_READ;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.driver.sim.SimulatorDriver;
import java.lang.foreign.Arena;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** No transfer on a confined arena's memory outlasts the call that posted it. */
@SuppressWarnings("MustBeClosedChecker") // after each test
class ConfinedArenaTest {
  private final Device device =
      PindownBuilder.empty()
          .driver(new SimulatorDriver())
          .onLeak(_ -> {})
          .build()
          .open("sim?pinning=none&delayMicros=50000");

  private final Domain domain = device.newDomain();
  private final Endpoint near = domain.newEndpoint();
  private final Endpoint far = domain.newEndpoint();
  private final Region shared =
      domain.register(Arena.ofAuto().allocate(8).fill((byte) 7), REMOTE_READ);
  private final RemoteRegion source = shared.remote();
  private final Arena arena = Arena.ofConfined();
  private final Region confined = domain.register(arena.allocate(8), LOCAL_WRITE);

  ConfinedArenaTest() {
    near.connect(far.address());
    far.connect(near.address());
  }

  @AfterEach
  void close() {
    device.close();
    arena.close();
  }

  @Test
  void aReadIsDoneWhenItsPostReturns() {
    assertThat(near.read(source, confined).isDone()).isTrue();
    assertThat(confined.segment().toArray(JAVA_BYTE)).containsOnly(7);
  }

  @Test
  void whatCouldWaitForThePeersApplicationIsRefused() {
    assertRefused(() -> near.receive(confined));
    assertRefused(() -> near.send(confined));
    assertRefused(() -> near.writeGathered(List.of(confined), source, 1));
    assertRefused(() -> domain.newWorkQueue().newConnection().receive(confined, 0, 8, 0));
    near.send(shared);
    assertRefused(() -> near.read(source, confined));
  }

  @Test
  void onlyTheOwnerMayPost() {
    PindownException refusal =
        CompletableFuture.supplyAsync(
                () -> assertThrows(PindownException.class, () -> near.read(source, confined)),
                task -> Thread.ofPlatform().start(task))
            .join();

    assertThat(refusal.reason()).isEqualTo(Reason.WRONG_THREAD);
  }

  @Test
  void anInterruptClosesTheEndpoint() {
    Thread.currentThread().interrupt();
    try {
      // On a slow machine the read may be done before the wait begins.
      assertThat(near.read(source, confined).isDone()).isTrue();
    } catch (PindownException e) {
      assertThat(e.reason()).isEqualTo(Reason.INTERRUPTED);
      assertThat(near.toString()).contains("closed");
    } finally {
      assertThat(Thread.interrupted()).isTrue();
    }
  }

  private static void assertRefused(Executable post) {
    PindownException refusal = assertThrows(PindownException.class, post);
    assertThat(refusal.reason()).isEqualTo(Reason.UNSUPPORTED);
    assertThat(refusal).hasMessageContaining("Arena.ofShared()");
  }
}
