package io.pindown.driver.libfabric.internal;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.CompletionSink;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The half of a connection that sends our work, receives apart, and learns what became of it. */
final class Requester {
  private static final long NONE = -1;

  private final Link link;
  private final Operations spare;

  /** All work that has not succeeded, sent or not. */
  private final Operations pending = new Operations();

  private @Nullable Operation firstUnsent;
  private @Nullable Operation firstUnchecked;

  /** The write or send that has pieces left to send. Nothing later is sent before them. */
  private @Nullable Operation streaming;

  /** The work whose piece the provider is sending, which cannot be reported before that ends. */
  private @Nullable Operation pieceOwner;

  /** The read that the provider is receiving a piece for. */
  private @Nullable Operation arriving;

  private @Nullable Operation culprit;
  private int retired;
  private int served;
  private int credits;
  private int creditsNeeded;
  private int resultsAwaited;
  private long unreported = NONE;

  Requester(Link link, Operations spare) {
    this.link = link;
    this.spare = spare;
  }

  void post(Operation operation) {
    pending.addLast(operation);
    if (firstUnsent == null) {
      firstUnsent = operation;
    }
  }

  boolean isWaiting() {
    return pending.size() > 0;
  }

  /** Returns the work to blame for the end of the connection, if there is any. */
  @Nullable Operation culprit() {
    return culprit != null ? culprit : pending.first();
  }

  /** Adds to the link's next message whatever may leave now and fits. */
  void fill() {
    while (streaming == null && firstUnsent != null) {
      Operation operation = firstUnsent;
      int inline = Wire.inlineBytes(operation.kind, operation.length);
      if (!link.hasRoom(inline)) {
        return;
      }
      addRequest(operation, inline);
      if (firstUnchecked == null) {
        firstUnchecked = operation;
      }
      firstUnsent = operation.next;
      creditsNeeded += operation.endsReceive() ? 1 : 0;
      resultsAwaited += operation.awaitsResult ? 1 : 0;
      if (Wire.hasPieces(operation.kind, operation.length)) {
        streaming = operation;
      }
    }
    if (streaming != null && resultsAwaited == 0 && credits - creditsNeeded >= 0) {
      addPiece(streaming);
    }
  }

  private void addRequest(Operation operation, int inline) {
    MemorySegment message = link.outbox;
    int kind = operation.kind | (operation.hasImmediate ? Wire.HAS_IMMEDIATE : 0);
    long frame = link.addFrame(kind, operation.length, inline);
    message.set(Wire.INT, frame + Wire.IMMEDIATE, operation.immediate);
    message.set(Wire.LONG, frame + Wire.ADDRESS, operation.remoteAddress);
    message.set(Wire.LONG, frame + Wire.KEY, operation.remoteKey);
    if (operation.kind == Wire.FETCH_AND_ADD || operation.kind == Wire.COMPARE_AND_SWAP) {
      message.set(Wire.LONG, frame + Wire.OPERAND, operation.operand);
      message.set(Wire.LONG, frame + Wire.EXPECTED, operation.expected);
    } else if (inline > 0) {
      operation.copyTo(message, frame + Wire.FRAME_BYTES);
    }
  }

  private void addPiece(Operation operation) {
    if (link.hasRoom(0)) {
      long length = Math.min(link.provider.longestSend(), operation.length - operation.moved);
      checkPages(
          operation,
          operation.slice(
              operation.moved,
              length,
              false,
              link.provider,
              link.addPiece(Wire.REQUEST_PIECE, length)));
      operation.moved += length;
      pieceOwner = operation;
      if (operation.moved == operation.length) {
        streaming = null;
      }
    }
  }

  /**
   * Checks the targets of the short reads that have just left, while their results are on the way.
   */
  @SuppressWarnings("ReferenceEquality")
  void checkTargets() {
    for (Operation each = firstUnchecked; each != null && each != firstUnsent; each = each.next) {
      if (each.awaitsResult && each.length <= Wire.MAX_INLINE) {
        checkPages(each, each.isWritable(each.length));
      }
    }
    firstUnchecked = null;
  }

  void pieceSent() {
    pieceOwner = null;
    retire();
  }

  /** Takes the counts of a message's header, after its frames. */
  void acknowledged(int served, int credits) {
    Wire.require(served - this.served >= 0, "an acknowledgement that goes backwards");
    this.served = served;
    this.credits = credits;
    retire();
  }

  /** Notes that the peer refused the first work that it has not served. */
  void refused() {
    culprit = pending.first();
    for (int i = retired; i != served && culprit != null; i++) {
      culprit = culprit.next;
    }
  }

  /** Takes a whole result, from its place in a message. */
  void result(MemorySegment message, long position, long length) {
    Operation operation = nextToAnswer();
    Wire.require(length == operation.length, "a result of the wrong length");
    operation.copyFrom(message, position, length);
    answered(operation);
  }

  /** Has the link receive a piece of a result. */
  void receivePiece(long length) {
    Operation operation = nextToAnswer();
    Wire.require(length <= operation.length - operation.moved, "too long a result");
    checkPages(
        operation,
        operation.slice(operation.moved, length, true, link.provider, link.receivePiece()));
    operation.moved += length;
    arriving = operation;
  }

  void pieceReceived() {
    Operation operation = Objects.requireNonNull(arriving);
    arriving = null;
    if (operation.moved == operation.length) {
      answered(operation);
    }
  }

  boolean hasReport() {
    return unreported != NONE;
  }

  void report(CompletionSink sink) {
    if (unreported != NONE) {
      sink.succeededThrough(unreported);
      unreported = NONE;
    }
  }

  /** Returns the oldest work that awaits a result, and counts all before it as served. */
  private Operation nextToAnswer() {
    Wire.require(resultsAwaited > 0, "a result that was not asked for");
    int position = retired;
    Operation operation = Objects.requireNonNull(pending.first());
    while (!operation.awaitsResult) {
      operation = Objects.requireNonNull(operation.next);
      position++;
    }
    served = position;
    return operation;
  }

  private void answered(Operation operation) {
    operation.awaitsResult = false;
    resultsAwaited--;
    served++;
    retire();
  }

  @SuppressWarnings("ReferenceEquality")
  private void retire() {
    for (; retired != served; retired++) {
      Operation first = pending.first();
      Wire.require(
          first != null && first != firstUnsent && first != streaming && !first.awaitsResult,
          "an acknowledgement of work that is not done");
      if (first == pieceOwner) {
        return;
      }
      Operation done = Objects.requireNonNull(pending.poll());
      unreported = done.id;
      spare.addFirst(done);
    }
  }

  private void checkPages(Operation operation, boolean accessible) {
    if (!accessible) {
      culprit = operation;
      throw new PindownException(Reason.ACCESS_DENIED, FabricConnection.BAD_LOCAL_PAGE);
    }
  }
}
