package io.pindown.spark;

import java.net.InetSocketAddress;

/** Where executors find each other's control ports. */
interface PeerDirectory {
  /** Announces that this executor serves blocks at that address. */
  void publish(String executorId, InetSocketAddress control);

  /** Announces that this executor serves no block by RDMA, and why. */
  void publishUnavailable(String executorId, String reason);

  /** Has the driver warn that blocks go by Spark's client. It does not wait. */
  void reportFallback(RdmaFailure why);

  /** Returns the executor's control address, or throws with the reason why it has none. */
  InetSocketAddress lookUp(String executorId) throws RdmaFailure;
}
