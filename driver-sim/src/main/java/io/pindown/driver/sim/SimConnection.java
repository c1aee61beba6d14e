package io.pindown.driver.sim;

import io.pindown.EndpointAddress;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.driver.sim.Faults.Step;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.ConnectionLimits.Ordering;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.Work;
import io.pindown.spi.Work.Opcode;
import io.pindown.spi.model.EmulatedAdapter.Use;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One end of a simulated reliable connection.
 *
 * <p>One thread at a time runs its send queue, in order. That is the thread which makes work
 * possible, by flushing it or the receive that it waits for. If the device has a delay or a hook it
 * is a thread of its own, because the core holds a lock during a flush.
 */
@SuppressWarnings("ReferenceEquality")
final class SimConnection implements DriverConnection {
  /** How long a peer may take to connect back before a heartbeat, if one is asked for, fails. */
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(30);

  /** A delay is slept in such steps, so that a closed connection's thread ends soon. */
  private static final long LONGEST_SLEEP_NANOS = 10_000_000;

  final SimDevice device;
  private final SimQueue queue;
  private final int number;
  private final ConnectionLimits limits;

  private final EndpointAddress address = Fabric.newAddress();

  // Guarded by Fabric.LOCK.
  private final Queue<PostedWork> sends = new ArrayDeque<>(2);
  final ReceiveQueue receives;
  private final List<SimConnection> connectedHere = new ArrayList<>(1);
  private @Nullable SimConnection peer;
  private boolean running;

  /** The work whose delay and hook are over, so that they are not repeated if it has to wait. */
  private @Nullable PostedWork pastFaults;

  /** Why the connection is broken, as a clause. It is set once, under the lock. */
  private volatile @Nullable String broken;

  volatile boolean closed;

  SimConnection(SimQueue queue, int number, EndpointOptions options, ReceiveQueue receives) {
    this.queue = queue;
    device = queue.domain.device;
    this.number = number;
    this.receives = receives;
    // No heartbeat is needed: a peer that goes away says so at once.
    limits =
        new ConnectionLimits(
            options.sendQueueDepth(),
            options.receiveQueueDepth(),
            device.capabilities().maxMessageLength(),
            Ordering.FULL,
            Duration.ZERO,
            CONNECT_TIMEOUT);
    Fabric.CONNECTIONS.put(address, this);
  }

  @Override
  public EndpointAddress address() {
    return address;
  }

  @Override
  public ConnectionLimits limits() {
    return limits;
  }

  @Override
  public void connect(EndpointAddress other) {
    SimConnection found = Fabric.find(other);
    synchronized (Fabric.LOCK) {
      if (found == null || found.broken != null) {
        breakConnection(Reason.CONNECTION_LOST, "the peer was gone before the connection was made");
      } else {
        found.connectedHere.add(this);
        peer = found;
      }
    }
  }

  @Override
  public void post(Work work) {
    if (work.opcode() == Opcode.RECEIVE) {
      queue.postReceive(receives, work);
      return;
    }
    PostedWork copy = PostedWork.copyOf(work);
    queue.unflushed.add(this::startSendQueue);
    synchronized (Fabric.LOCK) {
      if (broken == null) {
        sends.add(copy);
      }
    }
  }

  @Override
  public void close() {
    closed = true;
    try {
      synchronized (Fabric.LOCK) {
        breakConnection(Reason.CONNECTION_LOST, "one of its endpoints was closed");
        if (peer != null) {
          peer.connectedHere.remove(this);
        }
      }
    } finally {
      synchronized (device.bus) {
        // With the bus held no burst is under way, and every later one sees the broken connection.
        Fabric.CONNECTIONS.remove(address);
      }
    }
  }

  /** Moves a burst at this end, unless the connection is broken. */
  void move(PostedWork.Buffer range, Use use, Direction direction, MemorySegment burst) {
    synchronized (device.bus) {
      String why = broken;
      if (why != null) {
        throw lost(why);
      }
      device.bus.move(queue.domain.number, range, use, direction, burst);
    }
  }

  /** Breaks this end and those that connected to it. The caller holds the lock. */
  private void breakConnection(Reason reason, String why) {
    breakThisEnd(reason, why);
    breakPeers();
  }

  void breakPeers() {
    for (SimConnection other : connectedHere) {
      other.breakThisEnd(Reason.CONNECTION_LOST, "the peer closed its endpoint, or its end broke");
    }
  }

  void breakThisEnd(Reason reason, String why) {
    if (broken == null) {
      broken = why;
      sends.clear();
      if (peer != null) {
        peer.receives.stopWaiting(this);
      }
      if (!closed) {
        queue.report(this, null, sink -> sink.broken(number, reason, why));
      }
    }
  }

