package io.pindown.cli.internal.ping;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.Device;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.RemoteRegion;
import io.pindown.cli.internal.memory.TestPattern;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Optional;

/**
 * The messages between the two sides of {@code ping}.
 *
 * <ol>
 *   <li>The client's greeting asks for a buffer of some length. The server's names its device.
 *   <li>The server registers a buffer for this client alone, and fills it with {@link
 *       #FIRST_CONTENTS}. Its first message is the buffer's key, or why there is none.
 *   <li>The client reads and writes the buffer. Each message that it sends lands in the buffer, and
 *       the server sends it back.
 * </ol>
 */
final class PingProtocol {
  /** The most that a client may ask for, which bounds what any client can make a server pin. */
  static final long MAX_SIZE = 64 << 20;

  /** The longest first message. */
  static final int MAX_OFFER = 2048;

  static final TestPattern FIRST_CONTENTS = new TestPattern(0);

  private static final String VERSION = "pindown ping 1 ";
  private static final byte KEY = 0;
  private static final byte ERROR = 1;

  private PingProtocol() {}

  static byte[] clientGreeting(long length) {
    return (VERSION + length).getBytes(UTF_8);
  }

  /** Returns the length that a client asks for, or nothing if it is no client of this version. */
  static Optional<Long> requestedLength(Peer client) {
    return afterVersion(client)
        .filter(text -> text.matches("[1-9]\\d{0,17}"))
        .map(Long::valueOf)
        .filter(length -> length <= MAX_SIZE);
  }

  static byte[] serverGreeting(Device device) {
    return (VERSION + device.name()).getBytes(UTF_8);
  }

  /** Returns the name of a server's device, or nothing if it is no server of this version. */
  static Optional<String> serverDevice(Peer server) {
    return afterVersion(server);
  }

  static byte[] offer(RemoteRegion buffer) {
    return tagged(KEY, buffer.toBytes());
  }

  static byte[] offerNothing(String why) {
    return tagged(ERROR, why.getBytes(UTF_8));
  }

  static RemoteRegion readOffer(byte[] message) {
    byte[] body = Arrays.copyOfRange(message, Math.min(1, message.length), message.length);
    if (body.length == RemoteRegion.BYTES && message[0] == KEY) {
      return RemoteRegion.fromBytes(body);
    }
    throw new PindownException(
        Reason.UNAVAILABLE, "The server has no buffer for us. It says: " + new String(body, UTF_8));
  }

  private static byte[] tagged(byte tag, byte[] body) {
    int length = Math.min(body.length, MAX_OFFER - 1);
    return ByteBuffer.allocate(1 + length).put(tag).put(body, 0, length).array();
  }

  private static Optional<String> afterVersion(Peer peer) {
    String greeting = new String(peer.greeting(), UTF_8);
    return greeting.startsWith(VERSION)
        ? Optional.of(greeting.substring(VERSION.length()))
        : Optional.empty();
  }
}
