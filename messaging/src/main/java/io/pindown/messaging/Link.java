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
import java.util.HashMap;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Moves the frames and the large messages of one session over its connection; on the loop only.
 * Each receive is posted again at once, so that nothing on the connection waits for the
 * application.
 */
final class Link implements DomainQueue.Completions {
  private static final int RECEIVES = 16;
  private static final int SENDS = 8;

  /** What a link reports. An exception from the first two ends the link. */
  interface Events {
    void connected();

    void received(Frame frame);

    /** Comes once, and last. */
    void ended(PindownException cause);
  }

  private record Unsent(Frame frame, @Nullable Runnable onPosted) {}

  private final Loop loop;
  private final Events events;
  private final Connection connection;
  private final Region buffers;
  private final MemorySegment memory;
  private final ArrayDeque<Unsent> unsent = new ArrayDeque<>();
  private final Map<Long, Runnable> reads = new HashMap<>();
  private long readCount;
  private long sendCount;
  private int sending;
  private boolean broken;
  private boolean ended;

  /** Makes an unconnected link, with its receives posted. */
  Link(Loop loop, DomainQueue queue, EndpointOptions options, Events events) {
    this.loop = loop;
    this.events = events;
    buffers = queue.allocateForConnection((long) (RECEIVES + SENDS) * Frame.MAX_BYTES);
    try {
      memory = buffers.segment();
      // Each side reads at most a window of requests and a window of replies.
      connection =
          queue.newConnection(
              options
                  .withOrdered(true)
                  .withSendQueueDepth(SENDS + 2 * Frame.WINDOW)
                  .withReceiveQueueDepth(RECEIVES),
              this);
    } catch (RuntimeException e) {
      buffers.close();
      throw e;
    }
    for (long slot = SENDS; slot < SENDS + RECEIVES; slot++) {
      receive(slot * Frame.MAX_BYTES);
    }
  }

  Connection connection() {
    return connection;
  }

  /** Sends a frame after the earlier ones. The window bounds how many can wait. */
  void send(Frame frame, @Nullable Runnable onPosted) {
    unsent.add(new Unsent(frame, onPosted));
    postSends();
  }

  /** Takes back a frame that has not been posted. */
  @SuppressWarnings("ReferenceEquality")
  void withdraw(Frame frame) {
    unsent.removeIf(waiting -> waiting.frame == frame);
  }

  /** Reads a large message. If that fails, the link ends instead of calling {@code onRead}. */
  void read(RemoteRegion source, Region target, Runnable onRead) {
    loop.expectBulk();
    long token = readCount++;
    reads.put(token, onRead);
    var _ = post(() -> connection.read(source, 0, target, 0, source.length(), token));
  }

  @Override
  public void completed(WorkCompletion done) {
    if (ended) {
      return;
    }
    try {
      if (done.succeeded()) {
        succeeded(done);
      } else {
        // Messages that had arrived may still be behind this completion.
        broken = true;
        if (done.kind() == WorkCompletion.Kind.DISCONNECTED) {
          end(done.failure().orElseThrow());
        }
      }
    } catch (PindownException e) {
      end(e);
    } catch (Throwable e) {
      Loop.LOG.log(System.Logger.Level.ERROR, "A session has failed, and is closed.", e);
      end(new PindownException(Reason.CONNECTION_LOST, "The session was ended by " + e, e));
    }
  }

  private void succeeded(WorkCompletion done) {
    switch (done.kind()) {
      case CONNECTED -> events.connected();
      case RECEIVE -> {
        Frame frame = Frame.parse(memory.asSlice(done.token(), done.bytes()));
        receive(done.token());
        events.received(frame);
      }
      case SEND -> {
        sending--;
        postSends();
      }
      default -> {
        Runnable onRead = reads.remove(done.token());
        if (onRead != null) {
          onRead.run();
        }
      }
    }
  }

  boolean hasEnded() {
    return ended;
  }

  void end(PindownException cause) {
    if (!ended) {
      ended = true;
      broken = true;
      unsent.clear();
      reads.clear();
      connection.close();
      buffers.close();
      events.ended(cause);
    }
  }

  private void receive(long offset) {
    var _ = post(() -> connection.receive(buffers, offset, Frame.MAX_BYTES, offset));
  }

  private void postSends() {
    while (sending < SENDS && !unsent.isEmpty()) {
      Unsent next = unsent.getFirst();
      long offset = sendCount % SENDS * Frame.MAX_BYTES;
      if (!post(
          () -> connection.send(buffers, offset, next.frame.writeTo(memory.asSlice(offset)), 0))) {
        return;
      }
      if (next.frame.lent()) {
        loop.expectBulk();
      }
      unsent.removeFirst();
      sendCount++;
      sending++;
      if (next.onPosted != null) {
        next.onPosted.run();
      }
    }
  }

  /** Posts an operation. A failure ends the link later, so that callers need not expect it. */
  private boolean post(BooleanSupplier operation) {
    if (broken) {
      return false;
    }
    PindownException failure;
    try {
      if (operation.getAsBoolean()) {
        return true;
      }
      failure = new PindownException(Reason.QUEUE_FULL, "The session's connection is full.");
    } catch (PindownException e) {
      failure = e;
    } catch (IllegalStateException e) {
      failure = new PindownException(Reason.CLOSED, "The session's domain is closed.", e);
    }
    broken = true;
    PindownException cause = failure;
    if (connection.disconnection().isEmpty()) {
      loop.execute(() -> end(cause));
    }
    return false;
  }
}