  /** Runs what is in the send queue, unless another thread is doing so. */
  void startSendQueue() {
    int waiting;
    synchronized (Fabric.LOCK) {
      if (running || sends.isEmpty()) {
        return;
      }
      running = true;
      waiting = sends.size();
    }
    // The caller runs only what is there now. Otherwise a peer that keeps posting would keep it.
    if (device.faults.mayBlockTransfers() || !runSendQueue(waiting)) {
      try {
        Thread.ofPlatform().daemon().name("pindown-sim").start(() -> runSendQueue(Long.MAX_VALUE));
      } catch (RuntimeException | Error e) {
        synchronized (Fabric.LOCK) {
          breakConnection(Reason.DEVICE_ERROR, "the simulator could not start a thread: " + e);
        }
      }
    }
  }

  /** Returns false if work is left after this many pieces. The queue then still needs a thread. */
  private boolean runSendQueue(long most) {
    for (long done = 0; ; done++) {
      PostedWork work;
      SimConnection other;
      synchronized (Fabric.LOCK) {
        work = sends.peek();
        other = peer != null && peer.peer == this ? peer : null;
        if (work == null || (other != null && !mayStart(work, other))) {
          running = false;
          return true;
        }
      }
      if (done == most) {
        return false;
      }
      run(work, other);
    }
  }

  private boolean mayStart(PostedWork work, SimConnection other) {
    return !work.needsReceive() || other.receives.isReadyFor(this);
  }

  /** Runs the first work of the send queue, and leaves it there if it has to wait after all. */
  private void run(PostedWork work, @Nullable SimConnection other) {
    PostedWork receive = null;
    try {
      if (other == null) {
        throw lost("the peer is gone or has not connected to this endpoint");
      }
      boolean movesBytes = work.opcode() != Opcode.PROBE;
      if (movesBytes && pastFaults != work) {
        pastFaults = work;
        awaitDelay();
        device.faults.at(Step.TRANSFER);
      }
      if (!device.portActive || !other.device.portActive) {
        throw lost(
            device.portActive ? "the peer does not answer" : "port 1 of this device is down");
      }
      // Only now is the receive taken, so that a hook which blocks holds no shared receive.
      synchronized (Fabric.LOCK) {
        if (broken != null || !mayStart(work, other)) {
          return;
        }
        receive = work.needsReceive() ? other.receives.take() : null;
      }
      if (movesBytes) {
        DmaEngine.run(work, this, other, receive);
      }
      succeed(work, other, receive);
    } catch (RuntimeException | Error e) {
      // A model or a hook may throw anything, and work that is never reported is a hang.
      fail(work, other, receive, e);
    }
  }

  private void succeed(PostedWork work, SimConnection other, @Nullable PostedWork receive) {
    synchronized (Fabric.LOCK) {
      if (receive != null) {
        long bytes = work.opcode() == Opcode.SEND ? work.length() : 0;
        boolean has = work.immediate().isPresent();
        int data = work.immediate().orElse(0);
        other.queue.report(
            other, receive, sink -> sink.received(receive.id(), other.number, bytes, has, data));
      }
      if (broken == null) {
        queue.report(this, null, sink -> sink.succeeded(work.id()));
        sends.remove();
      }
    }
  }

  private void fail(
      PostedWork work, @Nullable SimConnection other, @Nullable PostedWork receive, Throwable e) {
    PindownException failure =
        e instanceof PindownException known
            ? known
            : new PindownException(Reason.DEVICE_ERROR, "The simulated device failed: " + e, e);
    String why = "a transfer failed (" + failure.reason() + ")";
    synchronized (Fabric.LOCK) {
      if (other != null && receive != null) {
        PindownException cause = failure.reason() == Reason.TOO_LARGE ? failure : lost(why);
        other.queue.report(other, receive, other.failure(receive, cause));
      }
      if (broken == null) {
        queue.report(this, null, failure(work, failure));
      }
      breakConnection(Reason.CONNECTION_LOST, why);
    }
  }

  /** Turns the sentence of a model's or a hook's exception into a clause for the core's message. */
  private Consumer<CompletionSink> failure(PostedWork work, PindownException cause) {
    return sink -> {
      String text = String.valueOf(cause.getMessage()).replaceFirst("\\.$", "");
      boolean capitalized = text.length() > 1 && !Character.isUpperCase(text.charAt(1));
      String clause =
          capitalized ? Character.toLowerCase(text.charAt(0)) + text.substring(1) : text;
      sink.failed(work.id(), number, cause.reason(), clause);
    };
  }

  private void awaitDelay() {
    long end = System.nanoTime() + device.faults.delayNanos;
    for (long left; broken == null && (left = end - System.nanoTime()) > 0; ) {
      LockSupport.parkNanos(Math.min(left, LONGEST_SLEEP_NANOS));
    }
  }

  private static PindownException lost(String why) {
    return new PindownException(Reason.CONNECTION_LOST, why);
  }
}
