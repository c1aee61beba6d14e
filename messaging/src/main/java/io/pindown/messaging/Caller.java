package io.pindown.messaging;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The calls that one side of a session makes, and their answers; on the loop only. */
final class Caller {
  private final OpenSession session;
  private final AtomicLong callCount = new AtomicLong();
  private final Map<Long, Call> open = new HashMap<>();

  /** The reads of large replies that wait for memory. */
  private final ArrayDeque<Runnable> unread = new ArrayDeque<>();

  /** Not in the budget of requests: a handler that holds some of that may wait for a reply. */
  private long bytesBeingRead;

  Caller(OpenSession session) {
    this.session = session;
  }

  /** One call. It stays open, even after its deadline, until it is answered. */
  final class Call extends Job<byte[]> {
    private final Body body;
    private final Frame frame;
    private boolean posted;
    private boolean answered;
    private @Nullable Region reply;

    Call(Frame.Type type, MemorySegment bytes, Duration timeout) {
      super(session, bytes.byteSize(), timeout);
      try {
        body = Body.of(bytes, session.queue);
      } catch (Throwable e) {
        freeRoom();
        // A body needs memory that a closed messenger no longer has.
        if (session.closing.isDone()) {
          throw session.closing.join();
        }
        throw e;
      }
      frame = body.frame(type, callCount.getAndIncrement());
    }

    @Override
    void start() {
      open.put(frame.id(), this);
      session.link.send(frame, () -> posted = true);
    }

    @Override
    void abandon(PindownException cause) {
      if (!posted) {
        session.link.withdraw(frame);
        close();
      } else if (!answered) {
        session.link.send(Frame.Type.CANCEL, frame.id());
      }
      // The caller may reuse its memory now. A copy stays, since a refused read ends the session.
      if (body.inPlace()) {
        body.close();
      }
      fail(posted ? unknown("message", cause) : cause);
    }

    private void read(Frame answer) {
      if (done.isDone()) {
        closeWithReceipt();
        return;
      }
      long length = answer.length();
      try {
        session.limits.checkLength(length);
        Region buffer = session.queue.inbound.allocate(length);
        reply = buffer;
        bytesBeingRead += length;
        session.link.read(
            answer.remote(), buffer, () -> arrived(buffer.segment().toArray(JAVA_BYTE)));
      } catch (PindownException e) {
        closeWithReceipt();
        fail(new PindownException(Reason.HANDLER_FAILED, Responder.DROPPED + e.getMessage(), e));
      }
    }

    private void arrived(byte[] bytes) {
      bytesBeingRead -= bytes.length;
      closeWithReceipt();
      succeed(bytes);
      readReplies();
    }

    /** Tells the peer before making room, so that it never counts more calls than we do. */
    private void closeWithReceipt() {
      session.link.send(Frame.Type.TAKEN, frame.id());
      close();
    }

    private void close() {
      open.remove(frame.id());
      body.close();
      if (reply != null) {
        reply.close();
      }
      freeRoom();
    }
  }

  void answered(Frame answer) {
    Call call = open.get(answer.id());
    if (call == null || !call.posted || call.answered) {
      throw Frame.violation("an answer to no call");
    }
    call.answered = true;
    if (answer.lent()) {
      call.body.close();
      unread.add(() -> call.read(answer));
      readReplies();
    } else if (answer.type() == Frame.Type.REPLY) {
      call.close();
      call.succeed(answer.payload());
    } else {
      call.close();
      call.fail(answer.toException());
    }
  }

  private void readReplies() {
    while (!unread.isEmpty() && bytesBeingRead < Budget.PER_SESSION) {
      unread.removeFirst().run();
    }
  }

  void ended(PindownException cause) {
    unread.clear();
    for (Call call : List.copyOf(open.values())) {
      call.close();
      call.fail(call.posted ? Job.unknown("message", cause) : cause);
    }
  }
}
