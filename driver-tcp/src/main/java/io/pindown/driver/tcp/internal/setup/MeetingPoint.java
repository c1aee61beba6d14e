package io.pindown.driver.tcp.internal.setup;

import static io.pindown.ffi.internal.socket.HandshakeThreads.THREADS;

import io.pindown.ListenOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.driver.tcp.internal.setup.MeetingHandshake.Call;
import io.pindown.ffi.internal.socket.HandshakeSocket;
import io.pindown.ffi.internal.socket.SocketListener;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The port at which the {@link Meeting}s of one device are called. It is open only while one of
 * them waits. Callers get the time and the number of places that a listener gives by default.
 */
final class MeetingPoint implements AutoCloseable {
  static final String NO_SUCH_ENDPOINT = "that endpoint is closed, or has another peer";

  private static final ListenOptions LIMITS = ListenOptions.defaults();
  private static final long RETRY_NANOS = 100_000_000;

  final Terms terms;

  private final InetAddress host;
  private final long dialNanos;

  // Guarded by this object's monitor.
  private final Map<UUID, Meeting> waiting = new HashMap<>();

  /** Those whose request has not come yet. */
  private final Set<HandshakeSocket> callers = new HashSet<>();

  private @Nullable SocketListener listener;

  MeetingPoint(InetAddress host, Terms terms, Duration connectTimeout) {
    this.host = host;
    this.terms = terms;
    dialNanos = Math.min(TimeUnit.NANOSECONDS.convert(connectTimeout), Long.MAX_VALUE / 2);
  }

  long dialDeadline() {
    return System.nanoTime() + dialNanos;
  }

  void after(long millis, Runnable task) {
    CompletableFuture.delayedExecutor(millis, TimeUnit.MILLISECONDS, THREADS).execute(task);
  }

  /** Returns the address of an endpoint that no longer takes calls. */
  MeetingAddress unreachable() {
    return new MeetingAddress(new InetSocketAddress(host, 0), UUID.randomUUID());
  }

  synchronized MeetingAddress join(Meeting meeting) {
    UUID token = UUID.randomUUID();
    if (listener == null) {
      listener = listen();
    }
    waiting.put(token, meeting);
    return new MeetingAddress(listener.address(), token);
  }

  private SocketListener listen() {
    try {
      SocketListener port = new SocketListener(new InetSocketAddress(host, 0), LIMITS);
      try {
        THREADS.execute(() -> acceptAll(port));
      } catch (Throwable e) {
        port.close();
        throw e;
      }
      return port;
    } catch (IOException e) {
      throw new PindownException(
          Reason.UNAVAILABLE,
          "Cannot open a port on %s for an endpoint's address: %s. Check the option address, and ulimit -n."
              .formatted(host.getHostAddress(), e.getMessage()),
          e);
    }
  }

  synchronized void leave(UUID token) {
    if (waiting.remove(token) != null && waiting.isEmpty()) {
      close();
    }
  }

  private void acceptAll(SocketListener port) {
    while (isCurrent(port)) {
      HandshakeSocket socket = null;
      try {
        socket = port.accept();
        admit(port, socket);
      } catch (IOException | InterruptedException | RuntimeException | Error _) {
        if (socket != null) {
          socket.close();
          forget(socket);
        }
        LockSupport.parkNanos(isCurrent(port) ? RETRY_NANOS : 0);
      }
    }
  }

  private synchronized boolean isCurrent(SocketListener port) {
    return port.equals(listener);
  }

  private synchronized void admit(SocketListener port, HandshakeSocket socket)
      throws InterruptedException {
    while (isFull()) {
      wait();
    }
    if (isCurrent(port)) {
      callers.add(socket);
      THREADS.execute(() -> serve(socket));
    } else {
      socket.close();
    }
  }

  private synchronized boolean isFull() {
    return callers.size() >= LIMITS.maxPending();
  }

  private void serve(HandshakeSocket socket) {
    long deadline = System.nanoTime() + LIMITS.handshakeTimeout().toNanos();
    MeetingHandshake handshake = new MeetingHandshake(socket, terms);
    try {
      socket.giveWayIf(this::isFull);
      Call call = handshake.awaitCall(deadline);
      Meeting meeting = take(socket, call.to());
      if (call.to().equals(call.from())) {
        echo(handshake.answer().bytes().channel());
      } else {
        meeting.called(call.from(), handshake);
      }
    } catch (IOException | RuntimeException | Error e) {
      try (socket) {
        handshake.reject(Objects.requireNonNullElse(e.getMessage(), "the handshake took too long"));
      } finally {
        forget(socket);
      }
    }
  }

  /** Serves an endpoint that is its own peer, until it closes its socket. */
  private static void echo(SocketChannel channel) throws IOException {
    try (channel) {
      channel.configureBlocking(true);
      channel.socket().setSoTimeout(0);
      channel.socket().getInputStream().transferTo(channel.socket().getOutputStream());
    }
  }

  private synchronized Meeting take(HandshakeSocket socket, UUID token) throws RefusalException {
    Meeting meeting = waiting.get(token);
    if (meeting == null) {
      throw new RefusalException(NO_SUCH_ENDPOINT);
    }
    forget(socket);
    return meeting;
  }

  private synchronized void forget(HandshakeSocket socket) {
    callers.remove(socket);
    notifyAll();
  }

  @Override
  public synchronized void close() {
    if (listener != null) {
      listener.close();
      listener = null;
    }
    callers.forEach(HandshakeSocket::close);
    callers.clear();
    notifyAll();
  }
}
