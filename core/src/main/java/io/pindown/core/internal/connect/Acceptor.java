package io.pindown.core.internal.connect;

import static io.pindown.ffi.internal.socket.HandshakeThreads.THREADS;

import io.pindown.Endpoint;
import io.pindown.ListenOptions;
import io.pindown.ListenSocket;
import io.pindown.core.internal.call.Housekeeping;
import io.pindown.core.internal.connect.PendingPeers.Place;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.spi.connect.DriverListener;
import io.pindown.spi.connect.Incoming;
import io.pindown.spi.connect.KnownPeer;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A listener, and the thread that starts an {@link Arrival} for each of its peers. */
public final class Acceptor implements ListenSocket {
  /** The pause after a failed accept, as when the process has no free descriptor. */
  private static final long RETRY_NANOS = 100_000_000;

  final Handshakes handshakes;
  final ListenOptions options;
  final Supplier<Connectable> newEnd;
  final @Nullable BiConsumer<Endpoint, Runnable> onEndpoint;
  final PendingPeers pending;

  private final Consumer<ListenSocket> onClose;
  private final DriverListener listener;
  private final Thread thread;
  private volatile boolean closed;

  /**
   * Binds the address. Call {@link #start} next.
   *
   * @param newEnd creates our end where the admission names none
   * @param onEndpoint takes each connected endpoint, and what to run when the application has taken
   *     it. It is null for a work queue's listener.
   */
  public Acceptor(
      Handshakes handshakes,
      InetSocketAddress address,
      ListenOptions options,
      Supplier<Connectable> newEnd,
      @Nullable BiConsumer<Endpoint, Runnable> onEndpoint,
      Consumer<ListenSocket> onClose) {
    this.handshakes = handshakes;
    this.options = options;
    this.newEnd = newEnd;
    this.onEndpoint = onEndpoint;
    this.onClose = onClose;
    pending = new PendingPeers(options.maxPending());
    thread = Housekeeping.threads("pindown-listener").unstarted(this::acceptAll);
    listener = handshakes.bind(address, options);
  }

  /** Runs the owner's last step and starts to accept. If either throws, the listener is closed. */
  public void start(Runnable register) {
    try {
      register.run();
      thread.start();
    } catch (Throwable e) {
      close();
      throw e;
    }
  }

  @Override
  public InetSocketAddress address() {
    return listener.address();
  }

  private void acceptAll() {
    boolean failing = false;
    while (!closed) {
      try {
        acceptOne();
        failing = false;
      } catch (IOException | InterruptedException | RuntimeException | Error e) {
        if (!closed && !failing) {
          warn(e);
        }
        failing = true;
        LockSupport.parkNanos(closed ? 0 : RETRY_NANOS);
      }
    }
  }

  private void warn(Throwable cause) {
    try {
      Telemetry.LOG.log(Level.WARNING, this + " cannot take a peer, and keeps trying.", cause);
    } catch (RuntimeException | Error _) {
      // Logging needs the heap or the descriptor that has run out.
    }
  }

  private void acceptOne() throws IOException, InterruptedException {
    Incoming incoming = listener.next();
    Place place = null;
    try {
      place = pending.admit(incoming);
      if (place == null) {
        incoming.close();
      } else {
        THREADS.execute(new Arrival(this, place));
      }
    } catch (Throwable e) {
      try (incoming) {
        if (place != null) {
          place.free();
        }
        incoming.reject("the server is short of threads or memory");
      }
      throw e;
    }
  }

  @Override
  public void close() {
    closed = true;
    listener.close();
    pending.close();
    LockSupport.unpark(thread);
    // The port stays bound until the thread has left its accept.
    boolean interrupted = false;
    while (thread.isAlive()) {
      try {
        thread.join();
      } catch (InterruptedException _) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    onClose.accept(this);
  }

  @Override
  public String toString() {
    return "ListenSocket[" + KnownPeer.format(address()) + "]";
  }
}
