package io.pindown.driver.tcp.internal.setup;

import io.pindown.ffi.internal.socket.HandshakeSocket;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.UUID;

/**
 * The handshake of a {@link Meeting}: an MPA request with the {@link Extensions}, the token of the
 * endpoint that is dialled and that of the caller, and then the reply.
 */
final class MeetingHandshake extends MpaHandshake {
  /** Who calls whom. */
  record Call(UUID to, UUID from) {}

  private static final int CALL_BYTES = 2 * MeetingAddress.TOKEN_BYTES;

  private int outboundReads;

  MeetingHandshake(HandshakeSocket socket, Terms terms) {
    super(socket, terms);
  }

  MpaStream call(Call call, long deadline) throws IOException {
    ByteBuffer tokens = ByteBuffer.allocate(CALL_BYTES);
    MeetingAddress.putToken(MeetingAddress.putToken(tokens, call.to()), call.from());
    StartupFrame reply = request(0, 1, Extensions.encode(terms, tokens.array()), deadline);
    outboundReads = Extensions.read(reply, terms);
    return finish();
  }

  Call awaitCall(long deadline) throws IOException {
    StartupFrame request = readRequest(deadline);
    outboundReads = Extensions.read(request, terms);
    ByteBuffer tokens = request.privateData();
    if (tokens.remaining() != CALL_BYTES) {
      throw new RefusalException("this port is an endpoint's, and not a listener's");
    }
    return new Call(MeetingAddress.getToken(tokens), MeetingAddress.getToken(tokens));
  }

  MpaStream answer() throws IOException {
    reply(0, Extensions.encode(terms));
    return finish();
  }

  private MpaStream finish() throws IOException {
    return new MpaStream(socket.finish(), crc, true, terms.maxReads(), outboundReads, false);
  }
}
