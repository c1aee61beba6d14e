package io.pindown.driver.libfabric.internal;

import io.pindown.EndpointAddress;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.fabric.FabricLibrary;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.Work;
import java.lang.foreign.MemorySegment;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One connection. It hands what arrives to its requester and responder, decides when a message is
 * sent, and notices a silent peer. The methods of the SPI take the queue's lock, and all others are
 * called with it.
 */
final class FabricConnection implements DriverConnection {
  static final String BAD_LOCAL_PAGE =
      "the local buffer was unmapped, protected or truncated after it was registered";

  /** EPIPE, ECONNRESET, ENOTCONN and ECANCELED: how tcp says that its socket has closed. */
  private static final Set<Integer> DISCONNECTED = Set.of(32, 104, 107, 125);

  final int number;
  final long context;
  final Link link;

  // Whether it is in each of the queue's lists.
  boolean scheduled;
  boolean reporting;
  boolean starving;

  private final FabricQueue queue;
  private final FabricSettings settings;
  private final Requester requester;
  private final Responder responder;
  private final FabricAddress address;
  private final Silence silence;

  /** The kind and length of the piece that the peer has announced, or 0. */
  private int pieceKind;

  private long pieceLength;
  private boolean piecePosted;
  private boolean responderGoesFirst;
  private boolean sendingResultPiece;

  private @Nullable FabricAddress peer;
  private boolean pingDue;
  private boolean pongDue;

  private boolean ended;
  private boolean closed;
  private @Nullable Failure unreported;

  private record Failure(@Nullable Operation work, Reason reason, String why) {}

  FabricConnection(FabricQueue queue, FabricDomain domain, int number, long context) {
    this.queue = queue;
    this.number = number;
    this.context = context;
    settings = domain.settings();
    silence = new Silence(settings);
    link = new Link(domain, context);
    requester = new Requester(link, queue.spare);
    responder = new Responder(link, domain.keys(), queue.sharedReceives);
    try {
      address = queue.transport.open(this);
    } catch (RuntimeException | Error e) {
      responder.close();
      link.close();
      throw e;
    }
  }

  @Override
  public EndpointAddress address() {
    return address.encode();
  }

  @Override
  public ConnectionLimits limits() {
    return new ConnectionLimits(
        Wire.MAX_REQUESTS,
        1 << 20,
        FabricDevice.MAX_LENGTH,
        ConnectionLimits.Ordering.FULL,
        settings.heartbeat(),
        settings.connectTimeout());
  }

  @Override
  public void connect(EndpointAddress to) {
    FabricAddress other = address.decodePeer(to);
    queue.lock.lock();
    try {
      queue.transport.connect(this, other);
      peer = other;
      queue.schedule(this);
      queue.wakeUp();
    } finally {
      queue.lock.unlock();
    }
  }

  @Override
  public void post(Work work) {
    queue.lock.lock();
    try {
      Operation operation = queue.copy(work);
      if (work.opcode() == Work.Opcode.RECEIVE) {
        responder.post(operation);
      } else {
        requester.post(operation);
      }
      queue.schedule(this);
    } finally {
      queue.lock.unlock();
    }
  }

  /** Takes a completion, and does what it makes possible. */
  void completed(boolean receive, long length) {
    if (ended) {
      return;
    }
    try {
      if (!receive) {
        sent();
      } else if (pieceKind == 0) {
        readMessage(length);
      } else {
        pieceArrived(length);
      }
    } catch (PindownException e) {
      end(e);
    }
    advance(false, true);
  }

  /** Takes an operation's failure. */
  void failed(boolean receive, int error) {
    if (!DISCONNECTED.contains(error)) {
      end(Reason.CONNECTION_LOST, "libfabric reported: " + FabricLibrary.errorText(error));
    } else if (receive || !settings.provider().connected) {
      peerGone();
    }
    // After a send fails, the peer's last answers may still be in the socket. A receive fails next.
  }

  /**
   * Serves, sends and posts all that it can.
   *
   * @param acknowledge whether a message that was received is worth a message of ours by itself. If
   *     not, the acknowledgement may leave with the application's reply.
   */
  void advance(boolean acknowledge) {
    advance(acknowledge, false);
  }

