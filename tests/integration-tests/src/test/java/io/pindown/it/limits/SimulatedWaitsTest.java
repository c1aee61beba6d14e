package io.pindown.it.limits;

import static io.pindown.Access.REMOTE_WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.Region;
import io.pindown.Transfer;
import io.pindown.core.PindownBuilder;
import io.pindown.driver.sim.Faults;
import io.pindown.driver.sim.SimulatorDriver;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** No call on a simulated endpoint waits for ever. */
class SimulatedWaitsTest {
  private volatile Runnable onTransfer = () -> {};
  private final Faults hook =
      step -> {
        if (step == Faults.Step.TRANSFER) {
          onTransfer.run();
        }
      };
  private final Device device =
      PindownBuilder.empty()
          .driver(new SimulatorDriver().withFaults(hook))
          .onLeak(_ -> {})
          .build()
          .open("sim?pinning=none");
  private final Domain domain = device.newDomain();
  private final Region region = domain.register(Arena.ofAuto().allocate(8), REMOTE_WRITE);
  private final Endpoint near = domain.newEndpoint();
  private final Endpoint far = domain.newEndpoint();

  @AfterEach
  void close() {
    device.close();
  }

  @Test
  void aReceiveFailsWhenThePeerGoesWithoutEverConnecting() {
    Transfer receive = near.receive(region);
    near.connect(far.address());
    far.close();

    assertThatThrownBy(receive::bytes).hasMessageContaining("connection is broken");
  }

  @Test
  void aHookThatPostsRunsOnAThreadOfItsOwn() throws InterruptedException {
    near.connect(far.address());
    far.connect(near.address());
    CountDownLatch refills = new CountDownLatch(100);
    List<Thread> runners = new CopyOnWriteArrayList<>();
    onTransfer =
        () -> {
          runners.add(Thread.currentThread());
          if (refills.getCount() > 0) {
            near.write(region, region.remote());
            refills.countDown();
          }
        };
    near.write(region, region.remote()).await(Duration.ofSeconds(30));

    assertThat(refills.await(30, TimeUnit.SECONDS)).isTrue();
    assertThat(runners).doesNotContain(Thread.currentThread());
  }
}
