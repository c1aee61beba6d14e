package io.pindown.driver.tcp.internal;

import io.pindown.PindownException.Reason;
import io.pindown.driver.tcp.internal.mpa.FrameReader;
import io.pindown.driver.tcp.internal.mpa.FrameWriter;
import io.pindown.driver.tcp.internal.rdmap.RdmapStream;
import io.pindown.driver.tcp.internal.setup.MpaStream;
import io.pindown.ffi.internal.socket.ByteStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.StandardSocketOptions;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import org.jspecify.annotations.Nullable;

/** Moves the frames of one stream through its socket, and ends the stream if the socket fails. */
final class TcpSocket {
  /** So many writes, and it is the turn of other connections. */
  private static final int MAX_BATCHES = 8;

  final TcpConnection connection;
  final FrameReader reader;
  final FrameWriter writer;
  final QueueSignal.Watch watch;

  /** Whether the socket is full. */
  boolean blocked;

  /** Whether it only waits for the peer to close, after our terminate message. */
  boolean outputShut;

  private final ByteStream bytes;
  private final boolean pindown;
  private final RdmapStream stream;
  private @Nullable SelectionKey key;

  TcpSocket(MpaStream agreed, TcpConnection connection, TcpQueue queue) throws IOException {
    this.connection = connection;
    stream = connection.stream;
    bytes = agreed.bytes();
    pindown = agreed.terms().extended();
    reader = new FrameReader(bytes, agreed.crc(), stream, queue.staging);
    // Soft-iWARP miscalculates a CRC that arrives in two parts.
    writer = new FrameWriter(bytes, agreed.crc(), agreed.crc() && !pindown, stream, queue.staging);
    // Only a Pindown peer has a heartbeat.
    bytes.channel.setOption(StandardSocketOptions.SO_KEEPALIVE, !pindown);
    watch = queue.signal.new Watch(bytes.channel);
  }

  void register(Selector selector) throws IOException {
    key = bytes.channel.register(selector, interest(), this);
  }

  private int interest() {
    return SelectionKey.OP_READ | (blocked ? SelectionKey.OP_WRITE : 0);
  }

  /** Passes on what has arrived, and returns whether there was anything. */
  boolean receive() {
    try {
      boolean found = reader.read();
      connection.heard |= found && stream.isOpen();
      return found;
    } catch (EOFException _) {
      if (reader.isMidFrame() || stream.isMidMessage()) {
        lost(
            "the peer's data stopped in the middle of a message: it has closed the connection or the region, or its process has ended");
      } else if (pindown) {
        lost("the peer has closed the connection, or its process has ended");
      } else {
        stream.peerClosed();
      }
    } catch (IOException e) {
      lost(e);
    }
    return true;
  }

  /**
   * Sends what the socket takes, and returns whether work is left of which no selector will tell.
   */
  boolean advance(boolean acknowledge) {
    if (bytes.hasBufferedInput()) {
      var _ = receive();
    }
    try {
      return transmit(acknowledge)
          || bytes.hasBufferedInput()
          || (!blocked && stream.owesAcknowledgement());
    } catch (IOException e) {
      // A peer closes right behind its terminate message, so the cause may be waiting to be read.
      for (int reads = 0; reads < MAX_BATCHES && !stream.hasEnded() && receive(); reads++) {}
      lost(e);
    }
    return false;
  }

  /** Returns whether it has stopped only to give others a turn. */
  private boolean transmit(boolean acknowledge) throws IOException {
    for (int batch = 0; batch < MAX_BATCHES; batch++) {
      stream.transmit(acknowledge);
      boolean full = !writer.hasRoom();
      if (stream.hasEnded() || !flush()) {
        return false;
      }
      if (!full) {
        // Closing a socket with unread bytes resets it, which could destroy the terminate message.
        if (stream.isSilent() && !outputShut) {
          outputShut = true;
          bytes.channel.shutdownOutput();
        }
        return false;
      }
    }
    return true;
  }

  private boolean flush() throws IOException {
    long before = writer.written();
    boolean drained = writer.flush();
    // Room in a socket that was full means that the peer is reading.
    connection.heard |= blocked && writer.written() != before;
    if (blocked == drained) {
      blocked = !drained;
      watch.setInterest(interest());
      if (key != null) {
        key.interestOps(interest());
      }
    }

    return drained;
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
      if (writer.flush()) {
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
      bytes.channel.shutdownOutput();
    } catch (IOException _) {
      // It is closed or reset already.
    }
    watch.close();
    bytes.close();
    reader.close();
    writer.close();
  }
}
