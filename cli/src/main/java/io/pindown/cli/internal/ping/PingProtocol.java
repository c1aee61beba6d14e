package io.pindown.cli.internal.ping;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.Peer;
import io.pindown.RemoteRegion;
import io.pindown.cli.internal.memory.TestPattern;
import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The messages between the two sides of {@code ping}.
 *
 * <ol>
 *   <li>The client's greeting asks for a buffer of some length.
 *   <li>The server registers a buffer for this client alone, and fills it with {@link
 *       #FIRST_CONTENTS}. Its greeting has the buffer's key and names its device.
 *   <li>The client reads and writes the buffer. Each message that it sends lands in the buffer, and
 *       the server sends it back.
 * </ol>
 */
final class PingProtocol {
  /** The most that a client may ask for, which bounds what any client can make a server pin. */
  static final long MAX_SIZE = 64 << 20;

  static final TestPattern FIRST_CONTENTS = new TestPattern(0);

  private static final String VERSION = "pindown ping 2 ";

  /** A write lasts until it is acknowledged, and a send until the server has sent it back. */
  enum Operation {
    READ,
    WRITE,
    SEND
  }

  /** What the server's greeting says. */
  record Offer(RemoteRegion buffer, String device) {}

  private PingProtocol() {}

  static byte[] clientGreeting(long length) {
    return (VERSION + length).getBytes(UTF_8);
  }

  /** Returns the length that a client asks for, or nothing if it is no client of this version. */
  static Optional<Long> requestedLength(Peer client) {
    return read(client, "([1-9]\\d{0,17})")
        .map(words -> Long.valueOf(words.group(1)))
        .filter(length -> length <= MAX_SIZE);
  }

  static byte[] serverGreeting(Offer offer) {
    String key = HexFormat.of().formatHex(offer.buffer().toBytes());
    return (VERSION + key + " " + offer.device()).getBytes(UTF_8);
  }

  /** Returns a server's offer, or nothing if it is no server of this version. */
  static Optional<Offer> offerOf(Peer server) {
    return read(server, "(\\p{XDigit}{" + 2 * RemoteRegion.BYTES + "}) (.+)")
        .map(it ->
            new Offer(RemoteRegion.fromBytes(HexFormat.of().parseHex(it.group(1))), it.group(2)));
  }

  private static Optional<Matcher> read(Peer peer, String form) {
    String greeting = new String(peer.greeting(), UTF_8).trim(); // rdma_cm may pad it with zeros
    return Optional.of(Pattern.compile(VERSION + form).matcher(greeting)).filter(Matcher::matches);
  }
}