  private void advance(boolean acknowledge, boolean afterCompletion) {
    if (ended) {
      return;
    }
    try {
      link.postSends();
      do {
        fill();
      } while (link.isWritable() && hasMessage(acknowledge) && send(0));
      requester.checkTargets();
      if (pieceKind == Wire.REQUEST_PIECE && !piecePosted) {
        piecePosted = responder.receivePiece(pieceLength);
        if (link.isWritable() && responder.isAnswerDue()) {
          send(0);
        }
      }
      // The owner should get its report, and reply, before we spend time on the next receive.
      boolean receiveLater = afterCompletion && pieceKind == 0 && hasReport();
      if (receiveLater
          || !link.postReceive()
          || (responder.isAcknowledgementDue() && link.isWritable())) {
        queue.schedule(this);
      }
    } catch (PindownException e) {
      end(e);
      return;
    }
    if (responder.lacksSharedReceive()) {
      queue.starve(this);
    }
    if (hasReport()) {
      queue.report(this);
    }
  }

  private boolean hasReport() {
    return requester.hasReport() || responder.hasReport();
  }

  /** The halves take turns to go first, so that neither's long transfer holds up the other. */
  private void fill() {
    if (responderGoesFirst) {
      responder.serve();
    }
    if (responder.refusal() == null) {
      requester.fill();
    }
    if (!responderGoesFirst) {
      responder.serve();
    }
  }

  private boolean hasMessage(boolean acknowledge) {
    return link.hasFrames()
        || responder.isAnswerDue()
        || pingDue
        || pongDue
        || (responder.isAcknowledgementDue() && (acknowledge || !queue.delaysAcknowledgements));
  }

  /** Sends the next message, and returns whether another could follow at once. */
  private boolean send(int flags) {
    responder.writeHeader();
    link.outbox.set(Wire.INT, Wire.FLAGS, flags | (pingDue ? Wire.PING : 0));
    pingDue = false;
    pongDue = false;
    sendingResultPiece = link.pieceKind() == Wire.RESULT_PIECE;
    if (link.hasFrames()) {
      responderGoesFirst = !responderGoesFirst;
    }
    link.send();
    return link.isWritable();
  }

  private void sent() {
    link.sent();
    if (!link.isSending()) {
      requester.pieceSent();
      if (sendingResultPiece) {
        responder.releaseRegion();
      }
    }
  }

  private void readMessage(long size) {
    MemorySegment message = link.inbox;
    Wire.require(size >= Wire.HEADER_BYTES && size <= Wire.MAX_MESSAGE, "a malformed message");
    heard();
    long position = Wire.HEADER_BYTES;
    while (position < size) {
      Wire.require(pieceKind == 0 && size - position >= Wire.FRAME_BYTES, "a malformed message");
      position += readFrame(message, position, size - position);
    }
    requester.acknowledged(message.get(Wire.INT, Wire.SERVED), message.get(Wire.INT, Wire.CREDITS));
    int flags = message.get(Wire.INT, Wire.FLAGS);
    int refusal = message.get(Wire.INT, Wire.REFUSAL);
    pongDue |= (flags & Wire.PING) != 0;
    if (refusal != 0) {
      requester.refused();
      end(new Failure(requester.culprit(), Refusal.of(refusal).reason, Refusal.of(refusal).text));
    } else if ((flags & Wire.GOODBYE) != 0) {
      peerGone();
    } else if (pieceKind == 0) {
      link.receiveMessage();
    } else if (pieceKind == Wire.RESULT_PIECE) {
      requester.receivePiece(pieceLength);
    }
  }

  /** Returns the frame's size, with its data. */
  private int readFrame(MemorySegment message, long frame, long available) {
    int kind = message.get(Wire.INT, frame + Wire.KIND) & ~Wire.HAS_IMMEDIATE;
    long length = message.get(Wire.LONG, frame + Wire.LENGTH);
    Wire.require(kind >= Wire.READ && kind <= Wire.RESULT_PIECE && length >= 0, "a bad frame");
    int size = Wire.FRAME_BYTES + Wire.inlineBytes(kind, length);
    Wire.require(size <= available, "a frame that is cut short");
    switch (kind) {
      case Wire.RESULT -> {
        Wire.require(length <= Wire.MAX_INLINE, "a result without its data");
        requester.result(message, frame + Wire.FRAME_BYTES, length);
      }
      case Wire.REQUEST_PIECE, Wire.RESULT_PIECE -> {
        Wire.require(length > 0 && length <= Wire.MAX_PIECE, "a piece of a bad length");
        pieceKind = kind;
        pieceLength = length;
      }
      default -> responder.accept(message, frame, size);
    }
    return size;
  }

