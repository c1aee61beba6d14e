package io.pindown.driver.tcp.internal.setup;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.Peer;
import io.pindown.driver.tcp.internal.mpa.Frames;
import io.pindown.driver.tcp.internal.rdmap.Terms;
import io.pindown.ffi.internal.socket.HandshakeSocket;
import io.pindown.spi.connect.LocalEnd;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Set;

/**
 * The handshake between two Pindown peers. They know each other by the private data: the bytes
 * {@code PINDOWN}, the version of the extensions, and in 2 bytes how many reads the sender answers
 * at once. Greetings are too long for it, so they follow as {@link SetupWrite}s.
 *
 * <pre>
 * client                          server
 * MPA request                -&gt;
 *                            &lt;-   MPA reply
 * GREETING                   -&gt;   asks its admission
 *                            &lt;-   GREETING
 * READY                      -&gt;
 * connect returns            &lt;-   READY; the application gets the connection
 * </pre>
 *
 * <p>The server may answer REFUSED instead. It has the last word, so a {@code connect} never
 * succeeds after the server has given up. A {@link Meeting} has only the request, with its tokens
 * at the end, and the reply.
 */
public final class PindownHandshake extends MpaHandshake {
  static final long GREETING = 1;
  static final long READY = 2;
  static final long REFUSED = 3;

  private static final byte[] MAGIC = "PINDOWN".getBytes(US_ASCII);
  private static final int VERSION = 1;
  private static final int PRIVATE_BYTES = MAGIC.length + 1 + Short.BYTES;

  private int outboundReads;

  /** Whether a refusal would come too late. */
  private boolean ready;

  public PindownHandshake(HandshakeSocket socket, boolean crc) {
    super(socket, crc);
  }

  @Override
  public Peer connect(LocalEnd end, long deadline) throws IOException {
    socket.start(deadline);
    call();
    send(GREETING, clientGreeting);
    Peer server = socket.peer(expect(GREETING), Set.of());
    send(READY);
    var _ = expect(READY);
    handOver(end, finish());
    return server;
  }

  @Override
  public Peer awaitRequest(long deadline) throws IOException {
    if (awaitCall(deadline).hasRemaining()) {
      throw new RefusalException("this port is a listener's, and not an endpoint's");
    }
    answer();
    return socket.peer(expect(GREETING), Set.of());
  }

  @Override
  public void accept(LocalEnd end, byte[] greeting, long deadline) throws IOException {
    send(GREETING, greeting);
    var _ = expect(READY);
    send(READY);
    handOver(end, finish());
  }

  @Override
  public void reject(String why) {
    if (started && !ready) {
      byte[] text = why.getBytes(UTF_8);
      int length = Math.min(text.length, Peer.MAX_GREETING);
      socket.refuse(SetupWrite.encode(REFUSED, Arrays.copyOf(text, length), crc));
    } else {
      super.reject(why);
    }
  }

  /** Sends the request with these bytes at its end, and takes the reply. */
  void call(byte... tokens) throws IOException {
    readPrivateData(request(ReadDepths.ABSENT, privateData(tokens)));
  }

  /** Takes the request, and returns the bytes at its end. */
  ByteBuffer awaitCall(long deadline) throws IOException {
    ByteBuffer data = readRequest(deadline);
    readPrivateData(data);
    return data;
  }

  void answer() throws IOException {
    reply(ReadDepths.ABSENT, privateData());
  }

  MpaStream finish() throws IOException {
    ready = true;
    Terms terms = new Terms(true, Frames.MAX_SEGMENT, MAX_READS, outboundReads, false);
    return new MpaStream(socket.finish(), crc, terms);
  }

  static byte[] privateData(byte... tokens) {
    ByteBuffer data = ByteBuffer.allocate(PRIVATE_BYTES + tokens.length);
    return data.put(MAGIC).put((byte) VERSION).putShort((short) MAX_READS).put(tokens).array();
  }

  static boolean isPindowns(ByteBuffer data) {
    return data.limit() >= PRIVATE_BYTES
        && data.slice(0, MAGIC.length).equals(ByteBuffer.wrap(MAGIC));
  }

  private void readPrivateData(ByteBuffer data) throws RefusalException {
    if (!isPindowns(data)) {
      throw new RefusalException(OTHER_HANDSHAKE);
    }
    int version = Byte.toUnsignedInt(data.position(MAGIC.length).get());
    if (version != VERSION) {
      throw new RefusalException(
          "one side speaks version %d of Pindown's protocol for fabric:tcp and the other version %d. Upgrade the older"
              .formatted(VERSION, version));
    }
    outboundReads = Math.min(data.getChar(), MAX_READS);
    if (outboundReads == 0) {
      throw new RefusalException("a Pindown peer must answer reads, and this one answers none");
    }
  }

  private void send(long type, byte... payload) throws IOException {
    socket.write(SetupWrite.encode(type, payload, crc));
  }

  private byte[] expect(long type) throws IOException {
    SetupWrite message = SetupWrite.read(socket, crc);
    if (message.type() == REFUSED) {
      throw RefusalException.byPeer(rest(message.payload()));
    }
    requireType(type, message.type());
    return rest(message.payload());
  }
}
