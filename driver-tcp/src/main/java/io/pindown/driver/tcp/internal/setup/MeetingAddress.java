package io.pindown.driver.tcp.internal.setup;

import io.pindown.EndpointAddress;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.UUID;

/**
 * What is in an endpoint's address: a tag in 4 bytes, the token in 16, the port in 2, and the IP
 * address in 4 or 16.
 *
 * @param token a random number that names the endpoint, and that only its peer is given
 */
record MeetingAddress(InetSocketAddress port, UUID token) {
  static final int TOKEN_BYTES = 16;

  /** {@code MPA} and the version. */
  private static final int TAG = 0x4d504101;

  static MeetingAddress of(EndpointAddress address) {
    ByteBuffer in = ByteBuffer.wrap(address.payload());
    try {
      if (in.getInt() == TAG) {
        UUID token = getToken(in);
        int port = in.getChar();
        InetAddress host = InetAddress.getByAddress(MpaHandshake.rest(in));
        return new MeetingAddress(new InetSocketAddress(host, port), token);
      }
    } catch (BufferUnderflowException | UnknownHostException _) {
      // Refused below.
    }
    throw new PindownException(
        Reason.INVALID_ARGUMENT,
        "Cannot connect: the address is not of fabric:tcp, or is of a Pindown with another wire protocol. Give both sides the same device and release.");
  }

  EndpointAddress toEndpointAddress() {
    byte[] host = port.getAddress().getAddress();
    ByteBuffer out = ByteBuffer.allocate(Integer.BYTES + TOKEN_BYTES + Short.BYTES + host.length);
    putToken(out.putInt(TAG)).putShort((short) port.getPort()).put(host);
    return EndpointAddress.ofPayload(out.array());
  }

  static UUID getToken(ByteBuffer in) {
    return new UUID(in.getLong(), in.getLong());
  }

  ByteBuffer putToken(ByteBuffer out) {
    return out.putLong(token.getMostSignificantBits()).putLong(token.getLeastSignificantBits());
  }
}
