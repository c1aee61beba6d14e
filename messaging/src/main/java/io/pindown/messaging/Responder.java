package io.pindown.messaging;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The calls that one side of a session receives; on the loop only. It reads large ones when there
 * is memory for them, and hands all to the handler, in order, when there is memory for a reply.
 */
final class Responder {
  private final OpenSession session;
  private final Hub hub;
  private final Loop loop;
  private final Link link;
  private final DomainQueue queue;
  private final MessengerOptions limits;
  private final Handler handler;
  private final Handler release;
  private final Budget.Share requestBytes;
  private final Budget.Share replyBytes;

  /** Each call from its arrival until its answer is posted, or its large reply is taken. */
  private final Map<Long, Incoming> open = new HashMap<>();

  private final ArrayDeque<Incoming> unread = new ArrayDeque<>();
  private final ArrayDeque<Incoming> unhandled = new ArrayDeque<>();

  /** The replies of blocking handlers that found no room. They wait while the peer takes others. */
  private final ArrayDeque<Unlent> unlent = new ArrayDeque<>();

  private Loop.@Nullable Timer dropTimer;
  private boolean ended;

  private record Unlent(Incoming call, MemorySegment reply) {}

  private static final class Incoming {
    final long id;

    /** Null once the handler has it, so that a call never holds both a request and a reply. */
    @Nullable Frame frame;

    @Nullable Region buffer;
    long bufferBytes;
    boolean whole;
    boolean handling;
    @Nullable Body reply;
    long replyCost;
    boolean replyPosted;

    /** Runs while the peer owes us its request's bytes, or the taking of its reply. */
    Loop.@Nullable Timer timer;

    Incoming(Frame frame) {
      this.id = frame.id();
      this.frame = frame;
      this.whole = !frame.lent();
    }
  }

  Responder(
      OpenSession session, Hub hub, Link link, DomainQueue queue, Handler handler, Leases leases) {
    this.session = session;
    this.hub = hub;
    this.loop = hub.loop();
    this.limits = hub.limits();
    this.link = link;
    this.queue = queue;
    this.handler = handler;
    release = leases::release;
    requestBytes = hub.requestBudget().newShare(this::advance);
    replyBytes = hub.replyBudget().newShare(this::advance);
  }

  /** Returns the message for a reply that cannot be delivered. */
  static String dropped(PindownException cause) {
    return "The handler has run, but its reply was dropped. " + cause.getMessage();
  }

  void called(Frame frame) {
    Incoming call = new Incoming(frame);
    if (open.size() == Frame.WINDOW || open.putIfAbsent(call.id, call) != null) {
      throw Frame.violation("more than " + Frame.WINDOW + " calls at once, or one of them twice");
    }
    try {
      var _ = MessengerOptions.checkLength(frame.length(), limits.maxMessageBytes());
    } catch (PindownException e) {
      refuse(call, e);
      return;
    }
    if (frame.lent()) {
      unread.add(call);
    }
    unhandled.add(call);
    advance();
  }

  /** Drops a call that has not begun, and whose bytes are not being read. */
  void cancelled(long id) {
    Incoming call = open.get(id);
    if (call != null && call.timer == null && unhandled.remove(call)) {
      unread.remove(call);
      refuse(call, new PindownException(Reason.TIMEOUT, "The caller gave up."));
      advance();
    }
  }

  void taken(long id) {
    Incoming call = open.get(id);
    if (call == null || !call.replyPosted) {
      throw Frame.violation("a receipt for no reply");
    }
    open.remove(id);
    free(call);
    restartDropTimer();
  }

  private void advance() {
    while (!unread.isEmpty() && requestBytes.hasRoom()) {
      read(unread.removeFirst());
    }
    while (!unlent.isEmpty() && replyBytes.hasRoom()) {
      Unlent next = unlent.removeFirst();
      reply(next.call, next.reply);
      restartDropTimer();
    }
    while (!unhandled.isEmpty() && unhandled.getFirst().whole && replyBytes.hasRoom()) {
      handle(unhandled.removeFirst());
    }
  }

  private void read(Incoming call) {
    Frame frame = Objects.requireNonNull(call.frame);
    Region buffer;
    try {
      buffer = queue.allocateForMessage(frame.length());
    } catch (PindownException e) {
      unhandled.remove(call);
      refuse(call, e);
      return;
    }
    call.buffer = buffer;
    call.bufferBytes = buffer.length();
    requestBytes.take(call.bufferBytes);
    startTimer(call, "let its request be read");
    link.read(
        frame.remote(),
        buffer,
        () -> {
          stopTimer(call);
          call.whole = true;
          advance();
        });
  }

