package io.pindown.driver.tcp.internal.setup;

import io.pindown.Peer;
import io.pindown.driver.tcp.internal.mpa.Frames;
import io.pindown.ffi.internal.socket.HandshakeSocket;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * A message of a handshake, after the MPA reply. It has the form of an RDMA write in one frame, so
 * it uses no message number and a capture decodes it. Its address says which message it is.
 */
record SetupWrite(long type, ByteBuffer payload) {
  /** Tagged, last and version 1 of DDP; version 1 of RDMAP and the opcode of a write. */
  private static final short CONTROL = (short) 0xc140;

  /** Any key would do, but some adapters refuse 0. */
  private static final int KEY = 1;

  private static final int HEADER = Short.BYTES + Integer.BYTES + Long.BYTES;

  static byte[] encode(long type, byte[] payload, boolean crc) {
    int length = HEADER + payload.length;
    ByteBuffer frame = ByteBuffer.allocate(Frames.length(length));
    frame.putShort((short) length).putShort(CONTROL).putInt(KEY).putLong(type).put(payload);
    int crcAt = frame.capacity() - Integer.BYTES;
    return frame.putInt(crcAt, crc ? Frames.crc(frame, 0, crcAt) : 0).array();
  }

  static SetupWrite read(HandshakeSocket socket, boolean crc) throws IOException {
    int length = socket.read(Short.BYTES).getChar();
    if (length < HEADER || length > HEADER + Peer.MAX_GREETING) {
      throw new RefusalException(
          "a message of the handshake has 0 to %d bytes, and this has %d"
              .formatted(Peer.MAX_GREETING, length - HEADER));
    }
    ByteBuffer frame = ByteBuffer.allocate(Frames.length(length)).putShort((short) length);
    frame.put(socket.read(frame.remaining())).position(Short.BYTES);
    int crcAt = frame.capacity() - Integer.BYTES;
    if (crc && frame.getInt(crcAt) != Frames.crc(frame, 0, crcAt)) {
      throw new RefusalException("a message of the handshake has a bad CRC");
    }
    if (frame.getShort() != CONTROL || frame.getInt() != KEY) {
      throw new RefusalException("data came before the handshake was over");
    }
    return new SetupWrite(frame.getLong(), frame.slice(frame.position(), length - HEADER));
  }
}
