package io.pindown.messaging;

import io.pindown.Access;
import io.pindown.Peer;
import io.pindown.RemoteRegion;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/**
 * One client's time with one server, from connecting until either leaves. Keys are good only in the
 * session that gave them. Any thread may use it.
 *
 * <p>At most 32 calls and batches are open at once, and fewer if their messages are large. One more
 * waits for room until its timeout, even in a form that returns a future. In a handler that must
 * not block, it fails with {@code QUEUE_FULL} instead. What is chained on a future runs on a
 * virtual thread, and cancelling a future cancels nothing.
 *
 * <p>A call is never repeated. It fails with a {@link io.pindown.PindownException} whose reason is
 * {@code HANDLER_FAILED} if the handler ran, {@code OUTCOME_UNKNOWN} if it may have, and any other
 * if it did not and will not.
 *
 * <p>A large message in native memory is read in place, so it must not change until its call is
 * done. Every other is copied before the method returns.
 *
 * <p>Pindown implements this; applications only mock it.
 */
public interface Session extends AutoCloseable {
  /** Sends a request, and waits for its reply. An interrupt ends the call as its timeout would. */
  byte[] call(MemorySegment request, Duration timeout);

  /** As {@link #call(MemorySegment, Duration)}. */
  default byte[] call(byte[] request, Duration timeout) {
    return call(MemorySegment.ofArray(request), timeout);
  }

  /** Sends a request, and returns its reply as a future. */
  CompletableFuture<byte[]> callAsync(MemorySegment request, Duration timeout);

  /** Sends a message that has no reply. The future completes when the handler has returned. */
  CompletableFuture<Void> send(MemorySegment message, Duration timeout);

  /**
   * Runs a batch on the server's memory, and waits for a result for each operation, in their order.
   * Only a client can. The operations take effect in no set order, and no byte of ours moves after
   * this returns.
   *
   * <p>A refused key fails its own operation alone: the reads and writes that it interrupted are
   * repeated. An atomic operation is never repeated, and so runs by itself.
   */
  List<Result> transfer(List<Operation> operations, Duration timeout);

  /** Runs a batch, and returns its results as a future. */
  CompletableFuture<List<Result>> transferAsync(List<Operation> operations, Duration timeout);

  /**
   * Gives exactly these bytes a key with these rights, for the peer to use until the term is over.
   *
   * @throws io.pindown.PindownException with {@code KEY_LIMIT} if the peer holds {@link
   *     MessengerOptions#maxLeases()}, or as {@link io.pindown.Domain#register} does
   */
  Lease lease(MemorySegment memory, Access access, Duration term);

  /** Gives back keys that the peer leased to us. When the future completes they are dead. */
  CompletableFuture<Void> release(Collection<RemoteRegion> keys, Duration timeout);

  /** Returns who is at the other end. */
  Peer peer();

  /** Returns false once either side has begun to close the session, or it has ended. */
  boolean isOpen();

  /** Returns a stage that completes when the session has ended, with the reason in words. */
  CompletionStage<String> closed();

  /**
   * Refuses new calls on both sides, lets those that were accepted finish, and ends the session. It
   * waits for that, except in a handler that must not block.
   */
  @Override
  void close();
}
