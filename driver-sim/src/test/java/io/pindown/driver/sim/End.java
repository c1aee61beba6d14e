package io.pindown.driver.sim;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.EndpointAddress;
import io.pindown.EndpointOptions;
import io.pindown.PindownException.Reason;
import io.pindown.driver.sim.Rig.Buffer;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.Work;
import io.pindown.spi.Work.Opcode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** A driver's queue with one connection, which a test posts to and polls itself. */
final class End implements CompletionSink, AutoCloseable {
  private final List<Outcome> posted = new ArrayList<>();
  private final DriverQueue queue;
  private final DriverConnection connection;
  private Reason broken;

  End(DriverDomain domain) {
    queue = domain.newQueue(new QueueRequest(0, 1, () -> {}));
    connection = queue.newConnection(1, EndpointOptions.defaults());
  }

  EndpointAddress address() {
    return connection.address();
  }

  void connect(EndpointAddress peer) {
    connection.connect(peer);
  }

  Outcome post(Opcode opcode, Buffer local, Buffer remote) {
    Outcome outcome = new Outcome(local.segment().byteSize());
    posted.add(outcome);
    connection.post(
        new OneBuffer(
            posted.size() - 1,
            opcode,
            local,
            remote == null ? 0 : remote.segment().address(),
            remote == null ? 0 : remote.keys().remoteKey()));
    queue.flush();
    return outcome;
  }

  @Override
  public void succeeded(long id) {
    Outcome outcome = posted.get((int) id);
    outcome.end(outcome.length);
  }

  @Override
  public void succeededThrough(long id) {
    throw new AssertionError("The simulator reports each piece.");
  }

  @Override
  public void received(long id, int number, long bytes, boolean hasImmediate, int immediate) {
    posted.get((int) id).end(bytes);
  }

  @Override
  public void failed(long id, int number, Reason reason, String why) {
    posted.get((int) id).end(reason);
  }

  @Override
  public void peerClosed(int number, boolean dropped) {
    throw new AssertionError("The simulator carries no goodbye.");
  }

  @Override
  public void invalidated(long remoteKey) {
    throw new AssertionError("The simulator invalidates no key.");
  }

  @Override
  public void broken(int number, Reason reason, String why) {
    broken = Reason.CONNECTION_LOST;
  }

  @Override
  public void close() {
    connection.close();
    queue.close();
  }

  /** The bytes that some work moved, or the reason why it failed. */
  final class Outcome {
    private final long length;
    private Object result;

    private Outcome(long length) {
      this.length = length;
    }

    private void end(Object reported) {
      assertThat(result).as("an earlier report").isNull();
      result = reported;
    }

    boolean isDone() {
      while (queue.poll(End.this)) {
        Thread.onSpinWait();
      }
      return result != null || broken != null;
    }

    void succeeds() {
      assertThat(await()).isInstanceOf(Long.class);
    }

    void moves(long bytes) {
      assertThat(await()).isEqualTo(bytes);
    }

    void fails(Reason reason) {
      assertThat(await()).isEqualTo(reason);
    }

    private Object await() {
      long deadline = System.nanoTime() + Duration.ofSeconds(30).toNanos();
      while (!isDone()) {
        assertThat(deadline - System.nanoTime()).as("time left to wait").isPositive();
        LockSupport.parkNanos(100_000);
      }
      return result != null ? result : broken;
    }
  }

  private record OneBuffer(long id, Opcode opcode, Buffer local, long remoteAddress, long remoteKey)
      implements Work {
    @Override
    public int buffers() {
      return 1;
    }

    @Override
    public long address(int buffer) {
      return local.segment().address();
    }

    @Override
    public long length(int buffer) {
      return length();
    }

    @Override
    public long length() {
      return local.segment().byteSize();
    }

    @Override
    public long key(int buffer) {
      return local.keys().localKey();
    }

    @Override
    public boolean mayInline() {
      return false;
    }

    @Override
    public long operand() {
      return 0;
    }

    @Override
    public long expected() {
      return 0;
    }

    @Override
    public boolean hasImmediate() {
      return false;
    }

    @Override
    public int immediate() {
      return 0;
    }

    @Override
    public boolean fenced() {
      return false;
    }
  }
}
