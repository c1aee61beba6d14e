package io.pindown;

import java.util.Optional;

/** A server's answer to a peer that wants to connect; see {@link ListenOptions#withAdmission}. */
public final class Admission {
  private static final int MAX_REFUSAL_CHARACTERS = 1000;

  private final byte[] greeting;
  private final Optional<String> refusal;

  private Admission(byte[] greeting, Optional<String> refusal) {
    this.greeting = greeting;
    this.refusal = refusal;
  }

  /** Lets the peer in. */
  public static Admission accept() {
    return accept(new byte[0]);
  }

  /** Lets the peer in, and sends it at most {@link Peer#MAX_GREETING} bytes, such as a key. */
  public static Admission accept(byte[] greeting) {
    return new Admission(Checks.greeting(greeting), Optional.empty());
  }

  /** Turns the peer away. It is told the reason, of at most 1,000 characters. */
  public static Admission refuse(String reason) {
    Checks.within("The length of a refusal", reason.length(), 0, MAX_REFUSAL_CHARACTERS);
    return new Admission(new byte[0], Optional.of(reason));
  }

  /** Returns a copy of the greeting for the peer. */
  public byte[] greeting() {
    return greeting.clone();
  }

  /** Returns why the peer is turned away, or nothing if it is let in. */
  public Optional<String> refusal() {
    return refusal;
  }
}
