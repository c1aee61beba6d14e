package io.pindown.driver.tcp.internal.setup;

import io.pindown.Peer;
import io.pindown.ffi.internal.socket.HandshakeSocket;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.zip.CRC32C;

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
    ByteBuffer frame = ByteBuffer.allocate(frameLength(length));
    frame.putShort((short) length).putShort(CONTROL).putInt(KEY).putLong(type).put(payload);
    if (crc) {
      frame.order(ByteOrder.LITTLE_ENDIAN).putInt(crcOffset(frame), crcOf(frame));
    }
    return frame.array();
  }

  static SetupWrite read(HandshakeSocket socket, boolean crc, long deadline) throws IOException {
    int length = socket.read(Short.BYTES, deadline).getChar();
    if (length < HEADER || length > HEADER + Peer.MAX_GREETING) {
      throw new RefusalException(
          "a message of the handshake has 0 to %d bytes, and this has %d"
              .formatted(Peer.MAX_GREETING, length - HEADER));
    }
    ByteBuffer frame = ByteBuffer.allocate(frameLength(length)).putShort((short) length);
    frame.put(socket.read(frame.remaining(), deadline)).position(Short.BYTES);
    if (crc && Integer.reverseBytes(frame.getInt(crcOffset(frame))) != crcOf(frame)) {
      throw new RefusalException("a message of the handshake has a bad CRC");
    }
    if (frame.getShort() != CONTROL || frame.getInt() != KEY) {
      throw new RefusalException("data came before the handshake was over");
    }
    return new SetupWrite(frame.getLong(), frame.slice(frame.position(), length - HEADER));
  }

  /** Counts the length field, the padding and the CRC. */
  private static int frameLength(int length) {
    return Math.ceilDiv(Short.BYTES + length, Integer.BYTES) * Integer.BYTES + Integer.BYTES;
  }

  private static int crcOffset(ByteBuffer frame) {
    return frame.capacity() - Integer.BYTES;
  }

  private static int crcOf(ByteBuffer frame) {
    CRC32C crc = new CRC32C();
    crc.update(frame.slice(0, crcOffset(frame)));
    return (int) crc.getValue();
  }

  byte[] bytes() {
    byte[] bytes = new byte[payload.capacity()];
    payload.get(0, bytes);
    return bytes;
  }
}
