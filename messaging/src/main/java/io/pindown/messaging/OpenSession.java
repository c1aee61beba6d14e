package io.pindown.messaging;

import io.pindown.Access;
import io.pindown.ConnectOptions;
import io.pindown.Connection;
import io.pindown.EndpointOptions;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.RemoteRegion;
import io.pindown.WorkCompletion;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/** A session's life, from connecting to its end. Only its public methods are for any thread. */
final class OpenSession implements Session {
  /** Lets a client join its connection for batches to the session. */
  final UUID token = UUID.randomUUID();

  // No thread waits for these two, so what is chained on them runs on the loop.
  final CompletableFuture<Void> connected = new CompletableFuture<>();

  /** Completes when no new call is accepted, with the failure that such a call gets. */
  final CompletableFuture<PindownException> closing = new CompletableFuture<>();

  final Semaphore window = new Semaphore(Frame.WINDOW, true);
  final Messenger messenger;
  final Loop loop;
  final MessengerOptions limits;
  final DomainQueue queue;
  final Link link;
  final Leases leases;

  private final CompletableFuture<String> ended = new CompletableFuture<>();
  private final Caller caller;
  private final Responder responder;

  /** A client has these. */
  private @Nullable Batches batches;

  /** A server has the other end of the connection for the client's batches. */
  private @Nullable Connection batchConnection;

  private int jobs;
  private boolean peerFinished;

  /** Runs from when we have finished until the peer has. */
  private Loop.@Nullable Timer closeTimer;

  /** Makes an unconnected session, which the messenger lists until it ends. */
  OpenSession(Messenger messenger, DomainQueue queue, EndpointOptions options, Handler handler) {
    this.messenger = messenger;
    this.queue = queue;
    loop = messenger.loop;
    limits = messenger.limits;
    link = new Link(this, options);
    caller = new Caller(this);
    responder = new Responder(this, handler);
    leases = new Leases(this);
    messenger.sessions.put(token, this);
  }

  /** Makes this a client's session, and starts to connect it. */
  void connect(InetSocketAddress server, ConnectOptions options) {
    batches = new Batches(this, options);
    try {
      link.connection.startConnect(server, limits.peerTimeout(), options);
    } catch (PindownException e) {
      end(e);
    }
  }

  /** Returns an unconnected connection for the client's batches. It replaces the earlier one. */
  Connection newBatchConnection(EndpointOptions options) {
    if (batchConnection != null) {
      batchConnection.close();
    }
    batchConnection =
        queue.newConnection(
            options.withSendQueueDepth(1).withReceiveQueueDepth(1),
            done -> {
              if (done.kind() == WorkCompletion.Kind.DISCONNECTED) {
                done.connection().close();
              }
            });
    return batchConnection;
  }

  void onConnected() {
    if (batches != null && Greeting.token(peer().greeting()).isEmpty()) {
      throw new PindownException(
          Reason.CONNECTION_REFUSED,
          "What listens at %s is no Messenger, or has another version of its protocol."
              .formatted(peer().socketAddress()));
    }
    connected.complete(null);
  }

  void received(Frame frame) {
    switch (frame.type()) {
      case REQUEST, MESSAGE, RELEASE -> responder.called(frame);
      case CANCEL -> responder.cancelled(frame.id());
      case TAKEN -> responder.taken(frame.id());
      case REPLY, FAILURE -> caller.answered(frame);
      case CLOSING, FINISHED -> {
        peerFinished |= frame.type() == Frame.Type.FINISHED;
        closing.complete(new PindownException(Reason.CLOSED, "The peer has closed the session."));
        finishIfDone();
      }
    }
  }

  /** Counts a call or batch of ours that begins or is done. */
  @SuppressWarnings("NonAtomicVolatileUpdate") // written on the loop only
  void countJobs(int change) {
    loop.jobs += change;
    jobs += change;
    if (jobs == 0 && closing.isDone()) {
      loop.execute(this::finishIfDone);
    }
  }

  void startClosing() {
    PindownException closed = new PindownException(Reason.CLOSED, "The session is closed.");
    if (!connected.isDone()) {
      end(closed);
    } else if (closing.complete(closed)) {
      link.send(Frame.Type.CLOSING, 0);
      finishIfDone();
    }
  }

