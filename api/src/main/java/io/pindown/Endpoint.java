package io.pindown;

import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;

/**
 * One reliable connection, with many transfers in flight. Any thread may use it. Whoever got it
 * closes it, which fails the transfers that are not done. {@link WorkQueue} is the faster, polled
 * form of the same operations.
 *
 * <p>Transfers make progress by themselves: nobody has to poll or wait. A transfer holds its region
 * until it is done, so the region may be closed at once. A full queue throws {@link
 * PindownException.Reason#QUEUE_FULL} and posts nothing, after waiting for {@link
 * EndpointOptions#maxWait()}. A send waits at the sender until the peer posts a receive, and holds
 * up what was posted after it.
 *
 * <p>A transfer that fails on the wire breaks the connection: the others fail too, and a new pair
 * of endpoints is needed. So does closing an arena under a transfer, even if that transfer then
 * succeeds. An operation that {@link Device#capabilities()} does not list throws {@code
 * UNSUPPORTED}.
 */
public interface Endpoint extends AutoCloseable {
  /** Returns what the peer connects to; send it over the application's own channel. */
  EndpointAddress address();

  /** Connects to the peer, once. Both sides connect before either reads, writes or sends. */
  void connect(EndpointAddress peer);

  /**
   * Connects to a listener, as {@link Domain#connect(InetSocketAddress, Duration, ConnectOptions)}
   * does, with the receives that were posted in place before the server may send. If it fails, the
   * endpoint is closed.
   */
  void connect(InetSocketAddress listener, Duration timeout, ConnectOptions options);

  /** Reads all of {@code source} into the start of {@code target}, which must be long enough. */
  Transfer read(RemoteRegion source, Region target);

  /** Writes all of {@code source} to the start of {@code target}, which must be long enough. */
  Transfer write(Region source, RemoteRegion target);

  /**
   * Writes, and tells the peer that the bytes are there: its oldest receive ends with this
   * {@linkplain Transfer#immediate() immediate data} and no bytes. It waits for that receive as a
   * send does.
   */
  default Transfer write(Region source, RemoteRegion target, int immediate) {
    return writeGathered(List.of(source), target, immediate);
  }

  /** Sends the region as one message, into the peer's oldest receive. */
  Transfer send(Region source);

  /** Sends a message, and 32 bits beside it that the peer finds in {@link Transfer#immediate()}. */
  default Transfer send(Region source, int immediate) {
    return sendGathered(List.of(source), immediate);
  }

  /** Offers the region for one message of at most its length. It may precede {@link #connect}. */
  Transfer receive(Region target);

  /**
   * Adds to the peer's word atomically.
   *
   * @param word its first 8 bytes are the word, which is aligned to 8 and has {@code REMOTE_ATOMIC}
   * @param previous its first 8 bytes get the word's old value, in this machine's byte order
   */
  Transfer fetchAndAdd(RemoteRegion word, long addend, Region previous);

  /**
   * Sets the peer's word to {@code value} if it equals {@code expected}, atomically. Either way
   * {@code previous} gets the old value, as in {@link #fetchAndAdd}.
   */
  Transfer compareAndSwap(RemoteRegion word, long expected, long value, Region previous);

  /**
   * Reads all of {@code source}, filling the targets in order. Together they must be long enough.
   */
  Transfer readScattered(RemoteRegion source, List<? extends Region> targets);

  /** Writes the sources one after the other, from the start of {@code target} on. */
  Transfer writeGathered(List<? extends Region> sources, RemoteRegion target);

  /** Writes the sources, and then ends the peer's oldest receive with the immediate data. */
  Transfer writeGathered(List<? extends Region> sources, RemoteRegion target, int immediate);

  /**
   * Sends at most {@link Capabilities#maxMessageRegions()} regions as one message. An empty list
   * sends a message of no bytes.
   */
  Transfer sendGathered(List<? extends Region> sources);

  /** Sends the sources, of which there may be none, as one message with immediate data. */
  Transfer sendGathered(List<? extends Region> sources, int immediate);

  /**
   * Offers at most {@link Capabilities#maxMessageRegions()} regions, which one message fills in
   * order. An empty list takes an empty message, or a write's immediate data.
   */
  Transfer receiveScattered(List<? extends Region> targets);

  /** Returns who is at the other end, if the connection was made through a listener. */
  Optional<Peer> peer();

  /**
   * Returns a stage that completes when the connection has ended, for whatever cause. Callbacks run
   * as those of {@link Transfer#completion()} do.
   */
  CompletionStage<Disconnect> closed();

  /** Returns a snapshot of the counters. It works after {@link #close()} too. */
  EndpointStats stats();

  /** Returns the {@code struct ibv_qp*} on a verbs device, valid until the connection ends. */
  Optional<MemorySegment> nativeHandle();

  /**
   * Waits until all that was posted, receives apart, is done, and then closes the endpoint. The
   * peer sees {@link Disconnect.Cause#PEER_CLOSED}. Only receives may be posted meanwhile.
   *
   * @throws PindownException if the time ran out, the thread was interrupted or the connection
   *     ended before everything had arrived. The endpoint is closed all the same.
   */
  void closeAfterSends(Duration timeout);

  /** Closes the endpoint at once. Transfers that are not done fail. */
  @Override
  void close();
}
