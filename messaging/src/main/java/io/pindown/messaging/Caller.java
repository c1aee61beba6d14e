package io.pindown.messaging;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The calls that one side of a session makes, and their answers; on the loop only. */
final class Caller {
  private final Link link;
  private final DomainQueue queue;
  private final int maxMessageBytes;
  private final Budget.Share replyBytes;
  private final Map<Long, Call> open = new HashMap<>();

  /** The calls whose large replies wait for memory. */
  private final ArrayDeque<Call> unread = new ArrayDeque<>();

  private long callCount;

  Caller(Loop loop, Link link, DomainQueue queue, int maxMessageBytes) {
    this.link = link;
    this.queue = queue;
    this.maxMessageBytes = maxMessageBytes;
    // Not the budget of requests: a handler that holds some of that may wait for a reply.
    replyBytes = new Budget(loop, Long.MAX_VALUE).newShare(this::readReplies);
  }

  /** One call. It stays open, even after its deadline, until it is answered. */
  @SuppressWarnings("NullAway.Init") // start sets the fields
  final class Call extends Job<byte[]> {
    private final Frame.Type type;
    private final Body body;
    private Frame frame;
    private Runnable freeRoom;
    private boolean posted;
    private @Nullable Frame answer;
    private @Nullable Region reply;

    private Call(Frame.Type type, Body body) {
      this.type = type;
      this.body = body;
    }

    @Override
    void start(Runnable freeRoom) {
      this.freeRoom = freeRoom;
      frame = body.frame(type, callCount++);
      open.put(frame.id(), this);
      link.send(frame, () -> posted = true);
    }

    @Override
    void refuse(PindownException cause) {
      body.close();
      fail(cause);
    }

    @Override
    void abandon(PindownException cause) {
      if (!posted) {
        link.withdraw(frame);
        close();
        fail(cause);
        return;
      }
      if (answer == null) {
        link.send(Frame.of(Frame.Type.CANCEL, frame.id()), null);
      }
      // The caller may reuse its memory now. A copy stays, since a refused read ends the session.
      if (body.isInPlace()) {
        body.close();
      }
      fail(unknown("message", cause));
    }

    private void close() {
      open.remove(frame.id());
      body.close();
      if (reply != null) {
        reply.close();
      }
      freeRoom.run();
    }

    /** Tells the peer before making room, so that it never counts more calls than we do. */
    private void closeWithLentReply() {
      link.send(Frame.of(Frame.Type.TAKEN, frame.id()), null);
      close();
    }
  }

  Call newCall(Frame.Type type, Body body) {
    return new Call(type, body);
  }

  void answered(Frame answer) {
    Call call = open.get(answer.id());
    if (call == null || !call.posted || call.answer != null) {
      throw Frame.violation("an answer to no call");
    }
    call.answer = answer;
    if (answer.lent()) {
      call.body.close();
      unread.add(call);
      readReplies();
      return;
    }
    call.close();
    if (answer.type() == Frame.Type.REPLY) {
      call.succeed(answer.payload());
    } else {
      call.fail(answer.toException());
    }
  }

  private void readReplies() {
    while (!unread.isEmpty() && replyBytes.hasRoom()) {
      Call call = unread.removeFirst();
      try {
        if (call.done.isDone() || call.answer == null) {
          call.closeWithLentReply();
        } else {
          read(call, call.answer);
        }
      } catch (PindownException e) {
        call.closeWithLentReply();
        call.fail(new PindownException(Reason.HANDLER_FAILED, Responder.dropped(e), e));
      }
    }
  }

  private void read(Call call, Frame answer) {
    long length = MessengerOptions.checkLength(answer.length(), maxMessageBytes);
    Region buffer = queue.allocateForMessage(length);
    call.reply = buffer;
    replyBytes.take(length);
    link.read(
        answer.remote(),
        buffer,
        () -> {
          byte[] bytes = buffer.segment().toArray(JAVA_BYTE);
          replyBytes.giveBack(length);
          call.closeWithLentReply();
          call.succeed(bytes);
        });
  }

  void ended(PindownException cause) {
    unread.clear();
    for (Call call : List.copyOf(open.values())) {
      call.close();
      call.fail(call.posted ? Job.unknown("message", cause) : cause);
    }
  }
}
