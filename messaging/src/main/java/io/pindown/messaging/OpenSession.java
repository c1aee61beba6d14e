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
import org.jspecify.annotations.Nullable;

/** A session's life, from connecting to its end. Only its public methods are for any thread. */
final class OpenSession implements Session, Link.Events {
  /** Lets a client join its connection for batches to the session. */
  final UUID token = UUID.randomUUID();

  // No thread waits for these two, so what is chained on them runs on the loop.
  final CompletableFuture<Void> connected = new CompletableFuture<>();

  /** Completes when no new call is accepted, with the failure that such a call gets. */
  final CompletableFuture<PindownException> closing = new CompletableFuture<>();

  final DomainQueue queue;

  private final CompletableFuture<PindownException> ended = new CompletableFuture<>();
  private final Hub hub;
  private final Loop loop;
  private final MessengerOptions limits;
  private final Link link;
  private final Jobs jobs;
  private final Caller caller;
  private final Leases leases;
  private final Responder responder;

  /** A client has these. */
  private @Nullable Batches batches;

  /** A server has the other end of the connection for the client's batches. */
  private @Nullable Connection batchConnection;

  private boolean peerFinished;

  /** Runs from when we have finished until the peer has. */
  private Loop.@Nullable Timer closeTimer;

  OpenSession(Hub hub, DomainQueue queue, EndpointOptions options, Handler handler) {
    this.queue = queue;
    this.hub = hub;
    loop = hub.loop();
    limits = hub.limits();
    link = new Link(loop, queue, options, this);
    jobs = new Jobs(loop, limits.maxMessageBytes(), closing, this::finishIfDone);
    caller = new Caller(loop, link, queue, limits.maxMessageBytes());
    leases = new Leases(loop, queue, limits.maxLeases());
    responder = new Responder(this, hub, link, queue, handler, leases);
  }

  Connection connection() {
    return link.connection();
  }

  /** Makes this a client's session, and starts to connect it. */
  void connect(InetSocketAddress server, ConnectOptions options) {
    EndpointOptions unordered = options.endpointOptions().withOrdered(false);
    batches =
        new Batches(
            loop,
            queue,
            completions -> {
              Connection dialled = queue.newConnection(unordered, completions);
              // The address that answered, in case the name has several.
              dialled.startConnect(
                  peer().socketAddress(),
                  limits.peerTimeout(),
                  options.withGreeting(peer().greeting()));
              return dialled;
            });
    try {
      connection().startConnect(server, limits.peerTimeout(), options);
    } catch (PindownException e) {
      end(e);
    }
  }

  /** Returns an unconnected connection for the client's batches. It replaces the earlier one. */
  Connection newBatchConnection(EndpointOptions options) {
    closeBatchConnection();
    batchConnection =
        queue.newConnection(
            options.withOrdered(false).withSendQueueDepth(1).withReceiveQueueDepth(1),
            done -> {
              if (done.kind() == WorkCompletion.Kind.DISCONNECTED) {
                done.connection().close();
              }
            });
    return batchConnection;
  }

  private void closeBatchConnection() {
    if (batchConnection != null) {
      batchConnection.close();
    }
  }

  @Override
  public void connected() {
    if (batches != null && Greeting.token(peer().greeting()).isEmpty()) {
      throw new PindownException(
          Reason.CONNECTION_REFUSED,
          "What listens at %s is no Messenger, or has another version of its protocol."
              .formatted(peer().socketAddress()));
    }
    connected.complete(null);
  }

