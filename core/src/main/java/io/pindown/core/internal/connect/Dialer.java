package io.pindown.core.internal.connect;

import static io.pindown.ffi.internal.socket.HandshakeThreads.THREADS;

import io.pindown.ConnectOptions;
import io.pindown.Disconnect;
import io.pindown.Disconnect.Cause;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.call.Housekeeping;
import io.pindown.spi.connect.KnownPeer;
import io.pindown.spi.connect.Outgoing;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** The client's side of one handshake. */
final class Dialer {
  private final Connectable end;
  private final InetSocketAddress listener;
  private final Duration timeout;
  private final long deadline;
  private final ConnectOptions options;
  private final Attempt attempt;
  private final CompletableFuture<Boolean> givenUp = new CompletableFuture<>();

  Dialer(Connectable end, InetSocketAddress listener, Duration timeout, ConnectOptions options) {
    this.end = end;
    this.listener = Objects.requireNonNull(listener, "listener");
    this.timeout = timeout;
    this.options = Objects.requireNonNull(options, "options");
    deadline = System.nanoTime() + Waits.nanos(timeout);
    attempt = new Attempt(end, () -> givenUp.complete(true));
  }

  /**
   * Connects, and waits. A virtual thread leaves the work to a platform thread, since a server
   * gives up on a client that has lost its carrier.
   */
  void connect() {
    if (!Thread.currentThread().isVirtual()) {
      run(null);
      return;
    }
    FutureTask<Void> task = new FutureTask<>(() -> run(null), null);
    Thread worker = Housekeeping.threads("pindown-handshake").unstarted(task);
    try {
      worker.start();
    } catch (OutOfMemoryError e) {
      throw failWithoutThread(e);
    }
    boolean interrupted = false;
    while (worker.isAlive()) {
      try {
        worker.join();
      } catch (InterruptedException _) {
        interrupted = true;
        worker.interrupt();
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    if (task.state() == Future.State.FAILED) {
      if (task.exceptionNow() instanceof Error error) {
        throw error;
      }
      throw (RuntimeException) task.exceptionNow().fillInStackTrace();
    }
  }

  private void run(@Nullable Runnable onReported) {
    try {
      Outgoing wire = end.handshakes().dial(listener, options);
      var _ = givenUp.thenRun(wire::close);
      attempt.establish(wire.connect(attempt, deadline), wire, onReported);
    } catch (IOException | RuntimeException | Error e) {
      PindownException why = explain(e);
      givenUp.complete(true);
      end.setUpFailed(why);
      if (e instanceof Error error) {
        throw error;
      }
      throw why;
    }
  }

  /** Connects on another thread. */
  void start() {
    try {
      // The work queue reports a failure.
      THREADS.execute(new FutureTask<>(() -> run(() -> {}), null));
    } catch (OutOfMemoryError e) {
      var _ = failWithoutThread(e);
    }
  }

  private PindownException failWithoutThread(OutOfMemoryError cause) {
    PindownException why = failure(Reason.OUT_OF_MEMORY, Handshakes.describe(cause), cause);
    end.setUpFailed(why);
    return why;
  }

  private PindownException explain(Throwable e) {
    Optional<Disconnect> ended = end.disconnection();
    if (ended.isPresent() && ended.get().cause() == Cause.CLOSED) {
      return failure(Reason.CLOSED, "our end, its queue or its domain was closed meanwhile", e);
    }
    if (ended.isPresent() && ended.get().cause() == Cause.FAILED && !attempt.isProbing()) {
      return failure(
          Reason.CONNECTION_LOST,
          "our own end broke meanwhile. " + ended.get().message().replaceFirst("\\.$", ""),
          e);
    }
    if (Thread.currentThread().isInterrupted()) {
      return failure(Reason.INTERRUPTED, "the thread was interrupted", e);
    }
    String why = Handshakes.describe(e);
    return switch (e) {
      case PindownException known -> known;
      case RefusalException _ -> failure(Reason.CONNECTION_REFUSED, why, e);
      case SocketTimeoutException _ -> failure(Reason.TIMEOUT, whyTimedOut(), e);
      case SSLException _ ->
          failure(
              Reason.CONNECTION_REFUSED,
              "TLS failed: %s. Each side needs a certificate that the other trusts, and the server's must name the host that is dialled"
                  .formatted(why),
              e);
      case IOException _ ->
          failure(
              Reason.CONNECTION_REFUSED,
              why + ". Check that a listener with the same handshake runs at that address and port",
              e);
      default -> failure(Reason.DEVICE_ERROR, why, e);
    };
  }

  private String whyTimedOut() {
    String within = " within " + Waits.millis(timeout) + " ms";
    return attempt.isProbing()
        ? Attempt.noDataPath(within)
        : "no answer%s. Check that a listener runs there, and that no firewall drops TCP to it"
            .formatted(within);
  }

  private PindownException failure(Reason reason, String why, Throwable cause) {
    return new PindownException(
        reason, "Cannot connect to %s: %s.".formatted(KnownPeer.format(listener), why), cause);
  }
}