  private void pieceArrived(long length) {
    Wire.require(length == pieceLength, "a piece of another length than it announced");
    heard();
    if (pieceKind == Wire.RESULT_PIECE) {
      requester.pieceReceived();
    } else {
      responder.pieceReceived(length);
    }
    pieceKind = 0;
    piecePosted = false;
    link.receiveMessage();
  }

  /**
   * Counts time against a peer that owes us something, pings it, and gives up on it in the end.
   *
   * @return whether it should be called again although nothing happens
   */
  boolean tick(long elapsedNanos) {
    boolean refused = responder.refusal() != null;
    boolean waiting =
        peer != null
            && !ended
            && (requester.isWaiting() || responder.isBusy() || link.isSending() || refused);
    switch (silence.tick(elapsedNanos, waiting)) {
      case SHORT -> {}
      case LONG -> {
        pingDue = !refused;
        advance(true);
      }
      case TOO_LONG -> end(Reason.CONNECTION_LOST, silence.explain(peer));
    }
    return waiting;
  }

  /** After a refusal we wait only for the peer to close, however much more it sends. */
  private void heard() {
    if (responder.refusal() == null) {
      silence.heard();
    }
  }

  /** Ends the connection because its other end has closed. */
  void peerGone() {
    end(
        Reason.CONNECTION_LOST,
        "the peer at %s has closed the connection, or its process has ended".formatted(peer));
  }

  /** Ends the connection if the provider has a piece of the region, which stops it at once. */
  void abandon(FabricRegion region) {
    if (responder.holds(region)) {
      end(
          Reason.CONNECTION_LOST,
          "a region was closed while the peer was in the middle of reading or writing it");
    }
  }

  private void end(PindownException cause) {
    end(cause.reason(), String.valueOf(cause.getMessage()).replaceFirst("\\.$", ""));
  }

  /**
   * Ends the connection. If we have refused a request, that is the real cause: we then waited for
   * the peer to close first, since closing a socket with unread data can destroy the refusal.
   */
  void end(Reason reason, String why) {
    Refusal refusal = responder.refusal();
    Operation receive = responder.takeFailedReceive();
    if (refusal == null) {
      end(new Failure(requester.culprit(), reason, why));
    } else if (receive != null) {
      String text = refusal == Refusal.BAD_PAGE ? BAD_LOCAL_PAGE : refusal.text;
      end(new Failure(receive, refusal.reason, text));
    } else {
      String text = "we refused the peer's read, write or atomic operation: " + refusal.text;
      end(new Failure(null, Reason.CONNECTION_LOST, text));
    }
  }

  private void end(Failure failure) {
    if (!ended) {
      unreported = failure;
      shutDown();
      queue.report(this);
    }
  }

  /** Makes the provider let go of every buffer. It may be repeated. */
  private void shutDown() {
    ended = true;
    try {
      // The peer should learn of each message that we have received. A message that is only half
      // built, because of a failure, must not leave.
      if (link.isWritable()
          && !link.hasFrames()
          && (responder.isAcknowledgementDue() || !settings.provider().connected)) {
        send(Wire.GOODBYE);
      }
    } catch (PindownException _) {
      // The peer will find out by its timeout.
    } finally {
      link.stop();
      queue.transport.release(this);
      responder.stop();
    }
  }

  void report(CompletionSink sink) {
    responder.report(sink, number, queue.spare);
    requester.report(sink);
    Failure failure = unreported;
    unreported = null;
    if (failure != null && failure.work != null) {
      sink.failed(failure.work.id, number, failure.reason, failure.why);
    } else if (failure != null) {
      sink.broken(number, failure.reason, failure.why);
    }
  }

  @Override
  public void close() {
    queue.lock.lock();
    try {
      if (!closed) {
        shutDown();
        closed = true;
        if (unreported != null && unreported.work != null && unreported.work.isReceive()) {
          responder.giveBack(unreported.work);
        }
        responder.close();
        queue.remove(this);
        link.close();
      }
    } finally {
      queue.lock.unlock();
    }
  }
}
