package io.pindown.spi.connect;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;

/** Why a handshake cannot go on. A server tells the client the message, and a client the user. */
public final class RefusalException extends IOException {
  private static final long serialVersionUID = 1L;

  /** Takes a clause that can follow "Cannot connect to HOST: ". A last full stop is dropped. */
  public RefusalException(String why) {
    super(why.endsWith(".") ? why.substring(0, why.length() - 1) : why);
  }

  /** Returns the exception for a peer that turned us away, with the bytes of its reason. */
  public static RefusalException byPeer(byte[] why) {
    if (why.length == 0) {
      return new RefusalException("the peer refused, and gave no reason");
    }
    // Protocols such as NVMe over Fabrics give a record of small numbers.
    boolean binary = Character.isISOControl(why[0]);
    return new RefusalException(
        "the peer refused: " + (binary ? "0x" + HexFormat.of().formatHex(why) : printable(why)));
  }

  /** Decodes a peer's text. Control characters go, since it ends up in logs and terminals. */
  public static String printable(byte[] text) {
    return new String(text, StandardCharsets.UTF_8).replaceAll("\\p{Cc}", " ").stripTrailing();
  }
}
