package io.pindown.ffi.internal.verbs.queue;

import static io.pindown.ffi.internal.verbs.call.NativeMemory.getInt;
import static io.pindown.ffi.internal.verbs.call.NativeMemory.getLong;

import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.verbs.call.DataPathCalls;
import io.pindown.ffi.internal.verbs.device.DeviceContext;
import io.pindown.ffi.internal.verbs.device.DeviceEvents;
import io.pindown.ffi.internal.verbs.device.DeviceLimits;
import io.pindown.ffi.internal.verbs.device.Route;
import io.pindown.ffi.internal.verbs.device.VerbsOptions;
import io.pindown.ffi.internal.verbs.queue.VerbsConnection.Place;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.EventSource;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.Work;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Completion queues, their queue pairs and perhaps a shared receive queue, as the SPI's queue. */
public final class VerbsQueue implements DriverQueue {
  /** The most completions that one {@code ibv_poll_cq} takes. */
  private static final int POLL_BATCH = 32;

  /** Deeper queue pairs only pin more memory: the core keeps the rest of the work waiting. */
  private static final int MAX_DEPTH = 4096;

  /** A copy of a completion that was taken while a connection closed, for the next poll. */
  private record Taken(@Nullable VerbsConnection connection, MemorySegment completion) {}

  private final QueueDomain domain;
  private final DeviceContext device;
  private final DeviceEvents events;
  private final Runnable onReady;
  private final DataPathCalls calls;
  private final SendBatch batch;
  private final CompletionQueues completionQueues;
  private final @Nullable SharedReceives shared;
  private final ConnectionTable connections = new ConnectionTable();

  /** Where a poll puts its completions. */
  private final MemorySegment polled;

  private final long firstPolled;

  /** One receive request, after the pointer in which a post returns a request that it rejects. */
  private final MemorySegment receive;

  private final Queue<Taken> taken = new ArrayDeque<>(1);
  private final Queue<VerbsConnection> broken = new ConcurrentLinkedQueue<>();

  /** Whether {@link #taken} or {@link #broken} may have entries. */
  private volatile boolean hasLeftovers;

  /** Set if a completion queue or the shared receive queue has failed, which ends them all. */
  private volatile @Nullable Failure fatal;

  /** Pairs that the device would not destroy, for one more try when the queue closes. */
  private final List<QueuePair> undestroyed = new ArrayList<>();

  /** Creates a queue. It has no completion queue until it has a connection. */
  public VerbsQueue(QueueDomain domain, QueueRequest request) {
    this.domain = domain;
    this.device = domain.device();
    this.events = device.events();
    this.onReady = request.onReady();
    this.calls = device.dataPathCalls();
    this.batch = new SendBatch(domain);
    this.completionQueues = new CompletionQueues(device, request, this::onEvent);
    // Automatic, as closing a shared arena stops every thread.
    Arena arena = Arena.ofAuto();
    polled = arena.allocate(POLL_BATCH * NativeCompletion.SIZE, Long.BYTES);
    firstPolled = polled.address();
    receive =
        arena.allocate(Long.BYTES + RequestWriter.receiveSize(domain.maxBuffers()), Long.BYTES);
    int depth = request.sharedReceiveDepth();
    shared = depth == 0 ? null : new SharedReceives(domain, calls, depth, this::onEvent);
    try {
      var _ = events.channel();
    } catch (ErrnoException e) {
      throw device.queueFailure("a completion channel", e);
    }
    if (shared != null) {
      var _ = shared.handle();
    }
  }

  @Override
  public DriverConnection newConnection(int number, EndpointOptions options) {
    Failure cause = fatal;
    if (cause != null) {
      throw new PindownException(
          cause.reason(),
          "Cannot create a connection on %s: %s.".formatted(device.name(), cause.why()));
    }
    VerbsOptions defaults = domain.options();
    OptionalInt port = options.port().isPresent() ? options.port() : defaults.port();
    OptionalInt gid = options.gidIndex().isPresent() ? options.gidIndex() : defaults.gidIndex();
    Route route = Route.choose(device, port, gid, defaults.pkeyIndex());
    Function<InetAddress, Optional<Route>> from =
        source ->
            gid.isPresent()
                ? Optional.empty()
                : Route.from(source, device, port, defaults.pkeyIndex());
    DeviceLimits limits = device.limits();
    int most =
        Math.clamp(Math.min(limits.maxWorkRequests(), limits.maxCompletions() / 2), 1, MAX_DEPTH);
    int sends = Math.min(options.sendQueueDepth(), most);
    sends = device.isIwarp() ? Math.min(IwarpSends.requestsFor(sends), most) : sends;
    int receives = shared == null ? Math.min(options.receiveQueueDepth(), most) : 0;
    try {
      int slot = connections.freeSlot();
      CompletionQueue completions = completionQueues.withRoomFor(sends + receives);
      return create(new Place(number, slot, completions, sends, receives), route, from);
    } catch (ErrnoException e) {
      throw device.queueFailure("an endpoint", e);
    }
  }

