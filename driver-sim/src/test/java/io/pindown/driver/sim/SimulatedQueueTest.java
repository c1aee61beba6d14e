package io.pindown.driver.sim;

import static io.pindown.driver.sim.Rig.bytes;
import static io.pindown.driver.sim.Rig.fill;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.Access;
import io.pindown.EndpointOptions;
import io.pindown.PindownException.Reason;
import io.pindown.Port;
import io.pindown.driver.sim.Rig.Buffer;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.DeviceEventSink;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.Work;
import io.pindown.spi.Work.Opcode;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** The simulator's side of the queue SPI, with nothing above it. */
class SimulatedQueueTest {
  private static final long OPERAND = 2;

  private final Semaphore ready = new Semaphore(0);

  private DriverQueue queue(Rig rig, int sharedDepth) {
    return rig.domain.newQueue(new QueueRequest(sharedDepth, Integer.MAX_VALUE, ready::release));
  }

  private static List<DriverConnection> pair(DriverQueue near, DriverQueue far, int number) {
    DriverConnection a = near.newConnection(number, EndpointOptions.defaults());
    DriverConnection b = far.newConnection(number + 1, EndpointOptions.defaults());
    a.connect(b.address());
    b.connect(a.address());
    return List.of(a, b);
  }

  @Test
  void workStartsAtTheFlushAndIsDoneWhenThatReturns() {
    try (Rig rig = new Rig("");
        DriverQueue queue = queue(rig, 0)) {
      List<DriverConnection> ends = pair(queue, queue, 0);
      Buffer word = rig.register(rig.arena.allocate(JAVA_LONG), Access.REMOTE_ATOMIC);
      Buffer previous = rig.allocate(8);
      word.segment().set(JAVA_LONG, 0, 40);
      ends.getFirst().post(work(7, Opcode.FETCH_AND_ADD, List.of(previous), word));
      assertThat(queue.arm()).isTrue();
      assertThat(poll(queue)).isEmpty();
      assertThat(ready.availablePermits()).isZero();
      queue.flush();
      assertThat(ready.availablePermits()).isOne();
      assertThat(poll(queue)).containsExactly("succeeded 7");
      assertThat(previous.segment().get(JAVA_LONG, 0)).isEqualTo(40);
      assertThat(word.segment().get(JAVA_LONG, 0)).isEqualTo(40 + OPERAND);
      ends.forEach(DriverConnection::close);
    }
  }

  @Test
  void sendersTakeSharedReceivesInTheOrderInWhichTheyBeganToWait() {
    try (Rig rig = new Rig("");
        DriverQueue clients = queue(rig, 0);
        DriverQueue server = queue(rig, 4)) {
      List<DriverConnection> first = pair(clients, server, 0);
      List<DriverConnection> second = pair(clients, server, 2);
      Buffer message = rig.allocate(10);
      byte[] expected = fill(message.segment(), 1);
      second.getFirst().post(work(1, Opcode.SEND, List.of(message), null));
      first.getFirst().post(work(2, Opcode.SEND, List.of(message), null));
      clients.flush();
      Buffer head = rig.allocate(4);
      Buffer tail = rig.allocate(6);
      server.postSharedReceive(work(9, Opcode.RECEIVE, List.of(head, tail), null));
      server.flush();
      assertThat(poll(server)).containsExactly("received 9 on 3: 10");
      assertThat(poll(clients)).containsExactly("succeeded 1");
      assertThat(expected).startsWith(bytes(head.segment())).endsWith(bytes(tail.segment()));
      first.forEach(DriverConnection::close);
      second.forEach(DriverConnection::close);
    }
  }

  @Test
  void noReportNamesAClosedConnectionYetItsSharedReceiveComesBack() {
    try (Rig rig = new Rig("");
        DriverQueue queue = queue(rig, 4)) {
      List<DriverConnection> ends = pair(queue, queue, 0);
      queue.postSharedReceive(work(9, Opcode.RECEIVE, List.of(rig.allocate(8)), null));
      ends.getFirst().post(work(1, Opcode.SEND, List.of(rig.allocate(8)), null));
      queue.flush();
      ends.forEach(DriverConnection::close);
      assertThat(poll(queue)).containsExactly("failed 9 on -1: CONNECTION_LOST");
    }
  }

  @Test
  void cancelledSharedReceivesTakeNoMessage() {
    try (Rig rig = new Rig("");
        DriverQueue queue = queue(rig, 4)) {
      queue.postSharedReceive(work(9, Opcode.RECEIVE, List.of(rig.allocate(8)), null));
      queue.cancelSharedReceives();
      List<DriverConnection> ends = pair(queue, queue, 0);
      ends.getFirst().post(work(1, Opcode.SEND, List.of(rig.allocate(8)), null));
      queue.postSharedReceive(work(10, Opcode.RECEIVE, List.of(rig.allocate(8)), null));
      queue.flush();
      assertThat(poll(queue)).containsExactly("received 10 on 1: 8", "succeeded 1");
      ends.forEach(DriverConnection::close);
    }
  }

