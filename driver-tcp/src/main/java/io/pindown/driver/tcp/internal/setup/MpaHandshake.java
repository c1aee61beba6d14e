package io.pindown.driver.tcp.internal.setup;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.ffi.internal.socket.HandshakeSocket;
import io.pindown.spi.connect.LocalEnd;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.Arrays;
import java.util.function.BooleanSupplier;

/** What both sides of every handshake on {@code fabric:tcp} share. */
abstract class MpaHandshake implements AutoCloseable {
  /** The most private data that Linux passes on to a program, less the read depths. */
  private static final int MAX_REJECTION = 250;

  /** Opens a refusal in the handshake of other devices, which every release can read. */
  private static final byte[] OTHER_PINDOWNS_REFUSAL = "PDWN\1\3".getBytes(US_ASCII);

  final HandshakeSocket socket;
  final Terms terms;

  /** Whether frames carry a CRC, as far as that is known yet. */
  boolean crc;

  /** Whether the MPA request and reply are over, so that only frames may follow. */
  boolean started;

  private int revision = 1;

  MpaHandshake(HandshakeSocket socket, Terms terms) {
    this.socket = socket;
    this.terms = terms;
    crc = terms.crc();
  }

  /** Implements {@link io.pindown.spi.connect.Incoming#giveWayIf} for the servers. */
  public final void giveWayIf(BooleanSupplier placeIsWanted) {
    socket.giveWayIf(placeIsWanted);
  }

  final StartupFrame readRequest(long deadline) throws IOException {
    socket.start(deadline);
    StartupFrame request = StartupFrame.read(socket, StartupFrame.REQUEST, deadline);
    revision = Math.clamp(request.revision(), 1, 2);
    request.requireSupported();
    crc |= request.has(StartupFrame.CRC);
    return request;
  }

  final void reply(int flags, byte[] privateData) throws IOException {
    started = true;
    socket.write(
        StartupFrame.encode(
            StartupFrame.REPLY, flags | StartupFrame.crcFlag(crc), revision, privateData));
  }

  /** Sends a request, and returns the reply unless that is a rejection. */
  final StartupFrame request(int flags, int asRevision, byte[] privateData, long deadline)
      throws IOException {
    socket.write(
        StartupFrame.encode(
            StartupFrame.REQUEST, flags | StartupFrame.crcFlag(crc), asRevision, privateData));
    StartupFrame reply = StartupFrame.read(socket, StartupFrame.REPLY, deadline);
    if (reply.has(StartupFrame.REJECTED)) {
      if (reply.privateData().remaining() >= ReadDepths.BYTES) {
        var _ = ReadDepths.read(reply);
      }
      throw RefusalException.byPeer(reply.rest());
    }
    reply.requireSupported();
    crc |= reply.has(StartupFrame.CRC);
    started = true;
    return reply;
  }

  /** Turns the client away, in its own protocol if that is Pindown's for other devices. */
  public void reject(String why) {
    ByteBuffer text = ByteBuffer.allocate(MAX_REJECTION);
    var _ = UTF_8.newEncoder().encode(CharBuffer.wrap(why), text, true);
    byte[] reason = Arrays.copyOf(text.array(), text.position());
    if (started) {
      close();
    } else if (socket.firstByte() == StartupFrame.OTHER_PINDOWN) {
      socket.refuse(
          ByteBuffer.allocate(OTHER_PINDOWNS_REFUSAL.length + 2 * Short.BYTES + reason.length)
              .put(OTHER_PINDOWNS_REFUSAL)
              .putShort((short) (Short.BYTES + reason.length))
              .putShort((short) reason.length)
              .put(reason)
              .array());
    } else {
      socket.refuse(
          StartupFrame.encode(StartupFrame.REPLY, StartupFrame.REJECTED, revision, reason));
    }
  }

  static void handOver(LocalEnd end, MpaStream stream) {
    end.connect(connection -> ((StreamOwner) connection).established(stream));
  }

  @Override
  public final void close() {
    socket.close();
  }
}