  /** The first side to finish says so, and the second closes the connection. */
  private void finishIfDone() {
    if (jobs > 0 || hasEnded()) {
      return;
    }
    if (peerFinished) {
      end(closing.join());
    } else if (closeTimer == null) {
      link.send(Frame.Type.FINISHED, 0);
      Duration time = limits.peerTimeout();
      closeTimer = loop.at(Loop.deadline(time), () -> drop("finish when the session closed", time));
    }
  }

  /** Ends the session of a peer that is late with something. */
  void drop(String owed, Duration time) {
    String late = "The peer did not %s within %d ms.".formatted(owed, time.toMillis());
    end(new PindownException(Reason.CONNECTION_LOST, late));
  }

  boolean hasEnded() {
    return !messenger.sessions.containsKey(token);
  }

  void end(PindownException cause) {
    if (messenger.sessions.remove(token) == null) {
      return;
    }
    String why = String.valueOf(cause.getMessage());
    Loop.LOG.log(System.Logger.Level.DEBUG, () -> "A session has ended. " + why);
    // Whatever broke the connection was not the fault of the calls that fail with it.
    PindownException lost =
        cause.reason() == Reason.CLOSED || !connected.isDone()
            ? cause
            : new PindownException(Reason.CONNECTION_LOST, why, cause);
    link.close();
    closing.complete(lost);
    if (batchConnection != null) {
      batchConnection.close();
    }
    if (batches != null) {
      batches.ended(lost);
    }
    caller.ended(lost);
    responder.ended();
    leases.ended();
    loop.cancel(closeTimer);
    messenger.stopIfDone();
    ended.complete(why);
  }

  @Override
  public byte[] call(MemorySegment request, Duration timeout) {
    loop.requireMayBlock();
    return caller.new Call(Frame.Type.REQUEST, request, timeout).run();
  }

  @Override
  public CompletableFuture<byte[]> callAsync(MemorySegment request, Duration timeout) {
    return Job.submit(() -> caller.new Call(Frame.Type.REQUEST, request, timeout));
  }

  @Override
  public CompletableFuture<Void> send(MemorySegment message, Duration timeout) {
    return tell(Frame.Type.MESSAGE, message, timeout);
  }

  @Override
  public CompletableFuture<Void> release(Collection<RemoteRegion> keys, Duration timeout) {
    return tell(Frame.Type.RELEASE, Leases.toRelease(keys), timeout);
  }

  private CompletableFuture<Void> tell(Frame.Type type, MemorySegment bytes, Duration timeout) {
    return Job.submit(() -> caller.new Call(type, bytes, timeout)).thenAccept(_ -> {});
  }

  @Override
  public List<Result> transfer(List<Operation> operations, Duration timeout) {
    loop.requireMayBlock();
    return newBatch(operations, timeout).run();
  }

  @Override
  public CompletableFuture<List<Result>> transferAsync(
      List<Operation> operations, Duration timeout) {
    return Job.submit(() -> newBatch(operations, timeout));
  }

  private Job<List<Result>> newBatch(List<Operation> operations, Duration timeout) {
    if (batches == null) {
      throw new PindownException(Reason.UNSUPPORTED, "Only a client's session can run a batch.");
    }
    return batches.new Batch(List.copyOf(operations), timeout);
  }

  @Override
  public Lease lease(MemorySegment memory, Access access, Duration term) {
    long deadline = Loop.deadline(term);
    Objects.requireNonNull(access, "access");
    return loop.call(() -> leases.grant(memory, access, deadline));
  }

  @Override
  public Peer peer() {
    return link.connection.peer().orElseThrow();
  }

  @Override
  public boolean isOpen() {
    return !closing.isDone();
  }

  @Override
  public CompletionStage<String> closed() {
    return ended.thenApplyAsync(why -> why, Loop.VIRTUAL_THREADS);
  }

  @Override
  public void close() {
    loop.execute(this::startClosing);
    if (!loop.isCurrent()) {
      var _ = ended.join();
    }
  }
}