  @Test
  void aHookThatBlocksHoldsUpNeitherTheFlushNorOtherConnections() throws InterruptedException {
    Semaphore first = new Semaphore(1);
    Semaphore entered = new Semaphore(0);
    Semaphore resume = new Semaphore(0);
    Faults stall =
        step -> {
          if (step == Faults.Step.TRANSFER && first.tryAcquire()) {
            entered.release();
            resume.acquireUninterruptibly();
          }
        };
    try (Rig rig = new Rig(new SimulatorDriver().withFaults(stall), "");
        DriverQueue clients = queue(rig, 0);
        DriverQueue server = queue(rig, 1)) {
      List<DriverConnection> slow = pair(clients, server, 0);
      List<DriverConnection> quick = pair(clients, server, 2);
      server.postSharedReceive(work(9, Opcode.RECEIVE, List.of(rig.allocate(8)), null));
      server.flush();
      assertThat(server.arm()).isTrue();
      slow.getFirst().post(work(1, Opcode.SEND, List.of(rig.allocate(1)), null));
      clients.flush();
      assertThat(entered.tryAcquire(30, TimeUnit.SECONDS)).isTrue();
      quick.getFirst().post(work(2, Opcode.SEND, List.of(rig.allocate(2)), null));
      clients.flush();
      assertThat(ready.tryAcquire(30, TimeUnit.SECONDS)).isTrue();
      assertThat(poll(server)).containsExactly("received 9 on 3: 2");
      resume.release();
      slow.forEach(DriverConnection::close);
      quick.forEach(DriverConnection::close);
    }
  }

  @Test
  void aPortThatIsDownFailsTransfersAndALostDeviceEndsEverything() {
    DeviceControl control = new DeviceControl();
    List<String> events = new ArrayList<>();
    try (Rig rig = new Rig(control.option());
        DriverQueue queue = queue(rig, 0)) {
      var _ =
          rig.device.watchEvents(
              new DeviceEventSink() {
                @Override
                public void portChanged(int port, boolean active) {
                  events.add(port + " " + active);
                }

                @Override
                public void deviceLost() {
                  events.add("lost");
                }
              });
      List<DriverConnection> busy = pair(queue, queue, 0);
      List<DriverConnection> idle = pair(queue, queue, 2);
      Buffer buffer = rig.allocate(8);
      control.portDown();
      assertThat(rig.device.ports()).extracting(Port::state).containsExactly(Port.State.DOWN);
      assertThatThrownBy(() -> pair(queue, queue, 4)).hasMessageContaining("is down");
      busy.getFirst().post(work(1, Opcode.READ, List.of(buffer), buffer));
      queue.flush();
      assertThat(poll(queue)).startsWith("failed 1 on 0: CONNECTION_LOST");

      control.portUp();
      idle.getFirst().post(work(1, Opcode.READ, List.of(buffer), buffer));
      queue.flush();
      assertThat(poll(queue)).containsExactly("succeeded 1");

      control.loseDevice();
      assertThat(poll(queue))
          .containsExactlyInAnyOrder("broken 2: DEVICE_ERROR", "broken 3: DEVICE_ERROR");
      assertThatThrownBy(buffer.keys()::deregister).hasMessageContaining("EIO");
      assertThatThrownBy(() -> rig.allocate(8)).hasMessageContaining("EIO");
      assertThat(events).containsExactly("1 false", "1 true", "lost");
      busy.forEach(DriverConnection::close);
      idle.forEach(DriverConnection::close);
    }
  }

  private static List<String> poll(DriverQueue queue) {
    List<String> reports = new ArrayList<>();
    var _ =
        queue.poll(
            new CompletionSink() {
              @Override
              public void succeeded(long id) {
                reports.add("succeeded " + id);
              }

              @Override
              public void succeededThrough(long id) {
                reports.add("succeeded through " + id);
              }

              @Override
              public void received(long id, int on, long bytes, boolean has, int immediate) {
                reports.add("received " + id + " on " + on + ": " + bytes);
              }

              @Override
              public void failed(long id, int on, Reason reason, String why) {
                reports.add("failed " + id + " on " + on + ": " + reason);
              }

              @Override
              public void peerClosed(int connection, boolean dropped) {
                throw new AssertionError("This driver carries no goodbye.");
              }

              @Override
              public void invalidated(long remoteKey) {
                throw new AssertionError("The simulator invalidates no key.");
              }

              @Override
              public void broken(int on, Reason reason, String why) {
                reports.add("broken " + on + ": " + reason);
              }
            });
    return reports;
  }

  private static Work work(long id, Opcode opcode, List<Buffer> local, Buffer remote) {
    long address = remote == null ? 0 : remote.segment().address();
    long key = remote == null ? 0 : remote.keys().remoteKey();
    return new Request(id, opcode, local, address, key, OPERAND, 0, false, 0, false, false);
  }

  private record Request(
      long id,
      Opcode opcode,
      List<Buffer> local,
      long remoteAddress,
      long remoteKey,
      long operand,
      long expected,
      boolean hasImmediate,
      int immediate,
      boolean fenced,
      boolean mayInline)
      implements Work {
    @Override
    public int buffers() {
      return local.size();
    }

    @Override
    public long address(int buffer) {
      return local.get(buffer).segment().address();
    }

    @Override
    public long key(int buffer) {
      return local.get(buffer).keys().localKey();
    }

    @Override
    public long length(int buffer) {
      return local.get(buffer).segment().byteSize();
    }

    @Override
    public long length() {
      return local.stream().mapToLong(buffer -> buffer.segment().byteSize()).sum();
    }
  }
}
