package io.pindown.driver.libfabric.internal;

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
}
