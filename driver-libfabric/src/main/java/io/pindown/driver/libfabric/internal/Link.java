package io.pindown.driver.libfabric.internal;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.fabric.FiEndpoint;
import io.pindown.ffi.internal.fabric.IoVector;
import io.pindown.spi.ErrnoException;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Carries a connection's messages and pieces over libfabric. One message and its piece are sent at
 * a time, while frames for the next wait with their owners. One receive is posted at a time, since
 * only a message tells what follows it.
 */
final class Link implements AutoCloseable {
  /** The bit of a context that is set for a receive. */
  static final long RECEIVE = 1;

  /**
   * An injected message has no completion, and tcp queues any number of them. So now and then one
   * is sent in the ordinary way, which stops us while the peer does not read.
   */
  private static final int MAX_INJECTED = 256;

  final Provider provider;
  final MemorySegment outbox;
  final MemorySegment inbox;

  private final FabricDomain domain;
  private final long context;
  private final long injectSize;
  private final int longestMessage;
  private final MessageBuffer buffer;
  private final IoVector outgoing;
  private final IoVector outgoingPiece;
  private final IoVector incoming;
  private @Nullable MessageBuffer discarded;

  private @Nullable FiEndpoint sender;
  private @Nullable FiEndpoint receiver;
  private long peer;

  private int length = Wire.HEADER_BYTES;
  private int pieceKind;
  private boolean messageUnposted;
  private boolean pieceUnposted;
  private boolean receiveUnposted;
  private int sendsInFlight;
  private int injected;

  /** Takes the context of its sends, in which {@link #RECEIVE} is clear. */
  Link(FabricDomain domain, long context) {
    this.domain = domain;
    this.context = context;
    provider = domain.settings().provider();
    injectSize = domain.fabric().info().injectSize();
    longestMessage = Math.min(Wire.MAX_MESSAGE, provider.longestSend());
    buffer = domain.newBuffer(2L * Wire.MAX_MESSAGE);
    // After the buffer, whose registration may be refused, so that a refusal leaks nothing.
    outgoing = new IoVector();
    outgoingPiece = new IoVector();
    incoming = new IoVector();
    outbox = buffer.memory().asSlice(0, Wire.MAX_MESSAGE);
    inbox = buffer.memory().asSlice(Wire.MAX_MESSAGE);
  }

  /** Starts to work. The endpoints differ only where a connection is connected to itself. */
  void start(FiEndpoint sender, FiEndpoint receiver, long peer) {
    this.sender = sender;
    this.receiver = receiver;
    this.peer = peer;
    receiveMessage();
  }

  /** Forgets the endpoints, which their transport has closed. */
  void stop() {
    sender = null;
    receiver = null;
    messageUnposted = false;
    pieceUnposted = false;
    receiveUnposted = false;
  }

  /** Returns whether the provider has not finished sending the last message or its piece. */
  boolean isSending() {
    return sendsInFlight > 0 || messageUnposted || pieceUnposted;
  }

  /** Returns whether {@link #send} may be called. */
  boolean isWritable() {
    return sender != null && !isSending();
  }

  /** Returns whether the next message can take a frame with this much data. */
  boolean hasRoom(int inline) {
    return isWritable() && pieceKind == 0 && length + Wire.FRAME_BYTES + inline <= longestMessage;
  }

  boolean hasFrames() {
    return length > Wire.HEADER_BYTES;
  }

  /** Appends a frame with room for its data, and returns its place in the outbox. */
  long addFrame(int kind, long bytes, int inline) {
    int frame = length;
    length += Wire.FRAME_BYTES + inline;
    outbox.set(Wire.INT, frame + Wire.KIND, kind);
    outbox.set(Wire.LONG, frame + Wire.LENGTH, bytes);
    return frame;
  }

  /** Ends the next message with the announcement of a piece, and returns its list to be filled. */
  IoVector addPiece(int kind, long bytes) {
    addFrame(kind, bytes, 0);
    pieceKind = kind;
    return outgoingPiece.clear();
  }

  /** Returns the kind of the piece that the next message announces, or 0. */
  int pieceKind() {
    return pieceKind;
  }

  /** Sends the message, whose header has been written, and then its piece. */
  void send() {
    messageUnposted = true;
    pieceUnposted = pieceKind != 0;
    postSends();
  }

  /** Notes the completion of a send. */
  void sent() {
    sendsInFlight--;
  }

  /** Has the next {@link #postReceive} receive a message. */
  void receiveMessage() {
    receivePiece().add(inbox.address(), Wire.MAX_MESSAGE, buffer.descriptor());
  }

  /** Has the next {@link #postReceive} receive into the returned list, which is empty. */
  IoVector receivePiece() {
    receiveUnposted = true;
    return incoming.clear();
  }

  /** Has the next {@link #postReceive} receive a piece that nobody wants. */
  void discardPiece() {
    if (discarded == null) {
      try {
        discarded = domain.newBuffer(Wire.MAX_PIECE);
      } catch (ErrnoException e) {
        // Only a PindownException ends just this connection, and spares the others of its queue.
        throw new PindownException(
            Reason.DEVICE_ERROR,
            "Cannot make room for a refused write: " + e.getMessage() + ".",
            e);
      }
    }
    receivePiece().add(discarded.memory().address(), Wire.MAX_PIECE, discarded.descriptor());
  }

  /** Posts the receive, if it is due, and returns whether the provider has taken everything. */
  boolean postReceive() {
    if (receiveUnposted && receiver != null) {
      receiveUnposted = !receiver.receive(incoming, context | RECEIVE);
    }
    return !(receiveUnposted || messageUnposted || pieceUnposted);
  }

  /** Hands the provider the message and the piece, if it has not taken them yet. */
  void postSends() {
    if (messageUnposted && postMessage(Objects.requireNonNull(sender))) {
      messageUnposted = false;
      length = Wire.HEADER_BYTES;
      pieceKind = 0;
    }
    if (pieceUnposted
        && !messageUnposted
        && Objects.requireNonNull(sender).send(outgoingPiece, peer, context)) {
      pieceUnposted = false;
      sendsInFlight++;
    }
  }

  private boolean postMessage(FiEndpoint endpoint) {
    if (length <= injectSize && injected < MAX_INJECTED) {
      injected++;
      return endpoint.inject(outbox.address(), length, peer);
    }
    outgoing.clear().add(outbox.address(), length, buffer.descriptor());
    if (!endpoint.send(outgoing, peer, context)) {
      return false;
    }
    injected = 0;
    sendsInFlight++;
    return true;
  }

  /** Frees the buffers. The endpoints have been closed. */
  @Override
  public void close() {
    outgoing.close();
    outgoingPiece.close();
    incoming.close();
    buffer.close();
    if (discarded != null) {
      discarded.close();
    }
  }
}
