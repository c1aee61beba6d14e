package io.pindown.driver.tcp.internal;

import io.pindown.PindownException.Reason;
import io.pindown.driver.tcp.internal.mpa.FrameReader;
import io.pindown.driver.tcp.internal.mpa.FrameWriter;
import io.pindown.driver.tcp.internal.mpa.Frames;
import io.pindown.driver.tcp.internal.rdmap.RdmapStream;
import io.pindown.driver.tcp.internal.rdmap.Terms;
import io.pindown.driver.tcp.internal.setup.MpaStream;
import io.pindown.ffi.internal.socket.ByteStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.NetworkInterface;
import java.net.StandardSocketOptions;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import org.jspecify.annotations.Nullable;

/** Moves the frames of one stream through its socket, and ends the stream if the socket fails. */
final class TcpSocket {
  /** So many writes, and it is the turn of other connections. */
  private static final int MAX_BATCHES = 8;

  /** The most that IPv6, TCP and MPA put around a segment in one packet. */
  private static final int PACKET_OVERHEAD = 40 + 32 + 8;

  private static final int ETHERNET_MTU = 1500;

  final FrameWriter writer;
  final QueueSignal.Watch watch;

  /** Whether the peer has shown life since the last tick. */
  boolean heard;

  private final ByteStream bytes;
  private final boolean pindown;
  private final RdmapStream stream;
  private final FrameReader reader;
  private @Nullable SelectionKey key;
  private boolean blocked;
  private boolean outputShut;

  TcpSocket(MpaStream agreed, RdmapStream stream, TcpQueue queue) throws IOException {
    this.stream = stream;
    bytes = agreed.bytes();
    pindown = agreed.pindown();
    reader = new FrameReader(bytes, agreed.crc(), stream, queue.staging);
    // Soft-iWARP miscalculates a CRC that arrives in two parts.
    writer = new FrameWriter(bytes, agreed.crc(), agreed.crc() && !pindown, queue.staging);
    if (!pindown) {
      // There is no heartbeat with such a peer.
      bytes.channel().setOption(StandardSocketOptions.SO_KEEPALIVE, true);
    }
    int maxSegment = pindown ? Frames.MAX_SEGMENT : segmentOfOnePacket();
    watch = queue.signal.new Watch(bytes.channel());
    stream.start(
        new Terms(
            pindown,
            maxSegment,
            agreed.inboundReads(),
            agreed.outboundReads(),
            agreed.peerSendsFirst()));
  }

  /** An adapter may expect a frame to fit in one packet. */
  private int segmentOfOnePacket() throws IOException {
    var device = NetworkInterface.getByInetAddress(bytes.channel().socket().getLocalAddress());
    int mtu = device == null || device.getMTU() < 0 ? ETHERNET_MTU : device.getMTU();
    return Math.clamp((mtu - PACKET_OVERHEAD) & -4, 128, Frames.MAX_SEGMENT);
  }

  void register(Selector selector, Object attachment) throws IOException {
    key = bytes.channel().register(selector, interest(), attachment);
  }

  private int interest() {
    return SelectionKey.OP_READ | (blocked ? SelectionKey.OP_WRITE : 0);
  }

  /** Passes on what has arrived, and returns whether there was anything. */
  boolean receive() {
    try {
      boolean found = reader.read();
      heard |= found && stream.isOpen();
      return found;
    } catch (EOFException _) {
      boolean cut = reader.isMidFrame() || stream.isMidMessage();
      if (pindown || cut) {
        lost(
            cut
                ? "the peer's data stopped in the middle of a message: it has closed the connection or the region, or its process has ended"
                : "the peer has closed the connection, or its process has ended");
      } else {
        stream.peerClosed();
      }
    } catch (IOException e) {
      lost(e);
    }
    return true;
  }

  /** Returns whether there is input of which no selector will tell. */
  boolean hasBufferedInput() {
    return bytes.hasBufferedInput();
  }

  /** Sends what the socket takes, and returns whether it has stopped only to give others a turn. */
  boolean transmit(boolean acknowledge) {
    try {
      for (int batch = 0; batch < MAX_BATCHES; batch++) {
        stream.transmit(acknowledge);
        boolean full = !writer.hasRoom();
        if (stream.hasEnded() || (writer.hasOutput() && !flush())) {
          return false;
        }
        if (!full) {
          shutOutputAfterTerminate();
          return false;
        }
      }
      return true;
    } catch (FrameWriter.RevokedException e) {
      lost(String.valueOf(e.getMessage()));
    } catch (IOException e) {
      // A peer closes right behind its terminate message, so the cause may be waiting to be read.
      for (int reads = 0; reads < MAX_BATCHES && !stream.hasEnded() && receive(); reads++) {}
      lost(e);
    }
    return false;
  }

  private boolean flush() throws IOException {
    long before = writer.written();
    boolean drained = writer.flush();
    // Room in a socket that was full means that the peer is reading.
    heard |= blocked && writer.written() != before;
    if (blocked == drained) {
      blocked = !drained;
      watch.setInterest(interest());
      if (key != null) {
        key.interestOps(interest());
      }
    }
    if (drained) {
      stream.drained();
    }
    return drained;
  }

  /** Closing a socket with unread bytes resets it, which could destroy the terminate message. */
  private void shutOutputAfterTerminate() throws IOException {
    if (stream.isSilent() && !outputShut) {
      outputShut = true;
      bytes.shutdownOutput();
    }
  }

  /** Returns whether it only waits for the peer to close, after our terminate message. */
  boolean isLingering() {
    return outputShut;
  }

  boolean isBlocked() {
    return blocked;
  }

  boolean isMidFrame() {
    return reader.isMidFrame();
  }

  private void lost(IOException e) {
    lost("the peer has gone, or the socket has failed (%s)".formatted(e.getMessage()));
  }

  private void lost(String why) {
    stream.end(Reason.CONNECTION_LOST, why);
  }

  /** Sends the goodbye and the last acknowledgements, if the socket takes them now. */
  void goodbye(boolean dropped) {
    try {
      if (!writer.hasOutput() || writer.flush()) {
        stream.goodbye(dropped);
        var _ = writer.flush();
      }
      stream.close();
      // Reads and drops what has arrived, so that the close is no reset.
      for (int reads = 0; reads < MAX_BATCHES && reader.read(); reads++) {}
    } catch (IOException _) {
      // The peer has gone already.
    }
  }

  /** Closes the socket. It may be repeated. */
  void close() {
    try {
      // The descriptor stays open until the selectors have let go, but the peer should know now.
      bytes.channel().shutdownOutput();
    } catch (IOException _) {
      // It is closed or reset already.
    }
    watch.close();
    bytes.close();
    reader.close();
    writer.close();
  }
}
