package io.pindown.driver.tcp.internal.mpa;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.CRC32C;

/** A peer's segments and frames, laid out from the RFCs and not by the code under test. */
final class Segments {
  private Segments() {}

  static byte[] tagged(int opcode, int key, long address, int length) {
    return ByteBuffer.allocate(14 + length)
        .put((byte) 0xc1)
        .put((byte) (0x40 | opcode))
        .putInt(key)
        .putLong(address)
        .put(payload(length))
        .array();
  }

  static byte[] untagged(int opcode, int key, int queue, int number, byte[] payload) {
    return ByteBuffer.allocate(18 + payload.length)
        .put((byte) 0x41)
        .put((byte) (0x40 | opcode))
        .putInt(key)
        .putInt(queue)
        .putInt(number)
        .putInt(0)
        .put(payload)
        .array();
  }

  static byte[] write(int key, long address, int length) {
    return tagged(0, key, address, length);
  }

  static byte[] send(int number, int length) {
    return untagged(3, 0, 0, number, payload(length));
  }

  static byte[] read(int number, int key, long address, int length) {
    ByteBuffer request = ByteBuffer.allocate(28).putInt(77).putLong(0);
    return untagged(1, 0, 1, number, request.putInt(length).putInt(key).putLong(address).array());
  }

  static byte[] atomic(int number, int operation, int key, long address, long... operands) {
    ByteBuffer request = ByteBuffer.allocate(52).putInt(operation).putInt(number).putInt(key);
    request.putLong(address).asLongBuffer().put(operands);
    return untagged(10, 0, 1, number, request.array());
  }

  static byte[] status(int flags, int placed, int credits, int wanted) {
    return write(0, (long) flags << 48 | (long) placed << 32 | (long) credits << 16 | wanted, 0);
  }

  static byte[] terminate(int code) {
    return untagged(7, 0, 2, 1, ByteBuffer.allocate(4).putShort((short) code).array());
  }

  static byte[] payload(int length) {
    byte[] bytes = new byte[length];
    for (int i = 0; i < length; i++) {
      bytes[i] = (byte) (1 + i % 101);
    }
    return bytes;
  }

  static byte[] with(byte[] bytes, int index, int value) {
    byte[] changed = bytes.clone();
    changed[index] = (byte) value;
    return changed;
  }

  /** Returns the segments in frames, each with its CRC. */
  static byte[] frames(byte[]... segments) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    for (byte[] segment : segments) {
      ByteBuffer frame = ByteBuffer.allocate((segment.length + 5) / 4 * 4 + 4);
      frame.putShort((short) segment.length).put(segment);
      CRC32C crc = new CRC32C();
      crc.update(frame.array(), 0, frame.capacity() - 4);
      frame.putInt(frame.capacity() - 4, Integer.reverseBytes((int) crc.getValue()));
      out.writeBytes(frame.array());
    }
    return out.toByteArray();
  }

  /** Returns the segments of the whole frames in these bytes. */
  static List<byte[]> split(byte[] frames) {
    List<byte[]> segments = new ArrayList<>();
    for (int at = 0; at + 2 <= frames.length; ) {
      int length = ByteBuffer.wrap(frames).getChar(at);
      int end = at + (length + 5) / 4 * 4 + 4;
      if (end <= frames.length) {
        segments.add(Arrays.copyOfRange(frames, at + 2, at + 2 + length));
      }
      at = end;
    }
    return segments;
  }
}