  @Override
  public void received(Frame frame) {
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

  void startClosing() {
    PindownException closed = new PindownException(Reason.CLOSED, "The session is closed.");
    if (!connected.isDone()) {
      end(closed);
    } else if (closing.complete(closed)) {
      link.send(Frame.of(Frame.Type.CLOSING, 0), null);
      finishIfDone();
    }
  }

  /** The first side to finish says so, and the second closes the connection. */
  private void finishIfDone() {
    if (!closing.isDone() || !jobs.isIdle() || link.hasEnded()) {
      return;
    }
    if (peerFinished) {
      end(closing.join());
    } else if (closeTimer == null) {
      link.send(Frame.of(Frame.Type.FINISHED, 0), null);
      closeTimer = endUnlessPeerDoes("finish when the session closed");
    }
  }

  /** Returns a timer that ends the session, to be cancelled when the peer has done what it owes. */
  Loop.Timer endUnlessPeerDoes(String owed) {
    return loop.at(
        Loop.deadline(limits.peerTimeout()),
        () ->
            end(
                new PindownException(
                    Reason.CONNECTION_LOST,
                    "The peer did not %s within %d ms."
                        .formatted(owed, limits.peerTimeout().toMillis()))));
  }

  void end(PindownException cause) {
    link.end(cause);
  }

  @Override
  public void ended(PindownException cause) {
    Loop.LOG.log(System.Logger.Level.DEBUG, () -> "A session has ended. " + cause.getMessage());
    // Whatever broke the connection was not the fault of the calls that fail with it.
    PindownException lost =
        cause.reason() == Reason.CLOSED || !connected.isDone()
            ? cause
            : new PindownException(
                Reason.CONNECTION_LOST, String.valueOf(cause.getMessage()), cause);
    closing.complete(lost);
    closeBatchConnection();
    if (batches != null) {
      batches.ended(lost);
    }
    caller.ended(lost);
    responder.ended();
    leases.ended();
    if (closeTimer != null) {
      closeTimer.cancel();
    }
    hub.forget(this);
    ended.complete(lost);
  }

  @Override
  public byte[] call(MemorySegment request, Duration timeout) {
    return jobs.run(() -> newCall(Frame.Type.REQUEST, request), request.byteSize(), timeout);
  }

  @Override
  public CompletableFuture<byte[]> callAsync(MemorySegment request, Duration timeout) {
    return submit(Frame.Type.REQUEST, request, timeout);
  }

  @Override
  public CompletableFuture<Void> send(MemorySegment message, Duration timeout) {
    return submit(Frame.Type.MESSAGE, message, timeout).thenAccept(_ -> {});
  }

  @Override
  public CompletableFuture<Void> release(Collection<RemoteRegion> keys, Duration timeout) {
    return submit(Frame.Type.RELEASE, Leases.toRelease(keys), timeout).thenAccept(_ -> {});
  }

  private CompletableFuture<byte[]> submit(Frame.Type type, MemorySegment bytes, Duration timeout) {
    return jobs.submit(() -> newCall(type, bytes), bytes.byteSize(), timeout);
  }

  private Job<byte[]> newCall(Frame.Type type, MemorySegment bytes) {
    return caller.newCall(type, queue.bodyOf(bytes));
  }

  @Override
  public List<Result> transfer(List<Operation> operations, Duration timeout) {
    Job<List<Result>> batch = newBatch(operations);
    return jobs.run(() -> batch, 0, timeout);
  }

  @Override
  public CompletableFuture<List<Result>> transferAsync(
      List<Operation> operations, Duration timeout) {
    Job<List<Result>> batch = newBatch(operations);
    return jobs.submit(() -> batch, 0, timeout);
  }

  private Job<List<Result>> newBatch(List<Operation> operations) {
    if (batches == null) {
      throw new PindownException(Reason.UNSUPPORTED, "Only a client's session can run a batch.");
    }
    return batches.newBatch(List.copyOf(operations));
  }

  @Override
  public Lease lease(MemorySegment memory, Access access, Duration term) {
    long deadline = Loop.deadline(term);
    Objects.requireNonNull(access, "access");
    return loop.call(() -> {
      if (link.hasEnded()) {
        throw closing.join();
      }
      return leases.grant(memory, access, deadline);
    });
  }

  @Override
  public Peer peer() {
    return connection().peer().orElseThrow();
  }

  @Override
  public boolean isOpen() {
    return !closing.isDone();
  }

  @Override
  public CompletionStage<String> closed() {
    return ended.thenApplyAsync(cause -> String.valueOf(cause.getMessage()), Loop.VIRTUAL_THREADS);
  }

  @Override
  public void close() {
    loop.execute(this::startClosing);
    if (!loop.isCurrent()) {
      var _ = ended.join();
    }
  }
}
