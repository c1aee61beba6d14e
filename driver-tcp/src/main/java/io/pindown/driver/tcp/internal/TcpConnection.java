package io.pindown.driver.tcp.internal;

import io.pindown.EndpointAddress;
import io.pindown.PindownException.Reason;
import io.pindown.driver.tcp.internal.rdmap.Buffers;
import io.pindown.driver.tcp.internal.rdmap.LowerLayer;
import io.pindown.driver.tcp.internal.rdmap.RdmapStream;
import io.pindown.driver.tcp.internal.setup.Meeting;
import io.pindown.driver.tcp.internal.setup.MpaStream;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.Work;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One connection. It joins a stream to the socket that a handshake hands over, and notices a silent
 * peer. Work that is posted before then waits.
 */
final class TcpConnection implements DriverConnection, MpaStream.Owner, LowerLayer {
  /** How long a peer gets to close after our terminate message. */
  private static final long LINGER_MILLIS = 500;

  final RdmapStream stream;

  // Which of the queue's lists it is on.
  boolean scheduled;
  private boolean reporting;
  private boolean ticking;

  /** Whether the peer has shown life, or has owed us nothing, since the last tick. */
  boolean heard = true;

  private final TcpQueue queue;
  private final Meeting meeting;
  private @Nullable TcpSocket socket;
  private long silentMillis;
  private boolean closed;

  /** What the handshake's thread has left. */
  private volatile @Nullable MpaStream agreed;

  TcpConnection(TcpQueue queue, int number) {
    this.queue = queue;
    stream = new RdmapStream(queue.group, this, number);
    meeting = new Meeting(queue.device.meetingPoint, this);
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
  public void established(MpaStream handed) {
    agreed = handed;
    queue.signal.leaveNote(() -> adopt(handed));
  }

  private void adopt(MpaStream handed) {
    try {
      if (!stream.hasEnded()) {
        socket = new TcpSocket(handed, this, queue);
        queue.add(socket);
        stream.start(handed.terms());
        heard = true;
        schedule();
      }
    } catch (IOException e) {
      failed("its socket cannot be used: " + e.getMessage());
    }
  }

  @Override
  public void failed(String why) {
    queue.signal.leaveNote(() -> {
      stream.end(Reason.CONNECTION_LOST, why);
      schedule();
    });
  }

  @Override
  public ConnectionLimits limits() {
    return queue.device.limits;
  }

  @Override
  public boolean takesProbes() {
    MpaStream handed = agreed;
    return handed == null || handed.terms().extended();
  }

  @Override
  public void post(Work work) {
    if (socket == null) {
      // The terms of a handshake that has just ended decide what may be posted.
      queue.signal.runNotes();
    }
    stream.post(work);
    schedule();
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
    if (!scheduled) {
      queue.scheduled.add(this);
      scheduled = true;
    }
  }

  /** Sends what it can, and gets on the queue's lists for whatever is left to do. */
  void advance(boolean acknowledge) {
    if (socket != null && !stream.hasEnded() && socket.advance(acknowledge)) {
      schedule();
    }
    if (stream.hasEnded()) {
      closeSocket();
    } else if (!ticking && isWaiting()) {
      queue.tickSoon(this);
      ticking = true;
    }
    if (!reporting && stream.hasReport()) {
      queue.reporting.add(this);
      reporting = true;
    }
  }

  private boolean isWaiting() {
    return stream.isWaiting()
        || !stream.isOpen()
        || (socket != null && (socket.blocked || socket.reader.isMidFrame()));
  }

  /** Counts ticks against a peer that owes us something, so that a pause of ours does not count. */
  void tick() {
    ticking = false;
    silentMillis = heard ? 0 : silentMillis + queue.device.events.tickMillis;
    heard = !isWaiting();
    if (heard || stream.hasEnded()) {
      return;
    }
    if (silentMillis >= queue.device.peerTimeoutMillis
        || (silentMillis >= LINGER_MILLIS && socket != null && socket.outputShut)) {
      stream.end(Reason.CONNECTION_LOST, explainSilence());
    } else if (silentMillis > 0 || stream.isMidMessage()) {
      // The peer may only lack a receive, or hear nothing of us during a long message of its own.
      stream.showLife(silentMillis > 0);
    }
    advance(true);
  }

  private String explainSilence() {
    long millis = queue.device.peerTimeoutMillis;
    return socket != null
        ? "the peer has not answered for %d ms: it is stopped, unreachable or in a long pause (the device's option peerTimeoutMs sets how long to wait)"
            .formatted(millis)
        : "the peer has not answered in %d ms: it is stopped, has not connected, or cannot be reached. To exchange addresses between hosts, both must open fabric:tcp?address=THEIR_IP; this device has %s"
            .formatted(millis, queue.device.local.literal());
  }

  void report(CompletionSink sink) {
    reporting = false;
    if (!closed) {
      stream.report(sink);
    }
  }

  @Override
  public void goodbye(boolean dropped) {
    queue.signal.runNotes();
    if (socket != null && !stream.hasEnded()) {
      socket.goodbye(dropped);
    }
  }

  private void closeSocket() {
    if (socket != null) {
      socket.close();
      queue.remove(socket);
      socket = null;
    }
  }

  @Override
  public void close() {
    closed = true;
    stream.close();
    closeSocket();
    meeting.close();
    MpaStream handed = agreed;
    if (handed != null) {
      handed.bytes().close();
    }
    queue.wakeIfBusy();
  }
}
