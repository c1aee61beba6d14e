package io.pindown.driver.tcp.internal.setup;

import static io.pindown.ffi.internal.socket.HandshakeThreads.THREADS;

import io.pindown.ConnectOptions;
import io.pindown.EndpointAddress;
import io.pindown.ffi.internal.socket.HandshakeSocket;
import io.pindown.spi.connect.KnownPeer;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Gets a socket for a connection whose address travels over the application's own channel. It is
 * enough that one side can reach the other: the one with the lower token dials at once, and the
 * other a moment later if it has not been called. Where the two calls cross, the later one wins.
 *
 * <p>Any thread may call it. Its monitor guards its state, and is taken before that of the {@link
 * MeetingPoint}.
 */
public final class Meeting implements AutoCloseable {
  static final long SECOND_CALL_MILLIS = 250;

  /** How long we wait for the peer's call after ours has failed. */
  private static final long LAST_CHANCE_MILLIS = 2000;

  private static final int MAX_EARLY_CALLS = 4;

  private final MeetingPoint point;
  private final MpaStream.Owner owner;

  /** The calls that came before {@link #connect} said whose is wanted, by the caller's token. */
  private final Map<UUID, MpaStream> early = new HashMap<>();

  private @Nullable MeetingAddress own;
  private @Nullable UUID peer;
  private @Nullable HandshakeSocket dialling;
  private boolean requestSent;
  private boolean over;

  /** Creates a meeting, which costs nothing until it is used. */
  public Meeting(MeetingPoint point, MpaStream.Owner owner) {
    this.point = point;
    this.owner = owner;
  }

  /** Returns what the peer connects to. The first call may open the device's port. */
  public synchronized EndpointAddress address() {
    return own().toEndpointAddress();
  }

  private MeetingAddress own() {
    if (own == null) {
      own = point.join(this);
    }
    return own;
  }

  /** Starts to connect, and returns at once. The owner is told the result. */
  public synchronized void connect(EndpointAddress address) {
    MeetingAddress other = MeetingAddress.of(address);
    MpaStream stream = early.remove(other.token());
    if (stream != null) {
      establish(stream);
      return;
    }
    after(dialsFirst(other.token()) ? 0 : SECOND_CALL_MILLIS, () -> dial(other));
    peer = other.token();
    closeEarlyCalls();
  }

  private static void after(long millis, Runnable task) {
    CompletableFuture.delayedExecutor(millis, TimeUnit.MILLISECONDS, THREADS).execute(task);
  }

  private boolean dialsFirst(UUID other) {
    return own().token().compareTo(other) <= 0;
  }

  private void dial(MeetingAddress other) {
    try {
      HandshakeSocket socket = openSocket(other);
      socket.start(System.nanoTime() + point.connectTimeout.toNanos());
      PindownHandshake handshake = new PindownHandshake(socket, point.crc);
      handshake.call(beginCall(other));
      dialled(handshake.finish());
    } catch (IOException | RuntimeException | Error e) {
      dialFailed(other, e instanceof SocketTimeoutException ? "no answer" : e.getMessage());
    }
  }

  private synchronized HandshakeSocket openSocket(MeetingAddress other) throws IOException {
    if (over) {
      throw new ClosedChannelException();
    }
    dialling = new HandshakeSocket(other.port(), ConnectOptions.defaults());
    return dialling;
  }

  /** Returns the end of the request: the token of the endpoint that is called, and ours. */
  private synchronized byte[] beginCall(MeetingAddress other) {
    requestSent = true;
    return own().putToken(other.putToken(ByteBuffer.allocate(MeetingPoint.CALL_BYTES))).array();
  }

  private synchronized void dialled(MpaStream stream) {
    if (!over) {
      dialling = null;
      establish(stream);
    }
  }

  private synchronized void dialFailed(MeetingAddress other, @Nullable String cause) {
    stopDialling();
    if (!over) {
      after(LAST_CHANCE_MILLIS, () -> fail(other, cause));
    }
  }

  private synchronized void fail(MeetingAddress other, @Nullable String cause) {
    if (!over) {
      close();
      owner.failed(
          "the peer at %s cannot be reached (%s). It has closed or died, or else each side needs its own address, as in fabric:tcp?address=10.0.0.5"
              .formatted(KnownPeer.format(other.port()), cause));
    }
  }

  /** Answers a call, or throws why not. */
  synchronized void called(UUID caller, PindownHandshake handshake) throws IOException {
    if (over || (peer != null && !peer.equals(caller)) || early.size() == MAX_EARLY_CALLS) {
      throw new RefusalException(MeetingPoint.NO_SUCH_ENDPOINT);
    }
    if (early.containsKey(caller) || (requestSent && !dialsFirst(caller))) {
      throw new RefusalException("another call between these endpoints is under way");
    }
    handshake.answer();
    if (peer == null) {
      early.put(caller, handshake.finish());
    } else {
      establish(handshake.finish());
    }
  }

  private void establish(MpaStream stream) {
    close();
    owner.established(stream);
  }

  private void stopDialling() {
    requestSent = false;
    if (dialling != null) {
      dialling.close();
      dialling = null;
    }
  }

  private void closeEarlyCalls() {
    early.values().forEach(stream -> stream.bytes().close());
    early.clear();
  }

  /** Gives up, and waits for no peer. The owner is told nothing afterwards. It may be repeated. */
  @Override
  public synchronized void close() {
    over = true;
    stopDialling();
    closeEarlyCalls();
    if (own != null) {
      point.leave(own.token());
    }
  }
}