  @Override
  public void postSharedReceive(Work work) {
    if (shared == null) {
      DriverQueue.super.postSharedReceive(work);
    } else {
      shared.post(work);
    }
  }

  @Override
  public void cancelSharedReceives() {
    taken.clear();
    if (shared != null) {
      shared.destroy();
    }
  }

  @Override
  public void flush() {
    batch.post();
  }

  @Override
  public boolean poll(CompletionSink sink) {
    if (hasLeftovers) {
      reportLeftovers(sink);
      return true;
    }
    CompletionQueue only = completionQueues.only();
    return (only != null ? poll(only, sink) != 0 : pollEach(sink)) || hasLeftovers;
  }

  private boolean pollEach(CompletionSink sink) {
    boolean found = false;
    for (CompletionQueue queue : completionQueues.all()) {
      found |= poll(queue, sink) != 0;
    }
    return found;
  }

  @Override
  public boolean arm() {
    boolean armed = true;
    for (CompletionQueue queue : completionQueues.all()) {
      armed &= events.isLost() || calls.requestNotification(queue.handle()) == 0;
    }
    return armed;
  }

  @Override
  public Optional<EventSource> eventSource() {
    return Optional.of(events);
  }

  @Override
  public void close() {
    undestroyed.forEach(QueuePair::destroy);
    try {
      cancelSharedReceives();
    } finally {
      device.checkDestroyed("close a queue", "ibv_destroy_cq", completionQueues.destroy(), "");
    }
  }

  QueueDomain domain() {
    return domain;
  }

  SendBatch batch() {
    return batch;
  }

  /** Posts a receive at once, since that rings no doorbell. Returns 0 or the provider's error. */
  int postReceive(long qp, Work work, long requestId) {
    long rejected = receive.address();
    RequestWriter.writeReceive(work, requestId, rejected + Long.BYTES, domain);
    return calls.postReceive(qp, rejected + Long.BYTES, rejected);
  }

  /** Has the next poll report a connection that has broken or may go on. Any thread may call it. */
  void reportLater(VerbsConnection connection) {
    broken.add(connection);
    pollAgain();
  }

  /**
   * Destroys a connection's queue pair, and leaves none of its completions in the device's queue. A
   * later poll would take them for those of the slot's next connection, and some providers would
   * copy a message from them to memory that has been freed.
   */
  void destroy(VerbsConnection connection) {
    Place place = connection.place;
    QueuePair pair = connection.pair;
    batch.forget(connection);
    int error;
    try {
      if (shared != null) {
        // Most providers drop a pair's completions with it, and we need those of shared receives.
        connection.returnSharedReceives();
        takeAll(place.completions());
      }
    } finally {
      error = destroy(pair);
      connections.remove(connection);
    }
    if (error == 0) {
      place.completions().release(place.sends() + place.receives());
    }
    if (shared != null || !place.completions().isUnused()) {
      takeAll(place.completions());
    }
    device.checkDestroyed("close an endpoint", "ibv_destroy_qp", error, "");
    connections.release(place.slot());
    completionQueues.destroyIfUnused(place.completions());
  }

  private VerbsConnection create(
      Place place, Route route, Function<InetAddress, Optional<Route>> from) {
    CompletionQueue completions = place.completions();
    QueuePair pair = new QueuePair(domain, route);
    try {
      // The queue may have been armed before this completion queue existed.
      var _ = calls.requestNotification(completions.handle());
      MemorySegment srq = shared == null ? MemorySegment.NULL : shared.handle();
      pair.create(new QueuePair.Queues(completions.handle(), srq, place.sends(), place.receives()));
      VerbsConnection connection = new VerbsConnection(this, place, pair, from);
      events.addListener(pair.handle().address(), connection::onEvent);
      connections.add(connection);
      completions.reserve(place.sends() + place.receives());
      return connection;
    } catch (RuntimeException | Error e) {
      var _ = destroy(pair);
      completionQueues.destroyIfUnused(completions);
      throw e;
    }
  }

  /** Returns 0 or the error. A pair that cannot be destroyed at least stops touching buffers. */
  private int destroy(QueuePair pair) {
    int error;
    try {
      events.removeListener(pair.handle().address());
    } finally {
      error = pair.destroy();
    }
    if (error != 0) {
      var _ = pair.halt();
      undestroyed.add(pair);
    }
    return error;
  }

