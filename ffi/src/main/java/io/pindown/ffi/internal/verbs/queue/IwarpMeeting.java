package io.pindown.ffi.internal.verbs.queue;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.verbs.cm.CmConnector;
import io.pindown.ffi.internal.verbs.cm.CmListener;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.connect.Incoming;
import io.pindown.spi.connect.LocalEnd;
import io.pindown.spi.connect.Outgoing;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Connects two iWARP queue pairs that have exchanged addresses, although iWARP connects only
 * through rdma_cm. Each listens on a port of its own, which is in its address. The one with the
 * lower address dials the other, on a thread that ends once they are connected.
 *
 * <p>The side that listened must not send before the other has. So the dialler first knocks at the
 * other's {@link Mailbox}, and the other waits for that.
 */
final class IwarpMeeting implements LocalEnd {
  private static final int BACKLOG = 4;
  private static final long LOOK_AGAIN_NANOS = 200_000;

  private final VerbsConnection connection;
  private final CmConnector connector;
  private final CmListener listener;

  private static final long SLICE_NANOS = 100_000_000;

  /** When to stop waiting for the peer to dial. */
  private final AtomicLong requestDeadline = new AtomicLong();

  // Guarded by this object's monitor.
  private @Nullable Thread thread;
  private boolean closed;

  IwarpMeeting(VerbsConnection connection, CmConnector connector, InetAddress own) {
    this.connection = connection;
    this.connector = connector;
    try {
      listener = connector.listen(new InetSocketAddress(own, 0), BACKLOG);
    } catch (IOException e) {
      throw new PindownException(
          Reason.UNAVAILABLE,
          "Cannot listen for the peer at %s: %s.".formatted(own.getHostAddress(), e.getMessage()),
          e);
    }
  }

  /** Returns whether the first of two sides is the one that dials. */
  static boolean dials(QueuePairAddress own, QueuePairAddress peer) {
    int order = Arrays.compare(own.gid().bytes(), peer.gid().bytes());
    return order != 0 ? order < 0 : own.lid() < peer.lid();
  }

  int port() {
    return listener.address().getPort();
  }

  /** Starts to connect. Either the action runs, or the connection is broken off. */
  synchronized void start(
      QueuePairAddress own, QueuePairAddress peer, Duration timeout, Runnable onConnected) {
    Mailbox signal = connection.pair.mailbox();
    long deadline = System.nanoTime() + timeout.toNanos();
    requestDeadline.set(deadline);
    Runnable meet =
        () -> {
          try {
            if (dials(own, peer)) {
              dial(peer, greeting(own, peer), deadline);
            } else {
              await(greeting(peer, own), signal, deadline);
            }
            onConnected.run();
          } catch (IOException | RuntimeException | Error e) {
            String why = e instanceof SocketTimeoutException ? "the time ran out" : e.getMessage();
            connection.breakage.breakOff(
                Failure.lost(
                    "the two sides did not connect (%s). The peer has died, closed its endpoint or not connected yet, or a firewall drops TCP to its port"
                        .formatted(why)));
          } finally {
            listener.close();
          }
        };
    thread =
        Thread.ofPlatform()
            .daemon()
            .inheritInheritableThreadLocals(false)
            .name("pindown-connect")
            .start(meet);
  }

  /** Gives the peer at most this much longer to dial, as a transfer is waiting. */
  void hurry(Duration patience) {
    long sooner = System.nanoTime() + patience.toNanos();
    requestDeadline.updateAndGet(later -> sooner - later < 0 ? sooner : later);
  }

  /** After this, the thread no longer touches the queue pair. */
  synchronized void close() {
    closed = true;
    listener.close();
    if (thread != null) {
      thread.interrupt();
    }
  }

  @Override
  public synchronized void prepare(Consumer<DriverConnection> step) {
    if (closed) {
      throw new PindownException(Reason.CLOSED, "The endpoint is closed.");
    }
    step.accept(connection);
  }

  @Override
  public void connect(Consumer<DriverConnection> step) {
    prepare(step);
  }

  @Override
  public void probe(long deadline) {
    throw new UnsupportedOperationException("rdma_cm's handshake has no probe");
  }

  private void dial(QueuePairAddress peer, byte[] greeting, long deadline) throws IOException {
    Outgoing wire =
        connector.dial(new InetSocketAddress(peer.gid().address(), peer.lid()), greeting);
    try {
      var _ = wire.connect(this, deadline);
    } catch (IOException | RuntimeException | Error e) {
      wire.close();
      throw e;
    }
  }

  private void await(byte[] greeting, Mailbox signal, long deadline) throws IOException {
    while (!accept(nextRequest(), greeting, deadline)) {
      // That was a stranger.
    }
    while (!signal.wasKnockedAt()) {
      if (Thread.interrupted()
          || connection.breakage.cause() != null
          || deadline - System.nanoTime() < 0) {
        throw new SocketTimeoutException();
      }
      LockSupport.parkNanos(LOOK_AGAIN_NANOS);
    }
  }

  private Incoming nextRequest() throws IOException {
    while (true) {
      try {
        return listener.next(System.nanoTime() + SLICE_NANOS);
      } catch (SocketTimeoutException e) {
        if (requestDeadline.get() - System.nanoTime() < 0) {
          throw e;
        }
      }
    }
  }

  private boolean accept(Incoming request, byte[] greeting, long deadline) throws IOException {
    boolean accepted = false;
    try {
      if (Arrays.equals(request.awaitRequest(deadline).greeting(), greeting)) {
        request.accept(this, new byte[0], deadline);
        accepted = true;
      } else {
        request.reject("its endpoint is connected to another address");
      }
      return accepted;
    } finally {
      if (!accepted) {
        request.close();
      }
    }
  }

  /** The random numbers of both addresses show that the dialler has been given ours. */
  private static byte[] greeting(QueuePairAddress dialler, QueuePairAddress listener) {
    return ByteBuffer.allocate(8)
        .putInt(dialler.firstPacket())
        .putInt(listener.firstPacket())
        .array();
  }
}
