package io.pindown.messaging;

import io.pindown.Connection;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.WorkCompletion;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.function.BooleanSupplier;

/**
 * Moves the frames and the large messages of one session over its connection; on the loop only.
 * Each receive is posted again at once, so that nothing on the connection waits for the
 * application.
 */
final class Link implements DomainQueue.Completions {
  private static final int RECEIVES = 16;
  private static final int SENDS = 8;

  private record Unsent(Frame frame, Runnable onPosted) {}

  final Connection connection;

  private final OpenSession session;
  private final Region buffers;
  private final MemorySegment memory;
  private final ArrayDeque<Unsent> unsent = new ArrayDeque<>();

  /** What follows each read that is in flight. */
  private final ArrayDeque<Runnable> reads = new ArrayDeque<>();

  private long sendCount;
  private int sending;
  private boolean broken;

  /** Makes an unconnected link, with its receives posted. */
  Link(OpenSession session, EndpointOptions options) {
    this.session = session;
    // Each side reads at most a window of requests and a window of replies.
    EndpointOptions deep =
        options.withSendQueueDepth(SENDS + 2 * Frame.WINDOW).withReceiveQueueDepth(RECEIVES);
    try (Region all = session.queue.frames.allocate((long) (RECEIVES + SENDS) * Frame.MAX_BYTES)) {
      memory = all.segment();
      connection = session.queue.newConnection(deep, this);
      buffers = all.retain();
    }
    for (long slot = SENDS; slot < SENDS + RECEIVES; slot++) {
      receive(slot * Frame.MAX_BYTES);
    }
  }

  /** Sends a frame after the earlier ones. The window bounds how many can wait. */
  void send(Frame frame, Runnable onPosted) {
    unsent.add(new Unsent(frame, onPosted));
    postSends();
  }

  void send(Frame.Type type, long id) {
    send(Frame.of(type, id), () -> {});
  }

  /** Takes back a frame that has not been posted. */
  @SuppressWarnings("ReferenceEquality")
  void withdraw(Frame frame) {
    unsent.removeIf(waiting -> waiting.frame == frame);
  }

  /** Reads a large message. If that fails, the session ends and {@code onRead} is not called. */
  void read(RemoteRegion source, Region target, Runnable onRead) {
    session.loop.expectBulk();
    reads.add(onRead);
    var _ = post(() -> connection.read(source, 0, target, 0, source.length(), 0));
  }

  @Override
  public void completed(WorkCompletion done) {
    try {
      if (done.succeeded()) {
        succeeded(done);
      } else if (done.kind() == WorkCompletion.Kind.DISCONNECTED) {
        session.end(done.failure().orElseThrow());
      } else {
        // Messages that had arrived may still be behind this completion.
        broken = true;
      }
    } catch (PindownException e) {
      session.end(e);
    } catch (Throwable e) {
      Loop.LOG.log(System.Logger.Level.ERROR, "A session has failed, and is closed.", e);
      session.end(new PindownException(Reason.CONNECTION_LOST, "The session was ended by " + e, e));
    }
  }

  private void succeeded(WorkCompletion done) {
    switch (done.kind()) {
      case CONNECTED -> session.onConnected();
      case RECEIVE -> {
        Frame frame = Frame.parse(memory.asSlice(done.token(), done.bytes()));
        receive(done.token());
        session.received(frame);
      }
      case SEND -> {
        sending--;
        postSends();
      }
      default -> reads.removeFirst().run();
    }
  }

  /** Closes the connection, and ignores what it still reports. */
  void close() {
    broken = true;
    unsent.clear();
    reads.clear();
    connection.attach(null);
    connection.close();
    buffers.close();
  }

  private void receive(long offset) {
    var _ = post(() -> connection.receive(buffers, offset, Frame.MAX_BYTES, offset));
  }

  private void postSends() {
    while (sending < SENDS && !unsent.isEmpty()) {
      Frame frame = unsent.getFirst().frame;
      long offset = sendCount % SENDS * Frame.MAX_BYTES;
      if (!post(() -> connection.send(buffers, offset, frame.writeTo(memory.asSlice(offset)), 0))) {
        return;
      }
      if (frame.lent()) {
        session.loop.expectBulk();
      }
      sendCount++;
      sending++;
      unsent.removeFirst().onPosted.run();
    }
  }

  /** Posts an operation. A failure ends the session later, so that callers need not expect it. */
  private boolean post(BooleanSupplier operation) {
    try {
      if (!broken && !operation.getAsBoolean()) {
        breakWith(new PindownException(Reason.QUEUE_FULL, "The session's connection is full."));
      }
    } catch (PindownException e) {
      breakWith(e);
    } catch (IllegalStateException e) {
      breakWith(new PindownException(Reason.CLOSED, "The session's domain is closed.", e));
    }
    return !broken;
  }

  private void breakWith(PindownException cause) {
    broken = true;
    if (connection.disconnection().isEmpty()) {
      session.loop.execute(() -> session.end(cause));
    }
  }
}