  /** Reports one batch of a completion queue, and returns its size. */
  private int poll(CompletionQueue queue, CompletionSink sink) {
    int count = fetch(queue);
    for (int index = 0; index < count; index++) {
      long completion = firstPolled + index * NativeCompletion.SIZE;
      // Read here, and not in a helper, which would be too deep for the JIT to inline.
      long requestId = getLong(completion, NativeCompletion.ID);
      if (RequestId.isReceive(requestId) || getInt(completion, NativeCompletion.STATUS) != 0) {
        report(connections.of(completion), completion, sink);
      } else {
        sendSucceeded(requestId, sink);
      }
    }
    return count;
  }

  private void sendSucceeded(long requestId, CompletionSink sink) {
    // The guess lets the processor go on before the completion has been loaded.
    VerbsConnection likely = batch.connection();
    int slot = RequestId.slot(requestId);
    VerbsConnection connection =
        likely != null && likely.slot == slot ? likely : connections.inSlot(slot);
    if (connection != null) {
      connection.sendSucceeded(requestId, sink);
    }
  }

  /** Moves one batch of completions to {@link #polled}, and returns its size. */
  private int fetch(CompletionQueue queue) {
    // A lost device's queue may still hold messages for connections that are closed.
    int count = events.isLost() ? 0 : calls.poll(queue.handle(), POLL_BATCH, firstPolled);
    if (count >= 0) {
      return count;
    }
    for (VerbsConnection connection : connections.all()) {
      if (connection.place.completions() == queue) {
        connection.breakage.callFailed("ibv_poll_cq", count);
      }
    }
    return 0;
  }

  private void report(@Nullable VerbsConnection connection, long completion, CompletionSink sink) {
    long requestId = NativeCompletion.requestId(completion);
    int status = NativeCompletion.status(completion);
    boolean flushed = Failure.blamesNoRequest(status, device.isIwarp());
    SharedReceives from = RequestId.kind(requestId) == RequestId.SHARED_RECEIVE ? shared : null;
    if (connection == null || connection.isClosed() || flushed) {
      if (from != null) {
        postAgain(from, requestId, sink);
      }
      if (connection != null && !connection.isClosed()) {
        connection.flushed(requestId);
      }
      return;
    }
    long workId = from == null ? connection.workId(requestId) : from.finish(requestId);
    if (status != verbs_h.IBV_WC_SUCCESS()) {
      connection.failed(requestId, workId, status, sink);
    } else if (RequestId.isReceive(requestId)) {
      connection.received(workId, completion, sink);
    } else {
      connection.sendSucceeded(requestId, sink);
    }
  }

  private static void postAgain(SharedReceives from, long requestId, CompletionSink sink) {
    int result = from.postAgain(requestId);
    if (result != 0) {
      String why = from.describeFailure(result);
      sink.failed(from.finish(requestId), CompletionSink.NO_CONNECTION, Reason.DEVICE_ERROR, why);
    }
  }

  /** Empties a completion queue into {@link #taken}. Nothing is posted meanwhile, so this ends. */
  private void takeAll(CompletionQueue queue) {
    for (int count = fetch(queue); count > 0; count = fetch(queue)) {
      for (long offset = 0;
          offset < count * NativeCompletion.SIZE;
          offset += NativeCompletion.SIZE) {
        MemorySegment copy = MemorySegment.ofArray(new byte[(int) NativeCompletion.SIZE]);
        copy.copyFrom(polled.asSlice(offset, NativeCompletion.SIZE));
        taken.add(new Taken(connections.of(firstPolled + offset), copy));
      }
      pollAgain();
    }
  }

  /** A broken connection is reported last, because its completions may give a better cause. */
  private void reportLeftovers(CompletionSink sink) {
    for (Taken next = taken.poll(); next != null; next = taken.poll()) {
      polled.copyFrom(next.completion());
      report(next.connection(), firstPolled, sink);
    }
    hasLeftovers = false;
    try {
      Failure cause = fatal;
      if (cause != null) {
        connections.all().forEach(each -> each.breakage.breakOff(cause));
      }
      for (VerbsConnection next = broken.peek(); next != null; next = broken.peek()) {
        if (next.breakage.cause() != null) {
          while (!next.isClosed() && poll(next.place.completions(), sink) > 0) {
            // Each round has reported a batch.
          }
          next.breakage.report(sink);
        } else {
          next.resume();
        }
        broken.remove();
      }
    } finally {
      if (!broken.isEmpty()) {
        hasLeftovers = true;
      }
    }
  }

  private void onEvent(int type) {
    if (type == verbs_h.IBV_EVENT_CQ_ERR() || type == verbs_h.IBV_EVENT_SRQ_ERR()) {
      String kind = type == verbs_h.IBV_EVENT_CQ_ERR() ? "completion" : "shared receive";
      fatal =
          new Failure(
              Reason.DEVICE_ERROR,
              "the device reported a fatal error of the %s queue. Create a new work queue or endpoint"
                  .formatted(kind));
      pollAgain();
    }
  }

  private void pollAgain() {
    hasLeftovers = true;
    onReady.run();
  }
}
