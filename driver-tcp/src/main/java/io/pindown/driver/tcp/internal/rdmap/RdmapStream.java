package io.pindown.driver.tcp.internal.rdmap;

import io.pindown.PindownException.Reason;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.Work;
import io.pindown.spi.Work.Opcode;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.ScatteringByteChannel;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One end of a connection. Its owner posts work, hands it what arrives, and then calls {@link
 * #transmit} and {@link #report}.
 *
 * <p>After a fault it ignores what arrives, finishes the answers that it owes, and sends a
 * terminate message. It reports the fault once the owner calls {@link #end}, so the owner can wait
 * until the peer has that message.
 */
public final class RdmapStream {
  /** A segment up to this length must be handed over whole. */
  public static final int SHORT_SEGMENT = Wire.UNTAGGED_HEADER + Wire.SHORT_MESSAGE;

  /** The most work, other than receives, that may be posted and not yet reported. */
  public static final int SEND_DEPTH = 256;

  /** Work that is posted before the terms are known is for a Pindown peer. */
  private static final Terms UNAGREED = new Terms(true, SHORT_SEGMENT, 1, 1, true);

  private final StreamGroup group;
  private final LowerLayer lower;
  private final int number;
  private final Requester requester;
  private final Responder responder;
  private final ReceiveQueue receives;
  private final Status status;
  private final Segment segment = new Segment();

  private Terms terms = UNAGREED;
  private SegmentWriter out;
  private boolean maySend;
  private boolean responderIsNext;

  // The segment whose payload is arriving.
  private @Nullable Buffers target;
  private int missing;

  /** One bit for each opcode of which a message has begun to arrive and not ended. */
  private int unfinished;

  private @Nullable Ending ending;
  private byte @Nullable [] unsentTerminate;
  private boolean ended;
  private boolean endReported;

  /** Creates a stream that reports as this connection number, and sends nothing yet. */
  public RdmapStream(StreamGroup group, LowerLayer lower, int number) {
    this.group = group;
    this.lower = lower;
    this.number = number;
    requester = new Requester(group);
    responder = new Responder(group);
    receives = new ReceiveQueue(group, lower);
    status = new Status(requester, receives);
    out = new SegmentWriter(lower, terms.maxSegment());
  }

  /** Starts the stream, once its lower layer is connected. */
  public void start(Terms agreed) {
    terms = agreed;
    out = new SegmentWriter(lower, agreed.maxSegment());
    maySend = !agreed.peerSendsFirst();
  }

  /** Takes work as {@code DriverConnection.post} does. */
  public void post(Work work) {
    if (work.opcode() == Opcode.RECEIVE) {
      receives.post(group.copy(work));
    } else {
      requester.post(group.copy(work), terms);
    }
  }

  /** Posts the immediate data of a write whose bytes an adapter has put in place. */
  public void postImmediate(long id, int immediate) {
    Operation write = group.newOperation(Opcode.WRITE);
    write.id = id;
    write.stag = 0;
    write.hasImmediate = true;
    write.immediate = immediate;

    requester.post(write, terms);
  }

  /**
   * Takes a segment. Of one above {@link #SHORT_SEGMENT}, only the header need be present yet, and
   * {@link #place} takes the rest.
   */
  public void receive(MemorySegment bytes, long start, int length, int present) {
    if (!isOpen()) {
      return;
    }
    maySend = true;
    try {
      segment.wrap(bytes, start, length);
      target = dispatch();
    } catch (Violation e) {
      refuse(e);
      unsentTerminate = Terminate.quoting(e, bytes.asSlice(start, present), length);
      return;
    }
    if (target != null) {
      missing = segment.payloadLength;
      place(bytes, segment.payload, present - segment.headerLength());
    }
  }

  /** Checks a segment and acts on it. Returns where its payload goes, if it is for a user. */
  private @Nullable Buffers dispatch() {
    switch (segment.opcode()) {
      case Wire.WRITE -> {
        if (segment.payloadLength > 0) {
          return responder.write(segment);
        }
        emptyWrite();
      }
      case Wire.READ_RESPONSE -> {
        return requester.readResponse(segment);
      }
      case Wire.SEND, Wire.SEND_INVALIDATE, Wire.SEND_SOLICITED, Wire.SEND_SOLICITED_INVALIDATE -> {
        return receives.send(segment, terms.extended());
      }
      case Wire.IMMEDIATE, Wire.IMMEDIATE_SOLICITED -> receives.immediate(segment);
      case Wire.READ_REQUEST -> responder.read(segment, terms);
      case Wire.ATOMIC_REQUEST -> responder.atomic(segment, terms);
      case Wire.ATOMIC_RESPONSE -> requester.atomicResponse(segment);
      case Wire.TERMINATE -> end(Terminate.read(segment, requester.oldest(), terms.extended()));
      default -> throw new Violation(Fault.UNEXPECTED_OPCODE);
    }
    return null;
  }

  /** The standard ignores an empty write's key and address, so the extensions travel in them. */
  private void emptyWrite() {
    if (!terms.extended()) {
      noteProgress();
    } else if (segment.stag() != 0) {
      var _ = responder.write(segment);
    } else {
      int flags = status.receive(segment.taggedOffset());
      if ((flags & Wire.GOODBYE) != 0) {
        end(new Ending.PeerClosed((flags & Wire.DROPPED) != 0));
      }
    }
  }

  /** Returns how many bytes of the last segment's payload have yet to arrive. */
  public int missing() {
    return isOpen() ? missing : 0;
  }

  /** Copies some of the {@link #missing} bytes to their place. */
  public void place(MemorySegment bytes, long start, int count) {
    try {
      Objects.requireNonNull(target).copyFrom(bytes, start, count);
      placed(count);
    } catch (Violation e) {
      refuse(e);
    }
  }

  /**
   * Reads some of the {@link #missing} bytes straight into their place, and what follows them into
   * a buffer. Returns what the socket does, for which a bad page is an error and no signal.
   */
  public long place(ScatteringByteChannel socket, ByteBuffer following) throws IOException {
    Buffers buffers = Objects.requireNonNull(target);
    ByteBuffer view = buffers.view(missing);
    long count = 0;
    try {
      buffers.acquire();
      try {
        count = socket.read(new ByteBuffer[] {view, following}, 0, view.limit() == missing ? 2 : 1);
      } catch (IOException e) {
        buffers.requireAccessible(missing, true);
        throw e;
      } finally {
        buffers.release();
      }
      buffers.skip(view.position());
      placed(view.position());
    } catch (Violation e) {
      refuse(e);
    }
    return count;
  }

  private void placed(int count) {
    missing -= count;
    if (missing > 0) {
      return;
    }
    noteProgress();
    if (segment.isLast()) {
      switch (segment.opcode()) {
        case Wire.WRITE -> status.writePlaced();
        case Wire.READ_RESPONSE -> requester.answered();
        default -> receives.finish();
      }
    }
  }

  private void noteProgress() {
    int bit = 1 << segment.opcode();
    unfinished = segment.isLast() ? unfinished & ~bit : unfinished | bit;
  }

  /**
   * Hands the lower layer what it has room for.
   *
   * @param acknowledge whether a received message is worth a segment by itself. If not, its
   *     acknowledgement may leave with the application's reply.
   */
  public void transmit(boolean acknowledge) {
    try {
      if (isOpen() && maySend) {
        receives.advance();
      }
      while (!ended && maySend && lower.hasRoom() && sendSegment(acknowledge)) {}
    } catch (Violation e) {
      refuse(e);
      transmit(acknowledge);
    }
  }

  private boolean sendSegment(boolean acknowledge) {
    boolean requests = isOpen() && requester.hasSegment(terms);
    boolean answers = responder.hasSegment();
    boolean terminates = unsentTerminate != null;
    if (terms.extended()
        && (isOpen() || terminates)
        && status.isDue(acknowledge, requests || answers || terminates)) {
      status.send(out, 0);
    } else if (answers && (!requests || isRespondersTurn())) {
      responder.sendSegment(out);
    } else if (requests) {
      requester.sendSegment(out, terms);
    } else if (unsentTerminate != null) {
      out.untagged(Wire.TERMINATE, 0, Wire.TERMINATE_QUEUE, 1, 0).put(unsentTerminate);
      out.send();
      unsentTerminate = null;
    } else {
      return false;
    }
    return true;
  }

  /** The two sides take turns. A standard peer may expect each message to end before the next. */
  private boolean isRespondersTurn() {
    if (!terms.extended() && (responder.isMidMessage() || requester.isMidMessage())) {
      return responder.isMidMessage();
    }
    responderIsNext = !responderIsNext;
    return responderIsNext;
  }

  /** Returns whether {@code transmit(true)} would send what {@code transmit(false)} has not. */
  public boolean owesAcknowledgement() {
    return terms.extended() && maySend && isOpen() && status.isDue(true, false);
  }

  /** Tells that the lower layer is done with all that it was given. */
  public void drained() {
    requester.drained(!terms.extended());
  }

  /** Returns whether the peer owes us something, so that its silence counts against it. */
  public boolean isWaiting() {
    boolean mayHaveAsked = maySend || terms.extended();
    return (mayHaveAsked && !requester.isIdle()) || isMidMessage() || receives.holdsSharedReceive();
  }

  public boolean isMidMessage() {
    return missing > 0 || unfinished != 0;
  }

  /** Has a Pindown peer told that we are alive, and asked to say the same if need be. */
  public void showLife(boolean askForAnswer) {
    status.force(askForAnswer);
  }

  /** Tells a Pindown peer that we close in good order, if the lower layer has room. */
  public void goodbye(boolean dropped) {
    if (terms.extended() && maySend && isOpen() && lower.hasRoom()) {
      status.send(out, Wire.GOODBYE | (dropped ? Wire.DROPPED : 0));
    }
  }

  public void refuse(Fault fault) {
    maySend = true;
    refuse(new Violation(fault));
  }

  private void refuse(Violation violation) {
    unsentTerminate = Terminate.of(violation);
    if (ending == null) {
      ending = Terminate.explain(violation);
    }
  }

  /** Returns whether it still takes segments. */
  public boolean isOpen() {
    return ending == null;
  }

  /** Returns whether nothing more will be sent: it has ended, or its terminate message has left. */
  public boolean isSilent() {
    return ended || (ending != null && unsentTerminate == null);
  }

  /** Returns whether it has ended, and touches no memory any more. */
  public boolean hasEnded() {
    return ended;
  }

  /** Ends the stream. The cause is reported unless there was an earlier one. */
  public void end(Reason reason, String why) {
    end(new Ending.Failure(null, reason, why));
  }

  /** Ends the stream because a standard peer has closed it between two messages. */
  public void peerClosed() {
    end(new Ending.PeerClosed(false));
  }

  private void end(Ending cause) {
    ended = true;
    requester.drained(false);
    if (ending == null) {
      ending = cause;
    }
  }

  public boolean hasReport() {
    return requester.hasReport() || receives.hasReport() || (ended && !endReported);
  }

  /** Reports the work that is done, and then the end, if it has come. */
  public void report(CompletionSink sink) {
    requester.report(sink);
    receives.report(sink, number);
    if (ended && !endReported) {
      endReported = true;
      switch (Objects.requireNonNull(ending)) {
        case Ending.PeerClosed(boolean dropped) -> sink.peerClosed(number, dropped);
        case Ending.Failure(Operation work, Reason reason, String why) when work != null -> {
          receives.forget(work);
          sink.failed(work.id, number, reason, why);
        }
        case Ending.Failure failure -> sink.broken(number, failure.reason(), failure.why());
      }
    }
  }

  /** Drops all work, and gives shared receives back. It may be repeated. */
  public void close() {
    end(Reason.CLOSED, "the connection is closed");
    receives.close();
  }
}
