package io.pindown.driver.tcp.internal.mpa;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/** The arithmetic of a frame. */
public final class Frames {
  /** The longest segment that the standard lets us send. We take any that 16 bits can announce. */
  public static final int MAX_SEGMENT = 64_768;

  static final int PREFIX = Short.BYTES;
  static final int CRC = Integer.BYTES;

  private Frames() {}

  public static int length(int segment) {
    return ((PREFIX + segment + 3) & -4) + CRC;
  }

  /** Returns the CRC of these bytes, in the order that a big-endian buffer puts on the wire. */
  public static int crc(ByteBuffer buffer, int start, int end) {
    CRC32C crc = new CRC32C();
    crc.update(buffer.slice(start, end - start));
    return Integer.reverseBytes((int) crc.getValue());
  }
}
