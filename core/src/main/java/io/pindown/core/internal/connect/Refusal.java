package io.pindown.core.internal.connect;

/**
 * Why a handshake cannot go on. The message is a clause with no last full stop, and is sent to the
 * peer too.
 */
final class Refusal extends Exception {
  private static final long serialVersionUID = 1L;

  Refusal(String why) {
    super(why, null, false, false);
  }

  String why() {
    String why = String.valueOf(getMessage());
    return why.endsWith(".") ? why.substring(0, why.length() - 1) : why;
  }
}
