package io.pindown.ffi.internal.verbs.cm;

/** A queue pair, as a handshake through rdma_cm needs it. */
public interface CmEnd {
  /**
   * What the peer is told of a queue pair.
   *
   * @param number its number
   * @param sharesReceives whether it has a shared receive queue
   * @param reads how many reads it can have under way
   * @param served how many of the peer's it can serve at once
   */
  record Offer(int number, boolean sharesReceives, int reads, int served) {}

  /** Takes over an identifier, which must be destroyed before the queue pair is. */
  Offer attach(CmId id);

  /** Connects the queue pair as its identifier says, with the depths that were agreed. */
  void connect(CmId id, int reads, int served);
}
