package io.pindown.driver.libfabric.internal;

import io.pindown.ffi.internal.fabric.FabricLibrary;
import io.pindown.ffi.internal.fabric.PageAccess;

/** A provider of libfabric that the driver can use. */
public enum Provider {
  /** TCP sockets. */
  TCP("fabric:tcp", "tcp", 't', true, true),

  /** Amazon's Elastic Fabric Adapter. */
  EFA("fabric:efa", "efa", 'e', false, false),

  /** Datagram endpoints over TCP, with which tests run the code for EFA. Users cannot name it. */
  TCP_DATAGRAMS("fabric:tcp", "tcp;ofi_rxm", 'd', false, true);

  final String device;
  final String libfabricName;

  /** What stands for it in an address. */
  final byte code;

  /** Whether its endpoints are connected. If not, its buffers must also be registered with it. */
  final boolean connected;

  final boolean overIp;

  Provider(String device, String libfabricName, char code, boolean connected, boolean overIp) {
    this.device = device;
    this.libfabricName = libfabricName;
    this.code = (byte) code;
    this.connected = connected;
    this.overIp = overIp;
  }

  /**
   * Returns the most bytes to send as one message or piece. ofi_rxm sends more than 16 KiB in
   * several steps, and libfabric 1.17 can crash if the endpoint closes between them.
   */
  int longestSend() {
    return this == TCP_DATAGRAMS ? 16 << 10 : Wire.MAX_PIECE;
  }

  /**
   * Returns whether the provider can send or receive these bytes without a signal. The tcp provider
   * copies only the end of what it sends, and both ends of what it receives. The kernel moves the
   * rest, and at a bad page it fails the connection. To check every page would cost a tenth of the
   * throughput.
   */
  boolean mayMove(long address, long length, boolean receive) {
    long edge = FabricLibrary.TCP_BUFFER_BYTES;
    if (this != TCP || length <= 8 * edge) {
      return PageAccess.stillAllows(address, length, receive);
    }
    return PageAccess.stillAllows(address + length - edge, edge, receive)
        && (!receive || PageAccess.stillAllows(address, edge, true));
  }
}
