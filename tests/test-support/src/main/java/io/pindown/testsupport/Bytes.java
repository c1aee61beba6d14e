package io.pindown.testsupport;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.lang.foreign.MemorySegment;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;

/** Encoded bytes, to compare and to damage. */
public final class Bytes {
  private Bytes() {}

  public static String hex(MemorySegment bytes) {
    return HexFormat.of().formatHex(bytes.toArray(JAVA_BYTE));
  }

  /** Returns the hash of all parts, end to end. */
  public static String sha256(List<MemorySegment> parts) {
    MessageDigest digest = Unchecked.call(() -> MessageDigest.getInstance("SHA-256"));
    parts.forEach(part -> digest.update(part.toArray(JAVA_BYTE)));
    return HexFormat.of().formatHex(digest.digest());
  }

  /** Returns a writable copy in which some bits of one byte are flipped. */
  public static MemorySegment flip(MemorySegment bytes, int offset, int bits) {
    byte[] copy = bytes.toArray(JAVA_BYTE);
    copy[offset] = (byte) (copy[offset] ^ bits);
    return MemorySegment.ofArray(copy);
  }
}
