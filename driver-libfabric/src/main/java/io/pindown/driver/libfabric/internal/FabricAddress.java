package io.pindown.driver.libfabric.internal;

import io.pindown.EndpointAddress;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;

/**
 * A connection's address. Its bytes are {@code "ofi"}, the version of the {@link Wire} protocol,
 * the provider's code, a token, and libfabric's own address.
 *
 * @param provider the provider
 * @param token a random number, which tells the connections behind one listener apart
 * @param name libfabric's address: on tcp a {@code struct sockaddr}
 */
@SuppressWarnings("ArrayRecordComponent")
record FabricAddress(Provider provider, long token, byte[] name) {
  private static final byte[] PREFIX = "ofi1".getBytes(StandardCharsets.US_ASCII);
  private static final int NAME = PREFIX.length + 1 + Long.BYTES;
  private static final int IPV4_NAME_BYTES = 16;

  static FabricAddress create(Provider provider, byte[] name) {
    return new FabricAddress(provider, KeyTable.RANDOM.nextLong(), name);
  }

  EndpointAddress encode() {
    ByteBuffer bytes = ByteBuffer.allocate(NAME + name.length);
    return EndpointAddress.ofPayload(
        bytes.put(PREFIX).put(provider.code).putLong(token).put(name).array());
  }

  /** Reads the address of a peer, which must be of the same kind as this one. */
  FabricAddress decodePeer(EndpointAddress peer) {
    byte[] bytes = peer.payload();
    if (bytes.length <= NAME
        || !Arrays.equals(bytes, 0, PREFIX.length, PREFIX, 0, PREFIX.length)
        || bytes[PREFIX.length] != provider.code) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "This is not the address of an endpoint on %s. Both peers must open that device."
              .formatted(provider.device));
    }
    byte[] peerName = Arrays.copyOfRange(bytes, NAME, bytes.length);
    // A sockaddr begins with its family, by which libfabric decides how much of it to read.
    if (peerName.length != name.length
        || (provider.overIp && !Arrays.equals(peerName, 0, 2, name, 0, 2))) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "The peer's address on %s is damaged, or one peer uses IPv4 and the other IPv6."
              .formatted(provider.device));
    }
    return new FabricAddress(provider, ByteBuffer.wrap(bytes).getLong(NAME - Long.BYTES), peerName);
  }

  @Override
  public String toString() {
    if (!provider.overIp) {
      return HexFormat.of().formatHex(name);
    }
    boolean ipv4 = name.length == IPV4_NAME_BYTES;
    byte[] host = ipv4 ? Arrays.copyOfRange(name, 4, 8) : Arrays.copyOfRange(name, 8, 24);
    try {
      int port = Short.toUnsignedInt(ByteBuffer.wrap(name).getShort(2));
      return InetAddress.getByAddress(host).getHostAddress() + " port " + port;
    } catch (UnknownHostException e) {
      throw new AssertionError("An address has 4 or 16 bytes.", e);
    }
  }
}