  private void handle(Incoming call) {
    Frame frame = Objects.requireNonNull(call.frame);
    call.frame = null;
    call.handling = true;
    Message message = new Message(session, frame.payload(), call.buffer);
    Handler chosen = frame.type() == Frame.Type.RELEASE ? release : handler;
    boolean wantsReply = frame.type() == Frame.Type.REQUEST;
    if (chosen instanceof BlockingHandler) {
      Thread.startVirtualThread(() -> loop.execute(run(chosen, message, call, wantsReply)));
    } else {
      run(chosen, message, call, wantsReply).run();
    }
  }

  /** Runs a handler, on any thread, and returns what to do on the loop with its outcome. */
  private Runnable run(Handler chosen, Message message, Incoming call, boolean wantsReply) {
    try {
      MemorySegment returned = chosen.handle(message);
      MemorySegment reply = wantsReply && returned != null ? returned : MemorySegment.NULL;
      return () -> reply(call, reply);
    } catch (Throwable e) {
      Loop.LOG.log(System.Logger.Level.DEBUG, "A handler failed.", e);
      return () -> fail(call, Reason.HANDLER_FAILED, "The handler threw " + e);
    }
  }

  private void reply(Incoming call, MemorySegment bytes) {
    Body body;
    try {
      long length = MessengerOptions.checkLength(bytes.byteSize(), limits.maxMessageBytes());
      // Blocking handlers start while there is room, and may all finish when there is none.
      if (length > Frame.MAX_INLINE
          && !ended
          && !replyBytes.canExceedBy(length, limits.maxMessageBytes())
          && !replyBytes.hasRoom()) {
        call.handling = false;
        unlent.add(new Unlent(call, bytes));
        if (dropTimer == null) {
          restartDropTimer();
        }
        return;
      }
      body = queue.bodyOf(ended ? MemorySegment.NULL : bytes);
    } catch (PindownException e) {
      fail(call, Reason.HANDLER_FAILED, dropped(e));
      return;
    } catch (RuntimeException e) {
      fail(call, Reason.HANDLER_FAILED, "The handler's reply cannot be read: " + e);
      return;
    }
    // A reply that lies in its request's buffer keeps all of that buffer.
    boolean inRequest =
        body.isInPlace()
            && call.buffer != null
            && call.buffer.isAlive()
            && call.buffer.segment().asOverlappingSlice(bytes).isPresent();
    call.replyCost = inRequest ? call.bufferBytes : body.lentBytes();
    free(call);
    Frame frame = body.frame(Frame.Type.REPLY, call.id);
    if (frame.lent()) {
      call.reply = body;
      replyBytes.take(call.replyCost);
      startTimer(call, "take a reply");
      link.send(frame, () -> call.replyPosted = true);
    } else {
      link.send(frame, () -> open.remove(call.id));
    }
  }

  private void restartDropTimer() {
    if (dropTimer != null) {
      dropTimer.cancel();
    }
    dropTimer =
        unlent.isEmpty()
            ? null
            : loop.at(Loop.deadline(limits.peerTimeout().dividedBy(10)), this::dropUnlent);
  }

  private void dropUnlent() {
    dropTimer = null;
    var cause = new PindownException(Reason.POOL_EXHAUSTED, "Too many replies wait to be read.");
    while (!unlent.isEmpty()) {
      fail(unlent.removeFirst().call, Reason.HANDLER_FAILED, dropped(cause));
    }
  }

  private void refuse(Incoming call, PindownException cause) {
    fail(call, cause.reason(), "The peer refused the message. " + cause.getMessage());
  }

  private void fail(Incoming call, Reason reason, String message) {
    free(call);
    link.send(Frame.failure(call.id, reason, message), () -> open.remove(call.id));
  }

  private void startTimer(Incoming call, String owed) {
    call.timer = session.endUnlessPeerDoes(owed);
  }

  private static void stopTimer(Incoming call) {
    if (call.timer != null) {
      call.timer.cancel();
      call.timer = null;
    }
  }

  private void free(Incoming call) {
    stopTimer(call);
    call.frame = null;
    if (ended && call.handling) {
      hub.handlersWithoutSession--;
    }
    call.handling = false;
    if (call.buffer != null) {
      call.buffer.close();
      call.buffer = null;
      requestBytes.giveBack(call.bufferBytes);
    }
    if (call.reply != null) {
      call.reply.close();
      replyBytes.giveBack(call.replyCost);
      call.reply = null;
    }
  }

  /** Frees everything but the buffers that handlers are still using. */
  void ended() {
    ended = true;
    unread.clear();
    unhandled.clear();
    unlent.clear();
    restartDropTimer();
    for (Incoming call : List.copyOf(open.values())) {
      if (call.handling) {
        hub.handlersWithoutSession++;
      } else {
        free(call);
      }
    }
    open.clear();
  }
}
