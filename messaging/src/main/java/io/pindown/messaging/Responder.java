package io.pindown.messaging;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The calls that one side of a session receives; on the loop only. It reads large ones when there
 * is memory for them, and hands all to the handler, in order, when there is memory for a reply.
 */
final class Responder {
  static final String DROPPED = "The handler has run, but its reply was dropped. ";

  private final OpenSession session;
  private final Handler handler;
  private final Budget.Share requestBytes;
  private final Budget.Share replyBytes;

  /** Each call from its arrival until its answer is posted, or its large reply is taken. */
  private final Set<Long> open = new HashSet<>();

  private final ArrayDeque<Request> unread = new ArrayDeque<>();
  private final ArrayDeque<Request> unhandled = new ArrayDeque<>();

  /** The replies of blocking handlers that found no room. They wait while the peer takes others. */
  private final ArrayDeque<Request> unlent = new ArrayDeque<>();

  private final Map<Long, Loan> loans = new HashMap<>();

  /** How many requests are being read, and replies are to be taken. The watch runs meanwhile. */
  private int moving;

  private Loop.@Nullable Timer watch;
  private int runningHandlers;
  private boolean lastReplyWasSmall;

  private static final class Request {
    final Frame frame;
    @Nullable Region buffer;
    boolean whole;

    // The handler's outcome.
    MemorySegment reply = MemorySegment.NULL;
    @Nullable Throwable thrown;

    Request(Frame frame) {
      this.frame = frame;
      whole = !frame.lent();
    }
  }

  /** A large reply that the peer has yet to take. */
  private record Loan(Body body, long bytes, boolean posted) {}

  Responder(OpenSession session, Handler handler) {
    this.session = session;
    this.handler = handler;
    requestBytes = session.messenger.requestBudget.new Share(this::advance);
    replyBytes = session.messenger.replyBudget.new Share(this::advance);
  }

  void called(Frame frame) {
    if (open.size() == Frame.WINDOW || !open.add(frame.id())) {
      throw Frame.violation("more than " + Frame.WINDOW + " calls at once, or one of them twice");
    }
    Request request = new Request(frame);
    try {
      session.limits.checkLength(frame.length());
    } catch (PindownException e) {
      refuse(request, e);
      return;
    }
    if (frame.lent()) {
      unread.add(request);
    }
    unhandled.add(request);
    advance();
  }

  /** Drops a call that has not begun, and whose bytes are not being read. */
  void cancelled(long id) {
    for (Request request : List.copyOf(unhandled)) {
      if (request.frame.id() == id && (request.whole || unread.remove(request))) {
        refuse(request, new PindownException(Reason.TIMEOUT, "The caller gave up."));
        advance();
      }
    }
  }

  void taken(long id) {
    Loan loan = loans.get(id);
    if (loan == null || !loan.posted) {
      throw Frame.violation("a receipt for no reply");
    }
    open.remove(id);
    loans.remove(id);
    free(loan);
    moved(replyBytes);
  }

  private void advance() {
    while (!unread.isEmpty() && requestBytes.hasRoom()) {
      read(unread.removeFirst());
    }
    while (!unlent.isEmpty() && replyBytes.hasRoom()) {
      reply(unlent.removeFirst());
    }
    while (!unhandled.isEmpty() && unhandled.getFirst().whole && mayHandle()) {
      handle(unhandled.removeFirst());
    }
  }

  /** A session that gets small replies does not wait for the memory that others' replies hold. */
  private boolean mayHandle() {
    boolean small = lastReplyWasSmall && loans.isEmpty() && unlent.isEmpty();
    return (small && replyBytes.canExceedBy(session.limits.maxMessageBytes()))
        || replyBytes.hasRoom();
  }

  private void read(Request request) {
    try {
      request.buffer = session.queue.inbound.allocate(request.frame.length());
    } catch (PindownException e) {
      refuse(request, e);
      return;
    }
    startMoving(requestBytes, request.frame.length());
    session.link.read(
        request.frame.remote(),
        request.buffer,
        () -> {
          request.whole = true;
          moved(requestBytes);
          advance();
        });
  }

  private void handle(Request request) {
    Handler chosen = request.frame.type() == Frame.Type.RELEASE ? session.leases : handler;
    runningHandlers++;
    if (chosen instanceof BlockingHandler) {
      Thread.startVirtualThread(() -> {
        run(chosen, request);
        session.loop.execute(() -> handled(request));
      });
    } else {
      run(chosen, request);
      handled(request);
    }
  }

