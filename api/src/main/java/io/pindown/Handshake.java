package io.pindown;

/** How two sides set up a connection. Both use the same one. Constants may be added. */
public enum Handshake {
  /** Between two Pindown peers, on every device and with every promise. It is the default. */
  PINDOWN,
  /**
   * With software that is not Pindown: through rdma_cm on an adapter, and by plain MPA on {@code
   * fabric:tcp}. The greeting is the private data, so it is short, and there is no TLS. {@link
   * Peer#lacks()} says what such a connection does not promise.
   */
  RDMA_CM
}
