package io.pindown.driver.libfabric.internal;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.Access;
import io.pindown.ffi.internal.fabric.Heap;
import io.pindown.spi.CompletionSink;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The half of a connection that serves the peer's requests, one at a time and in order. It touches
 * a region only while it has {@linkplain FabricRegion#acquire acquired} it, and looks the key up
 * again for each piece. After it has refused one request it drops all others.
 */
final class Responder implements AutoCloseable {
  private static final VarHandle WORD = JAVA_LONG.varHandle();

  private final Link link;
  private final KeyTable keys;
  private final Operations receives;
  private final boolean sharesReceives;
  private final Operations received = new Operations();
  private final Backlog backlog = new Backlog();

  // The oldest request, once it has been started.
  private boolean started;
  private int kind;
  private boolean hasImmediate;
  private long length;
  private long address;
  private long key;
  private long moved;
  private @Nullable Operation receive;

  /** The region that the provider is sending a piece from, or receiving one into. */
  private @Nullable FabricRegion held;

  private int served;
  private int receivesTaken;
  private int creditsSent;
  private boolean answerDue;
  private boolean acknowledgementDue;
  private boolean lacksReceive;
  private @Nullable Refusal refusal;

  Responder(Link link, KeyTable keys, @Nullable Operations sharedReceives) {
    this.link = link;
    this.keys = keys;
    sharesReceives = sharedReceives != null;
    receives = sharedReceives != null ? sharedReceives : new Operations();
  }

  void post(Operation receive) {
    receives.addLast(receive);
  }

  /** Takes a request of so many bytes from its place in a message. */
  void accept(MemorySegment message, long position, int bytes) {
    if (refusal == null) {
      backlog.add(message, position, bytes);
    }
  }

  /** Serves requests until one must wait: for a receive, a piece, or room for its result. */
  void serve() {
    lacksReceive = false;
    while (!backlog.isEmpty() && (started || start()) && proceed()) {
      finish();
    }
  }

  private boolean start() {
    MemorySegment frames = backlog.frames();
    long frame = backlog.start();
    int word = frames.get(Wire.INT, frame + Wire.KIND);
    kind = word & ~Wire.HAS_IMMEDIATE;
    hasImmediate = word != kind;
    length = frames.get(Wire.LONG, frame + Wire.LENGTH);
    address = frames.get(Wire.LONG, frame + Wire.ADDRESS);
    key = frames.get(Wire.LONG, frame + Wire.KEY);
    moved = 0;
    if (kind == Wire.SEND || (kind == Wire.WRITE && hasImmediate)) {
      Operation taken = receives.poll();
      if (taken == null) {
        lacksReceive = true;
        return false;
      }
      receive = taken;
      receivesTaken++;
      taken.moved = kind == Wire.SEND ? length : 0;
      taken.hasImmediate = hasImmediate;
      taken.immediate = frames.get(Wire.INT, frame + Wire.IMMEDIATE);
      if (taken.moved > taken.length) {
        return refuse(Refusal.TOO_LONG);
      }
    }
    // The peer holds back the pieces until it has heard of enough receives.
    answerDue |= Wire.hasPieces(kind, length) && creditsSent - receivesTaken < 0;
    started = true;
    return true;
  }

  /** Does what can be done for the oldest request, and returns whether it has succeeded. */
  private boolean proceed() {
    if (Wire.hasPieces(kind, length)) {
      return moved == length;
    }
    return switch (kind) {
      case Wire.READ -> length <= Wire.MAX_INLINE ? readInline() : readPiece();
      case Wire.WRITE -> writeInline();
      case Wire.SEND -> sendInline(Objects.requireNonNull(receive));
      case Wire.FETCH_AND_ADD, Wire.COMPARE_AND_SWAP -> atomic();
      default -> true;
    };
  }

  private void finish() {
    backlog.remove(Wire.FRAME_BYTES + Wire.inlineBytes(kind, length));
    started = false;
    served++;
    if (receive != null) {
      received.addLast(receive);
      receive = null;
      acknowledgementDue = true;
    } else if (kind == Wire.WRITE || kind == Wire.PROBE) {
      answerDue = true;
    }
  }

  private boolean readInline() {
    FabricRegion region = link.hasRoom((int) length) ? acquire(Access.REMOTE_READ, length) : null;
    if (region == null) {
      return false;
    }
    try {
      long data = link.addFrame(Wire.RESULT, length, (int) length) + Wire.FRAME_BYTES;
      MemorySegment.copy(Heap.ALL, region.hostAddress(address), link.outbox, data, length);
      return true;
    } finally {
      region.release();
    }
  }

  private boolean readPiece() {
    if (held == null && moved < length && link.hasRoom(0)) {
      long piece = Math.min(link.provider.longestSend(), length - moved);
      FabricRegion region = acquire(Access.REMOTE_READ, piece);
      if (region != null) {
        held = region;
        link.addPiece(Wire.RESULT_PIECE, piece)
            .add(region.hostAddress(address + moved), piece, region.descriptor);
        moved += piece;
      }
    }
    return held == null && moved == length;
  }

  private boolean writeInline() {
    FabricRegion region = acquire(Access.REMOTE_WRITE, length);
    if (region == null) {
      return false;
    }
    try {
      MemorySegment.copy(
          backlog.frames(), inlineData(), Heap.ALL, region.hostAddress(address), length);
      return true;
    } finally {
      region.release();
    }
  }

  private boolean sendInline(Operation target) {
    if (!target.isWritable(length)) {
      return refuse(Refusal.BAD_PAGE);
    }
    target.copyFrom(backlog.frames(), inlineData(), length);
    return true;
  }

  private boolean atomic() {
    Wire.require(length == Long.BYTES, "an atomic operation that is not on 8 bytes");
    FabricRegion region = link.hasRoom(Long.BYTES) ? acquire(Access.REMOTE_ATOMIC, length) : null;
    if (region == null) {
      return false;
    }
    try {
      long word = region.hostAddress(address);
      if (word % Long.BYTES != 0) {
        return refuse(Refusal.MISALIGNED);
      }
      long operand = backlog.frames().get(Wire.LONG, backlog.start() + Wire.OPERAND);
      long expected = backlog.frames().get(Wire.LONG, backlog.start() + Wire.EXPECTED);
      long previous =
          kind == Wire.FETCH_AND_ADD
              ? (long) WORD.getAndAdd(Heap.ALL, word, operand)
              : (long) WORD.compareAndExchange(Heap.ALL, word, expected, operand);
      long frame = link.addFrame(Wire.RESULT, Long.BYTES, Long.BYTES);
      link.outbox.set(Wire.LONG, frame + Wire.FRAME_BYTES, previous);
      return true;
    } finally {
      region.release();
    }
  }

  /**
   * Has the link receive a piece of the oldest request, unless an earlier read still has a piece
   * with the provider.
   *
   * @return whether it did
   */
  boolean receivePiece(long piece) {
    if (refusal == null) {
      if (held != null) {
        return false;
      }
      Wire.require(
          started && Wire.hasPieces(kind, length) && piece <= length - moved,
          "data that no request announced");
      if (kind == Wire.WRITE) {
        FabricRegion region = acquire(Access.REMOTE_WRITE, piece);
        if (region != null) {
          held = region;
          link.receivePiece().add(region.hostAddress(address + moved), piece, region.descriptor);
        }
      } else if (!Objects.requireNonNull(receive)
          .slice(moved, piece, true, link.provider, link.receivePiece())) {
        refuse(Refusal.BAD_PAGE);
      }
    }
    if (refusal != null) {
      link.discardPiece();
    }
    return true;
  }

  void pieceReceived(long piece) {
    moved += piece;
    releaseRegion();
  }

  /** Notes that the provider is done with the piece of a region, if it had one. */
  void releaseRegion() {
    if (held != null) {
      held.release();
      held = null;
    }
  }

  /** Returns the oldest request's region, if its next bytes may be touched; or else refuses. */
  private @Nullable FabricRegion acquire(Access right, long bytes) {
    FabricRegion region = keys.find(key);
    if (region == null) {
      refuse(Refusal.UNKNOWN_KEY);
    } else if (!region.allows(right)) {
      refuse(Refusal.NO_RIGHT);
    } else if (!region.contains(address, length)) {
      refuse(Refusal.OUT_OF_BOUNDS);
    } else if (!region.acquire()) {
      refuse(Refusal.UNKNOWN_KEY);
    } else if (link.provider.mayMove(
        region.hostAddress(address + moved), bytes, kind != Wire.READ)) {
      return region;
    } else {
      region.release();
      refuse(Refusal.BAD_PAGE);
    }
    return null;
  }

  /** Returns false, for the convenience of callers that return whether they succeeded. */
  private boolean refuse(Refusal why) {
    refusal = why;
    answerDue = true;
    backlog.clear();
    return false;
  }

  private long inlineData() {
    return backlog.start() + Wire.FRAME_BYTES;
  }

  /** Puts the counts and the refusal in the link's next message. */
  void writeHeader() {
    creditsSent = receivesTaken + (sharesReceives ? 0 : receives.size());
    link.outbox.set(Wire.INT, Wire.SERVED, served);
    link.outbox.set(Wire.INT, Wire.CREDITS, creditsSent);
    link.outbox.set(Wire.INT, Wire.REFUSAL, refusal == null ? 0 : refusal.code());
    answerDue = false;
    acknowledgementDue = false;
  }

  /** Returns whether the peer is waiting for a header. */
  boolean isAnswerDue() {
    return answerDue;
  }

  /** Returns whether a message has been received, and its sender has not been told. */
  boolean isAcknowledgementDue() {
    return acknowledgementDue;
  }

  boolean lacksSharedReceive() {
    return lacksReceive && sharesReceives;
  }

  /** Returns whether a request has been started and not finished. */
  boolean isBusy() {
    return started;
  }

  @SuppressWarnings("ReferenceEquality")
  boolean holds(FabricRegion region) {
    return held == region;
  }

  @Nullable Refusal refusal() {
    return refusal;
  }

  /** Gives up the receive that the refused request could not fill, if that is why it was. */
  @Nullable Operation takeFailedReceive() {
    Operation failed = refusal != null && kind == Wire.SEND ? receive : null;
    if (failed != null) {
      receive = null;
    }
    return failed;
  }

  /** Takes back a failed receive that was never reported. */
  void giveBack(Operation failed) {
    receives.addFirst(failed);
  }

  boolean hasReport() {
    return received.size() > 0;
  }

  void report(CompletionSink sink, int connection, Operations spare) {
    for (Operation done = received.poll(); done != null; done = received.poll()) {
      sink.received(done.id, connection, done.moved, done.hasImmediate, done.immediate);
      spare.addFirst(done);
    }
  }

  /** Lets go of the region and the receive in use. The link has been shut down. */
  void stop() {
    releaseRegion();
    if (receive != null) {
      receives.addFirst(receive);
      receive = null;
    }
  }

  /** Gives shared receives that were never reported back to the queue. */
  @Override
  public void close() {
    stop();
    receives.moveToFront(received);
    backlog.close();
  }
}