  /** Runs a handler, on any thread. */
  private void run(Handler chosen, Request request) {
    try {
      MemorySegment reply =
          chosen.handle(new Message(session, request.frame.payload(), request.buffer));
      if (reply != null && request.frame.type() == Frame.Type.REQUEST) {
        request.reply = reply;
      }
    } catch (Throwable e) {
      Loop.LOG.log(System.Logger.Level.DEBUG, "A handler failed.", e);
      request.thrown = e;
    }
  }

  private void handled(Request request) {
    runningHandlers--;
    long length = request.reply.byteSize();
    if (session.hasEnded()) {
      session.messenger.handlersWithoutSession--;
      free(request);
    } else if (request.thrown != null) {
      fail(request, Reason.HANDLER_FAILED, "The handler threw " + request.thrown);
    } else if (length <= Frame.MAX_INLINE
        || length > session.limits.maxMessageBytes()
        || replyBytes.canExceedBy(length)
        || replyBytes.hasRoom()) {
      reply(request);
    } else {
      // Blocking handlers start while there is room, and may all finish when there is none.
      unlent.add(request);
    }
  }

  private void reply(Request request) {
    Body body;
    long bytes = request.reply.byteSize();
    try {
      session.limits.checkLength(bytes);
      // A reply that lies in its request's buffer keeps all of that buffer.
      if (request.buffer != null
          && request.buffer.segment().asOverlappingSlice(request.reply).isPresent()) {
        bytes = request.frame.length();
      }
      body = Body.of(request.reply, session.queue);
    } catch (RuntimeException e) {
      fail(request, Reason.HANDLER_FAILED, DROPPED + e.getMessage());
      return;
    }
    free(request);
    long id = request.frame.id();
    Frame frame = body.frame(Frame.Type.REPLY, id);
    lastReplyWasSmall = !frame.lent();
    if (frame.lent()) {
      Loan loan = new Loan(body, bytes, false);
      loans.put(id, loan);
      startMoving(replyBytes, bytes);
      session.link.send(frame, () -> loans.put(id, new Loan(body, loan.bytes, true)));
    } else {
      session.link.send(frame, () -> open.remove(id));
    }
  }

  private void refuse(Request request, PindownException cause) {
    unhandled.remove(request);
    fail(request, cause.reason(), "The peer refused the message. " + cause.getMessage());
  }

  private void fail(Request request, Reason reason, String message) {
    free(request);
    long id = request.frame.id();
    session.link.send(Frame.failure(id, reason, message), () -> open.remove(id));
  }

  private void startMoving(Budget.Share share, long bytes) {
    share.take(bytes);
    if (moving++ == 0) {
      watch(1);
    }
  }

  private void moved(Budget.Share share) {
    share.moved();
    session.loop.cancel(watch);
    if (--moving > 0) {
      watch(1);
    }
  }

  private void watch(int stalls) {
    watch = session.loop.at(Loop.deadline(session.limits.stallTime), () -> stalled(stalls));
  }

  /** Acts on a peer that has moved nothing for this many stall times in a row. */
  private void stalled(int stalls) {
    while (!unlent.isEmpty()) {
      fail(unlent.removeFirst(), Reason.HANDLER_FAILED, DROPPED + "Too many wait to be read.");
    }
    if (stalls == MessengerOptions.STALLS_PER_TIMEOUT
        || requestBytes.holdsUpOthers()
        || replyBytes.holdsUpOthers()) {
      session.drop("move a large message", session.limits.stallTime.multipliedBy(stalls));
    } else {
      watch(stalls + 1);
    }
  }

  private void free(Request request) {
    if (request.buffer != null) {
      request.buffer.close();
      requestBytes.giveBack(request.frame.length());
    }
  }

  private void free(Loan loan) {
    loan.body.close();
    replyBytes.giveBack(loan.bytes);
  }

  /** Frees everything but the buffers that handlers are still using. */
  void ended() {
    session.loop.cancel(watch);
    session.messenger.handlersWithoutSession += runningHandlers;
    requestBytes.stopWaiting();
    replyBytes.stopWaiting();
    unhandled.forEach(this::free);
    unlent.forEach(this::free);
    loans.values().forEach(this::free);
    List.of(unread, unhandled, unlent).forEach(ArrayDeque::clear);
    loans.clear();
  }
}
