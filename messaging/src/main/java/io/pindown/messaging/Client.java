package io.pindown.messaging;

import io.pindown.ConnectOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a session with one server. When the session ends it connects again, with waits that double
 * up to a second, until it is closed. Any thread may use it, and it closes with its messenger.
 */
public final class Client implements AutoCloseable {
  private final Messenger messenger;
  private final Loop loop;
  private final InetSocketAddress server;
  private final ConnectOptions options;
  private final Handler handler;
  private final Backoff backoff = new Backoff();

  /** The open session, or the next one. It fails once the client is closed. */
  private volatile CompletableFuture<OpenSession> current = new CompletableFuture<>();

  private volatile String lastFailure = "The first attempt is not done.";
  private @Nullable OpenSession newest;

  Client(Messenger messenger, InetSocketAddress server, ConnectOptions options, Handler handler) {
    this.messenger = messenger;
    this.loop = messenger.loop;
    this.server = server;
    this.options = options;
    this.handler = handler;
  }

  /**
   * Returns the open session, and waits for one if there is none. Ask for it anew for each piece of
   * work, and use a key only in the session that gave it.
   *
   * @throws PindownException with {@code TIMEOUT} and the reason why the last attempt failed, or
   *     with {@code INTERRUPTED} or {@code CLOSED}
   */
  public Session session(Duration timeout) {
    CompletableFuture<OpenSession> session = current;
    if (!session.isDone()) {
      loop.requireMayBlock();
      try {
        return session.get(Loop.deadline(timeout) - System.nanoTime(), TimeUnit.NANOSECONDS);
      } catch (TimeoutException e) {
        throw new PindownException(
            Reason.TIMEOUT,
            "There is no session with %s after %d ms. %s"
                .formatted(server, timeout.toMillis(), lastFailure));
      } catch (InterruptedException e) {
        throw Job.interrupted();
      } catch (ExecutionException _) {
        // Thrown below.
      }
    }
    return Loop.join(session);
  }

  /** Stops connecting, and closes the session as {@link Session#close} does. */
  @Override
  public void close() {
    loop.invoke(() -> stop(new PindownException(Reason.CLOSED, "The client is closed.")));
    // After stop, nothing changes this field.
    if (newest != null) {
      newest.close();
    }
  }

  void stop(PindownException cause) {

    current.completeExceptionally(cause);
    current = CompletableFuture.failedFuture(cause);
    messenger.clients.remove(this);
  }

  void connect() {
    if (current.isCompletedExceptionally()) {
      return;
    }
    long start = System.nanoTime();
    OpenSession session;
    try {
      session = new OpenSession(messenger, messenger.home, options.endpointOptions(), handler);
    } catch (PindownException e) {
      retry(e);
      return;
    }
    newest = session;
    var _ = session.connected.thenRun(() -> current.complete(session));
    var _ =
        session.closing.thenAccept(cause -> {
          // A server that takes clients and drops them at once must not be called in a tight loop.
          if (session.connected.isDone() && System.nanoTime() - start > Backoff.LONGEST_NANOS) {
            backoff.reset();
          }
          retry(cause);
        });
    session.connect(server, options);
  }

  private void retry(PindownException cause) {
    if (!current.isCompletedExceptionally()) {
      lastFailure = String.valueOf(cause.getMessage());
      current = current.isDone() ? new CompletableFuture<>() : current;
      var _ = loop.at(backoff.next(), this::connect);
    }
  }
}
