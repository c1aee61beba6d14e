package io.pindown;

import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One reliable connection of a {@link WorkQueue}, used by that queue's thread. Whoever got it
 * closes it, from any thread.
 *
 * <p>Each method that posts an operation returns false, having posted nothing, if the connection is
 * full: poll and try again. After it returns true, exactly one completion with the caller's {@code
 * token} comes through {@link WorkQueue#poll}. The operation holds its region until then, so the
 * region may be closed at once. An operation may wait for {@link WorkQueue#flush} or the next
 * {@code poll} before it starts.
 *
 * <p>Receives complete in the order posted, and so do all other operations among themselves. One
 * that fails breaks the connection: the others fail too, and {@link
 * WorkCompletion.Kind#DISCONNECTED} follows. That is always last, so a post after it throws {@code
 * CONNECTION_LOST}. Each operation means what it does on {@link Endpoint}.
 *
 * <p>Pindown implements this; applications only mock it.
 */
@SuppressWarnings("exports") // users do not need JSpecify to compile
public interface Connection extends AutoCloseable {
  /** Returns what the peer connects to; send it over the application's own channel. */
  EndpointAddress address();

  /** Connects to the peer, once. Both sides connect before either posts anything but receives. */
  void connect(EndpointAddress peer);

  /**
   * Starts to connect to a listener, and returns at once. {@link WorkQueue#poll} then gives {@link
   * WorkCompletion.Kind#CONNECTED}, or else {@code DISCONNECTED} with the failure that {@link
   * WorkQueue#connect} would throw. Until then only receives may be posted. Those posted before
   * this call are in place before the server may send.
   */
  void startConnect(InetSocketAddress listener, Duration timeout, ConnectOptions options);

  /** Copies {@code length} bytes from the peer's memory to ours. */
  boolean read(
      RemoteRegion remote,
      long remoteOffset,
      Region local,
      long localOffset,
      long length,
      long token);

  /** Copies {@code length} bytes from our memory to the peer's. */
  boolean write(
      Region local,
      long localOffset,
      RemoteRegion remote,
      long remoteOffset,
      long length,
      long token);

  /**
   * Writes, and then completes the peer's oldest receive with immediate data: 32 bits that the peer
   * finds in its completion.
   */
  boolean write(
      Region local,
      long localOffset,
      RemoteRegion remote,
      long remoteOffset,
      long length,
      int immediate,
      long token);

  /** Sends {@code length} bytes as one message, into the peer's oldest receive. */
  boolean send(Region local, long offset, long length, long token);

  /** Sends a message with immediate data. */
  boolean send(Region local, long offset, long length, int immediate, long token);

  /** Offers {@code length} bytes for one message. It may precede {@link #connect}. */
  boolean receive(Region local, long offset, long length, long token);

  /** Adds to the peer's 8-byte word, and stores the word's old value in {@code previous}. */
  boolean fetchAndAdd(
      RemoteRegion remote,
      long remoteOffset,
      long addend,
      Region previous,
      long previousOffset,
      long token);

  /** Sets the peer's word if it equals {@code expected}, and stores its old value either way. */
  boolean compareAndSwap(
      RemoteRegion remote,
      long remoteOffset,
      long expected,
      long value,
      Region previous,
      long previousOffset,
      long token);

  /** Reads as many bytes as the targets hold, and fills them in order. */
  boolean readScattered(
      RemoteRegion remote, long remoteOffset, List<? extends Region> targets, long token);

  /** Writes the sources one after the other. */
  boolean writeGathered(
      List<? extends Region> sources, RemoteRegion remote, long remoteOffset, long token);

  /** Writes the sources, and then completes the peer's oldest receive with the immediate data. */
  boolean writeGathered(
      List<? extends Region> sources,
      RemoteRegion remote,
      long remoteOffset,
      int immediate,
      long token);

  /** Sends the sources as one message. An empty list sends a message of no bytes. */
  boolean sendGathered(List<? extends Region> sources, long token);

  /** Sends the sources, of which there may be none, as one message with immediate data. */
  boolean sendGathered(List<? extends Region> sources, int immediate, long token);

  /** Offers regions that one message fills in order. An empty list takes only immediate data. */
  boolean receiveScattered(List<? extends Region> targets, long token);

  /** Keeps an object of the application's with the connection, in place of any earlier one. */
  void attach(@Nullable Object attachment);

  /** Returns what {@link #attach} was last given, or null. */
  @Nullable Object attachment();

  /** Returns who is at the other end, if the connection was made through a listener. */
  Optional<Peer> peer();

  /** Returns how the connection ended, or nothing while it has not. */
  Optional<Disconnect> disconnection();

  /** Returns a snapshot of the counters. It works after {@link #close()} too. */
  EndpointStats stats();

  /** Returns the {@code struct ibv_qp*} on a verbs device, valid until the connection ends. */
  Optional<MemorySegment> nativeHandle();

  /**
   * Closes the connection once all that was posted, receives apart, is done, or else after the
   * timeout. It returns at once. Only receives may be posted meanwhile, and {@link
   * WorkCompletion.Kind#DISCONNECTED} marks the end. The peer sees {@link
   * Disconnect.Cause#PEER_CLOSED} if everything arrived.
   */
  void closeAfterSends(Duration timeout);

  /**
   * Ends the connection. Its operations that are not done complete as failures, and then comes
   * {@link WorkCompletion.Kind#DISCONNECTED}, unless that came before.
   */
  @Override
  void close();
}
