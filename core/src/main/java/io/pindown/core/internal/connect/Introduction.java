package io.pindown.core.internal.connect;

import io.pindown.EndpointAddress;
import io.pindown.Peer;
import io.pindown.PindownException;
import java.net.InetSocketAddress;

/** What each side says of itself in a handshake: the fields of a HELLO or a WELCOME. */
final class Introduction implements Peer {
  private final InetSocketAddress socketAddress;
  private final String device;
  private final EndpointAddress address;
  private final byte[] greeting;

  /** Reads the peer's. */
  Introduction(Frame frame, InetSocketAddress socketAddress) throws Refusal {
    this.socketAddress = socketAddress;
    device = frame.nextText();
    try {
      address = EndpointAddress.fromBytes(frame.nextField());
    } catch (PindownException e) {
      throw new Refusal(String.valueOf(e.getMessage()));
    }
    greeting = frame.nextField();
    if (greeting.length > MAX_GREETING) {
      throw new Refusal(
          "a greeting has at most %d bytes, and this has %d"
              .formatted(MAX_GREETING, greeting.length));
    }
  }

  /** Encodes ours. */
  static byte[] encode(int type, String device, Connectable end, byte[] greeting) {
    return Frame.encode(type, Frame.text(device), end.address().toBytes(), greeting);
  }

  /**
   * Connects our end to this peer's. The driver tells whether its device is of a kind that ours can
   * reach.
   */
  void connect(Connectable end, String ownDevice) throws Refusal {
    try {
      end.connect(address);
    } catch (PindownException e) {
      throw new Refusal(
          "device %s cannot connect to device %s. %s".formatted(ownDevice, device, e.getMessage()));
    }
  }

  @Override
  public InetSocketAddress socketAddress() {
    return socketAddress;
  }

  @Override
  public byte[] greeting() {
    return greeting.clone();
  }

  @Override
  public String toString() {
    return "Peer[" + Addresses.format(socketAddress) + "]";
  }
}
