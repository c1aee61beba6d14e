package io.pindown.driver.tcp.internal.setup;

import io.pindown.ListenOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.socket.PendingPeers;
import io.pindown.ffi.internal.socket.PendingPeers.Place;
import io.pindown.ffi.internal.socket.SocketHandshake;
import io.pindown.spi.connect.DriverListener;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * The port at which the {@link Meeting}s of one device are called. It is open only while one of
 * them waits. Callers get the time and the number of places that a listener gives by default.
 */
public final class MeetingPoint implements AutoCloseable {
  static final String NO_SUCH_ENDPOINT = "that endpoint is closed, or has another peer";
  static final int CALL_BYTES = 2 * MeetingAddress.TOKEN_BYTES;

  private static final ListenOptions LIMITS = ListenOptions.defaults();

  final boolean crc;
  final Duration connectTimeout;

  private final InetAddress host;

  // Guarded by this object's monitor.
  private final Map<UUID, Meeting> waiting = new HashMap<>();
  private @Nullable PendingPeers port;

  public MeetingPoint(InetAddress host, boolean crc, Duration connectTimeout) {
    this.host = host;
    this.crc = crc;
    this.connectTimeout = connectTimeout;
  }

  synchronized MeetingAddress join(Meeting meeting) {
    UUID token = UUID.randomUUID();
    if (port == null) {
      port = listen();
    }
    waiting.put(token, meeting);
    return new MeetingAddress(port.address(), token);
  }

  private PendingPeers listen() {
    try {
      DriverListener listener =
          SocketHandshake.connector(socket -> new PindownHandshake(socket, crc))
              .listen(new InetSocketAddress(host, 0), LIMITS);
      PendingPeers callers = new PendingPeers(listener, LIMITS.maxPending(), this::serve, _ -> {});
      callers.start(() -> {});
      return callers;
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

  @Override
  public synchronized void close() {
    if (port != null) {
      port.close();
      port = null;
    }
  }

  private void serve(Place place) {
    PindownHandshake handshake = (PindownHandshake) place.incoming;
    try {
      ByteBuffer tokens =
          handshake.awaitCall(System.nanoTime() + LIMITS.handshakeTimeout().toNanos());
      if (tokens.remaining() != CALL_BYTES) {
        throw new RefusalException("this port is an endpoint's, and not a listener's");
      }
      UUID called = MeetingAddress.getToken(tokens);
      UUID caller = MeetingAddress.getToken(tokens);
      Meeting meeting = find(called);
      // The port may close with this call, and would end it if it were still pending.
      place.free();
      if (called.equals(caller)) {
        handshake.answer();
        echo(handshake.finish().bytes().channel);
      } else {
        meeting.called(caller, handshake);
      }
    } catch (IOException | RuntimeException | Error e) {
      try (handshake) {
        handshake.reject(Objects.requireNonNullElse(e.getMessage(), "the handshake took too long"));
      } finally {
        place.free();
      }
    }
  }

  private synchronized Meeting find(UUID token) throws RefusalException {
    Meeting meeting = waiting.get(token);
    if (meeting == null) {
      throw new RefusalException(NO_SUCH_ENDPOINT);
    }
    return meeting;
  }

  /** Serves an endpoint that is its own peer, until it closes its socket. */
  private static void echo(SocketChannel channel) throws IOException {
    try (channel) {
      channel.configureBlocking(true);
      channel.socket().setSoTimeout(0);
      channel.socket().getInputStream().transferTo(channel.socket().getOutputStream());
    }
  }
}
