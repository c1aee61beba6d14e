package io.pindown.driver.tcp.internal.setup;

import io.pindown.ConnectOptions;
import io.pindown.EndpointAddress;
import io.pindown.driver.tcp.internal.setup.MeetingHandshake.Call;
import io.pindown.ffi.internal.socket.HandshakeSocket;
import io.pindown.spi.connect.KnownPeer;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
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
  private final StreamOwner owner;

  /** The calls that came before {@link #connect} said whose is wanted, by the caller's token. */
  private final Map<UUID, MpaStream> early = new HashMap<>();

  private @Nullable MeetingAddress own;
  private @Nullable UUID peer;
  private @Nullable HandshakeSocket dialling;
  private boolean requestSent;
  private boolean over;

  Meeting(MeetingPoint point, StreamOwner owner) {
    this.point = point;
    this.owner = owner;
  }

  /** Returns what the peer connects to. The first call may open the device's port. */
  public synchronized EndpointAddress address() {
    return own().toEndpointAddress();
  }

  private MeetingAddress own() {
    if (own == null) {
      own = over ? point.unreachable() : point.join(this);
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
    point.after(dialsFirst(other.token()) ? 0 : SECOND_CALL_MILLIS, () -> dial(other));
    peer = other.token();
    closeEarlyCalls();
  }

  private boolean dialsFirst(UUID other) {
    return own().token().compareTo(other) <= 0;
  }

  private void dial(MeetingAddress other) {
    long deadline = point.dialDeadline();
    try {
      HandshakeSocket socket = openSocket(other);
      if (socket != null) {
        socket.start(deadline);
        Call call = beginCall(other.token());
        dialled(new MeetingHandshake(socket, point.terms).call(call, deadline));
      }
    } catch (IOException | RuntimeException | Error e) {
      dialFailed(other, e);
    }
  }

  private synchronized @Nullable HandshakeSocket openSocket(MeetingAddress other)
      throws IOException {
    dialling = over ? null : HandshakeSocket.to(other.port(), ConnectOptions.defaults());
    return dialling;
  }

  private synchronized Call beginCall(UUID other) {
    requestSent = true;
    return new Call(other, own().token());
  }

  private synchronized void dialled(MpaStream stream) {
    if (!over) {
      dialling = null;
      establish(stream);
    }
  }

  private synchronized void dialFailed(MeetingAddress other, Throwable cause) {
    stopDialling();
    if (!over) {
      String why =
          "the peer at %s cannot be reached (%s). It has closed or died, or else each side needs its own address, as in fabric:tcp?address=10.0.0.5"
              .formatted(
                  KnownPeer.format(other.port()),
                  cause instanceof SocketTimeoutException ? "no answer" : cause.getMessage());
      point.after(LAST_CHANCE_MILLIS, () -> fail(why));
    }
  }

  private synchronized void fail(String why) {
    if (!over) {
      close();
      owner.failed(why);
    }
  }

  /** Answers a call, or throws why not. */
  synchronized void called(UUID caller, MeetingHandshake handshake) throws IOException {
    if (over || (peer != null && !peer.equals(caller)) || early.size() == MAX_EARLY_CALLS) {
      throw new RefusalException(MeetingPoint.NO_SUCH_ENDPOINT);
    }
    if (early.containsKey(caller) || (requestSent && !dialsFirst(caller))) {
      throw new RefusalException("another call between these endpoints is under way");
    }
    if (peer == null) {
      early.put(caller, handshake.answer());
    } else {
      establish(handshake.answer());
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

  /** Gives up, without waiting. The owner is told nothing afterwards. It may be repeated. */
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
