package io.pindown.driver.sim;

import static io.pindown.driver.sim.Rig.bytes;
import static io.pindown.driver.sim.Rig.fill;
import static io.pindown.driver.sim.Rig.post;
import static io.pindown.spi.Work.Opcode.READ;
import static io.pindown.spi.Work.Opcode.RECEIVE;
import static io.pindown.spi.Work.Opcode.SEND;
import static io.pindown.spi.Work.Opcode.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import io.pindown.EndpointAddress;
import io.pindown.PindownException.Reason;
import io.pindown.driver.sim.End.Outcome;
import io.pindown.driver.sim.Rig.Buffer;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SimulatedEndpointTest {
  @ParameterizedTest
  @ValueSource(strings = {"", "delayMicros=100"})
  void aSendWaitsForItsReceiveAndHoldsUpLaterWork(String options) {
    try (Rig rig = new Rig(options)) {
      Buffer message = rig.allocate(100);
      byte[] expected = fill(message.segment(), 1);
      Buffer inbox = rig.allocate(200);
      Outcome send = post(rig.a, SEND, message, null);
      Outcome later = post(rig.a, WRITE, message, rig.allocate(100));
      assertThat(send.isDone() || later.isDone()).isFalse();
      post(rig.b, RECEIVE, inbox, null).moves(100);
      send.moves(100);
      later.moves(100);
      assertThat(bytes(inbox.segment())).startsWith(expected);
    }
  }

  @Test
  void aMessageAboveItsReceiveFailsBothAndBreaksTheConnection() {
    try (Rig rig = new Rig("")) {
      Outcome first = post(rig.b, RECEIVE, rig.allocate(10), null);
      Outcome second = post(rig.b, RECEIVE, rig.allocate(100), null);
      post(rig.a, SEND, rig.allocate(11), null).fails(Reason.TOO_LARGE);
      first.fails(Reason.TOO_LARGE);
      second.fails(Reason.CONNECTION_LOST);
      post(rig.a, READ, rig.allocate(1), rig.allocate(1)).fails(Reason.CONNECTION_LOST);
    }
  }

  @Test
  void closingThePeerFailsAWaitingSend() {
    try (Rig rig = new Rig("")) {
      Outcome send = post(rig.a, SEND, rig.allocate(1), null);
      rig.b.close();
      send.fails(Reason.CONNECTION_LOST);
    }
  }

  @Test
  void aTransferThatHasStartedTouchesNothingAfterClose() throws InterruptedException {
    AtomicReference<Thread> runner = new AtomicReference<>();
    Semaphore started = new Semaphore(0);
    Semaphore resume = new Semaphore(0);
    Faults stall =
        step -> {
          if (step == Faults.Step.TRANSFER) {
            runner.set(Thread.currentThread());
            started.release();
            resume.acquireUninterruptibly();
          }
        };
    try (Rig rig = new Rig(new SimulatorDriver().withFaults(stall), "delayMicros=1")) {
      Buffer source = rig.allocate(64);
      fill(source.segment(), 1);
      Buffer target = rig.allocate(64);
      post(rig.a, READ, target, source);
      started.acquireUninterruptibly();
      rig.a.close();
      resume.release();
      assertThat(runner.get().join(Duration.ofSeconds(30))).isTrue();
      assertThat(bytes(target.segment())).containsOnly(0);
    }
  }

  @Test
  void anEndpointAllocatesNoBufferOfItsOwn() {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    try (Rig rig = new Rig("")) {
      Buffer source = rig.allocate(256 * 1024);
      Buffer target = rig.allocate(256 * 1024);
      long least = Long.MAX_VALUE;
      for (int i = 0; i < 5; i++) {
        long before = threads.getCurrentThreadAllocatedBytes();
        try (End a = new End(rig.domain);
            End b = new End(rig.domain)) {
          a.connect(b.address());
          b.connect(a.address());
          post(a, READ, target, source).succeeds();
        }
        least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
      }
      assertThat(least).isLessThan(100_000);
    }
  }

  @Test
  void twoDevicesWithDifferentMemoriesTalk() {
    try (Rig near = new Rig("");
        Rig far = new Rig(new SimulatorDriver().withMemory(ScriptedMemory.oldKernel()), "");
        End a = new End(near.domain);
        End b = new End(far.domain)) {
      a.connect(b.address());
      b.connect(a.address());
      Buffer source = far.allocate(20_000);
      byte[] expected = fill(source.segment(), 1);
      Buffer target = near.allocate(20_000);
      post(a, READ, target, source).succeeds();
      assertThat(bytes(target.segment())).isEqualTo(expected);
    }
  }

  @Test
  void foreignAddressesAreRefusedAndAPeerMustConnectBack() {
    try (Rig rig = new Rig("");
        End third = new End(rig.domain)) {
      byte[] payload = rig.a.address().payload();
      payload[5] ^= 1;
      assertThatThrownBy(() -> third.connect(EndpointAddress.ofPayload(payload)))
          .hasMessageContaining("another process");
      assertThatThrownBy(() -> third.connect(EndpointAddress.ofPayload(new byte[3])))
          .hasMessageContaining("not the simulator's");
      third.connect(rig.a.address());
      post(third, READ, rig.allocate(1), rig.allocate(1)).fails(Reason.CONNECTION_LOST);
      post(rig.a, READ, rig.allocate(1), rig.allocate(1)).succeeds();
    }
  }
}
