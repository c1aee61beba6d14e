package io.pindown.core.management;

/** A work queue; or, under the name {@code endpoints}, all endpoints of a domain. */
public interface QueueMXBean {
  /** Returns the connections that have not ended. */
  long getConnections();

  /** Returns the operations of those connections that are not done, receives included. */
  long getOperations();

  /**
   * Returns the longest time for which an unfinished operation has been first in line on its
   * connection, to a tenth of a second; or 0. Heartbeats count, and receives do not.
   */
  double getOldestOperationSeconds();

  /** Returns that operation with its peer and what it waits for, in words; or an empty string. */
  String getOldestOperation();
}
