package io.pindown;

/** A snapshot of the counters of an {@link Endpoint} or a {@link Connection}. */
public interface EndpointStats {
  /** Returns the reads that succeeded. */
  long reads();

  /** Returns the writes that succeeded. */
  long writes();

  /** Returns the sends that succeeded. */
  long sends();

  /** Returns the receives that succeeded, shared ones that this connection took included. */
  long receives();

  /** Returns the fetch-and-adds and compare-and-swaps that succeeded. */
  long atomics();

  /** Returns the bytes that those reads and receives brought. */
  long bytesIn();

  /** Returns the bytes that those writes and sends took to the peer. */
  long bytesOut();

  /** Returns the operations that failed. */
  long failures();

  /** Returns the operations that are posted and not done. */
  long inFlight();
}
