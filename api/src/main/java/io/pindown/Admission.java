package io.pindown;

import java.util.Optional;

/** A server's answer to a peer that wants to connect; see {@link ListenOptions#withAdmission}. */
public final class Admission {
  private static final int MAX_REFUSAL_CHARACTERS = 1000;

  private final byte[] greeting;
  private final Optional<String> refusal;
  private final Optional<AutoCloseable> end;

  private Admission(byte[] greeting, Optional<String> refusal, Optional<AutoCloseable> end) {
    this.greeting = greeting;
    this.refusal = refusal;
    this.end = end;
  }

  /** Lets the peer in. */
  public static Admission accept() {
    return accept(new byte[0]);
  }

  /** Lets the peer in, and sends it at most {@link Peer#MAX_GREETING} bytes, such as a key. */
  public static Admission accept(byte[] greeting) {
    return new Admission(Checks.greeting(greeting), Optional.empty(), Optional.empty());
  }

  /** Turns the peer away. It is told the reason, of at most 1,000 characters. */
  public static Admission refuse(String reason) {
    Checks.within("The length of a refusal", reason.length(), 0, MAX_REFUSAL_CHARACTERS);
    return new Admission(new byte[0], Optional.of(reason), Optional.empty());
  }

  /**
   * Connects the peer to this unconnected endpoint, of any domain of the listener's device.
   * Receives that were posted on it are in place before the peer may send. {@link Listener#accept}
   * returns it, and if the handshake fails, Pindown closes it.
   */
  public Admission on(Endpoint endpoint) {
    return withEnd(endpoint);
  }

  /**
   * Connects the peer to this unconnected connection, of any work queue of the listener's device.
   * Receives that were posted on it are in place before the peer may send. Its own queue reports it
   * as {@link WorkCompletion.Kind#CONNECTED}, or only as {@code DISCONNECTED} if the handshake
   * fails. The admission may create it and post those receives while another thread polls.
   */
  public Admission on(Connection connection) {
    return withEnd(connection);
  }

  private Admission withEnd(AutoCloseable chosen) {
    if (refusal.isPresent()) {
      throw Checks.invalid("A refusal connects nothing: call on(...) after Admission.accept.");
    }
    return new Admission(greeting, refusal, Optional.of(chosen));
  }

  /** Returns a copy of the greeting for the peer. */
  public byte[] greeting() {
    return greeting.clone();
  }

  /** Returns why the peer is turned away, or nothing if it is let in. */
  public Optional<String> refusal() {
    return refusal;
  }

  /** Returns the endpoint or connection given to {@code on}, or nothing if Pindown makes one. */
  public Optional<AutoCloseable> end() {
    return end;
  }
}
