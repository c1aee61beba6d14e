package io.pindown.driver.tcp.internal;

import io.pindown.EndpointAddress;
import io.pindown.PindownException.Reason;
import io.pindown.driver.tcp.internal.rdmap.Buffers;
import io.pindown.driver.tcp.internal.rdmap.LowerLayer;
import io.pindown.driver.tcp.internal.rdmap.RdmapStream;
import io.pindown.driver.tcp.internal.setup.Meeting;
import io.pindown.driver.tcp.internal.setup.MpaStream;
import io.pindown.driver.tcp.internal.setup.StreamOwner;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.Work;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Selector;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One connection. It joins a stream to the socket that a handshake hands over, and notices a silent
 * peer. Work that is posted before then waits.
 */
final class TcpConnection implements DriverConnection, StreamOwner, LowerLayer {
  private static final int RECEIVE_DEPTH = 1 << 20;

  /** How long a peer gets to close after our terminate message. */
  private static final long LINGER_NANOS = 500_000_000;

  // The queue's bookkeeping.
  int place;
  boolean scheduled;
  boolean reporting;

  private final TcpQueue queue;
  private final TcpSettings settings;
  private final RdmapStream stream;
  private final Meeting meeting;
  private @Nullable TcpSocket socket;
  private long silentNanos;

  // What the handshake's thread has left. Changes are made under this object's monitor.
  private volatile @Nullable MpaStream agreed;
  private volatile @Nullable String setUpFailure;
  private volatile boolean closed;

  TcpConnection(TcpQueue queue, int number) {
    this.queue = queue;
    settings = queue.device.settings;
    stream = new RdmapStream(queue.group, this, number);
    meeting = queue.device.setup.newMeeting(this);
  }

  @Override
  public EndpointAddress address() {
    return meeting.address();
  }

  @Override
  public void connect(EndpointAddress peer) {
    meeting.connect(peer);
  }

  @Override
  public synchronized void established(MpaStream handed) {
    if (closed) {
      handed.bytes().close();
    } else {
      agreed = handed;
      queue.handOver(this);
    }
  }

  @Override
  public void failed(String why) {
    setUpFailure = why;
    queue.handOver(this);
  }

  /** Takes over what the handshake has left. */
  void adopt() {
    MpaStream handed = agreed;
    if (socket != null || stream.hasEnded()) {
      return;
    }
    if (handed == null) {
      stream.end(Reason.CONNECTION_LOST, String.valueOf(setUpFailure));
    } else {
      try {
        socket = new TcpSocket(handed, stream, queue);
        silentNanos = 0;
        queue.watch(this);
      } catch (IOException e) {
        stream.end(Reason.CONNECTION_LOST, "its socket cannot be used: " + e.getMessage());
      }
    }
    queue.schedule(this);
  }

  void register(Selector selector) throws IOException {
    if (socket != null) {
      socket.register(selector, this);
    }
  }

  @Override
  public ConnectionLimits limits() {
    return new ConnectionLimits(
        RdmapStream.SEND_DEPTH,
        RECEIVE_DEPTH,
        TcpDevice.MAX_LENGTH,
        ConnectionLimits.Ordering.EXCEPT_AFTER_READS,
        settings.heartbeat(),
        settings.connectTimeout());
  }

  @Override
  public boolean takesProbes() {
    MpaStream handed = agreed;
    return handed == null || handed.pindown();
  }

  @Override
  public void post(Work work) {
    if (socket == null && agreed != null) {
      adopt();
    }
    stream.post(work);
    queue.schedule(this);
  }

  @Override
  public boolean hasRoom() {
    return socket != null && socket.writer.hasRoom();
  }

  @Override
  public void send(ByteBuffer header, Buffers payload, int length) {
    Objects.requireNonNull(socket).writer.add(header, payload, length);
  }

  @Override
  public void schedule() {
    queue.schedule(this);
  }

  /**
   * Reads the socket and does what follows from that. Returns whether anything had arrived.
   *
   * @param spinning whether the queue's callers poll in a loop, so that nobody needs a signal
   */
  boolean serve(boolean acknowledge, boolean spinning) {
    TcpSocket open = socket;
    if (open == null || stream.hasEnded()) {
      return false;
    }
    boolean found = open.receive();
    if (found && spinning && !queue.signal.isArmed()) {
      open.watch.mute();
    }
    if (found || open.isBlocked()) {
      advance(acknowledge);
    }
    return found;
  }

  /** Sends what it can, and gets on the queue's lists for whatever is left to do. */
  void advance(boolean acknowledge) {
    TcpSocket open = socket;
    if (open != null && !stream.hasEnded()) {
      if (open.hasBufferedInput()) {
        var _ = open.receive();
      }
      if (open.transmit(acknowledge)
          || open.hasBufferedInput()
          || (!open.isBlocked() && stream.owesAcknowledgement())) {
        queue.schedule(this);
      }
    }
    if (stream.hasEnded()) {
      closeSocket();
    } else if (isWaiting()) {
      queue.startTicking();
    }
    if (stream.hasReport()) {
      queue.report(this);
    }
  }

  private boolean isWaiting() {
    return stream.isWaiting()
        || !stream.isOpen()
        || (socket != null && (socket.isBlocked() || socket.isMidFrame()));
  }

  /** Counts time against a peer that owes us something, and returns whether it still does. */
  boolean tick(long elapsedNanos) {
    TcpSocket open = socket;
    boolean heard = open != null && open.heard;
    if (open != null) {
      open.heard = false;
    }
    if (stream.hasEnded() || !isWaiting()) {
      silentNanos = 0;
      return false;
    }
    // The wait may have begun only just now, so the verdict is on the ticks before this one.
    long silent = heard ? 0 : silentNanos;
    silentNanos = heard ? 0 : silent + elapsedNanos;
    if (silent >= settings.peerTimeout().toNanos()
        || (silent >= LINGER_NANOS && open != null && open.isLingering())) {
      stream.end(Reason.CONNECTION_LOST, explainSilence());
      advance(true);
    } else if (silent > 0 || stream.isMidMessage()) {
      // The peer may only lack a receive, or hear nothing of us during a long message of its own.
      stream.showLife(silent > 0);
      advance(true);
    }
    return true;
  }

  private String explainSilence() {
    long millis = settings.peerTimeout().toMillis();
    if (socket != null) {
      return ("the peer has not answered for %d ms: it is stopped, unreachable or in a long pause"
              + " (the device's option peerTimeoutMs sets how long to wait)")
          .formatted(millis);
    }
    return ("the peer has not answered in %d ms: it is stopped, has not connected, or cannot be"
            + " reached. To exchange addresses between hosts, both must open"
            + " fabric:tcp?address=THEIR_IP; this device has %s")
        .formatted(millis, settings.local().literal());
  }

  void report(CompletionSink sink) {
    reporting = false;
    if (!closed) {
      stream.report(sink);
    }
  }

  @Override
  public void goodbye(boolean dropped) {
    if (agreed != null) {
      adopt();
    }
    if (socket != null && !stream.hasEnded()) {
      socket.goodbye(dropped);
    }
  }

  private void closeSocket() {
    TcpSocket open = socket;
    if (open != null) {
      open.close();
      queue.socketClosed();
      socket = null;
    }
  }

  @Override
  public void close() {
    synchronized (this) {
      closed = true;
    }
    stream.close();
    closeSocket();
    MpaStream handed = agreed;
    if (handed != null) {
      handed.bytes().close();
    }
    meeting.close();
    queue.remove(this);
  }
}
