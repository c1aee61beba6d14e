package io.pindown.ffi.internal.verbs.queue;

import io.pindown.EndpointAddress;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.verbs.cm.CmEnd;
import io.pindown.ffi.internal.verbs.cm.CmId;
import io.pindown.ffi.internal.verbs.device.DeviceContext;
import io.pindown.ffi.internal.verbs.device.Route;
import io.pindown.ffi.internal.verbs.queue.SetUp.Partner;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.ConnectionLimits.Ordering;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.Work;
import io.pindown.spi.Work.Opcode;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A queue pair as a connection: it posts work, and reports the completions that it is given. */
final class VerbsConnection implements DriverConnection, CmEnd {
  /** How long a close waits for the device to hand back the shared receives that it has taken. */
  private static final Duration LAST_RECEIVE_WAIT = Duration.ofMillis(20);

  /** The same where no event can end the wait, because the context is borrowed. */
  private static final Duration BLIND_WAIT = Duration.ofMillis(2);

  /** Where a connection stands in its queue, and how much work it can hold. */
  record Place(int number, int slot, CompletionQueue completions, int sends, int receives) {}

  private final VerbsQueue queue;
  private final QueueDomain domain;
  private final DeviceContext device;
  private final KeyRestrictions restrictions;
  private final SendBatch batch;
  final Place place;
  final int slot;
  final QueuePair pair;
  final SetUp setUp;
  final Breakage breakage;
  final @Nullable IwarpSends iwarp;
  final int queuePairNumber;
  final long qp;
  private final int maxInline;

  /** The id of the newest work on the send queue, or -1 before the first. */
  long lastSend = -1;

  /** The id of the newest send that was reported, or else of the one before the first. */
  private long lastReported;

  private long lastReceive;
  private boolean sendFailed;

  /**
   * Whether sends are dropped instead of posted, because {@link #lastSend} has a remote key above
   * 32 bits. Cut to size it might be a good key, so it fails in its turn, as any bad key does.
   */
  private boolean stoppedAtWideKey;

  /** Whether a send with a 32-bit key can skip {@link #postRare}. */
  private boolean routine;

  /**
   * Whether the provider has rejected a post. The pair may still work, but nothing more goes to it:
   * a later success would pass for the rejected work's too.
   */
  private boolean hasPostFailed;

  private boolean closed;

  private volatile boolean lastReceiveReached;

  /** Takes over a pair that has been created. */
  VerbsConnection(
      VerbsQueue queue,
      Place place,
      QueuePair pair,
      Function<InetAddress, Optional<Route>> routeFrom) {
    this.queue = queue;
    this.domain = queue.domain();
    this.device = domain.device();
    this.restrictions = domain.restrictions();
    this.batch = queue.batch();
    this.place = place;
    this.slot = place.slot();
    this.pair = pair;
    this.queuePairNumber = pair.number();
    this.qp = pair.handle().address();
    this.maxInline = pair.maxInline();
    this.breakage = new Breakage(queue, this);
    this.setUp = new SetUp(this, domain, pair, routeFrom);
    this.iwarp = device.isIwarp() ? new IwarpSends(this, domain, batch) : null;
    // On iWARP, a request without a completion may not have arrived.
    this.sendFailed = iwarp != null;
  }

  @Override
  public EndpointAddress address() {
    return setUp.address().encode();
  }

  @Override
  public EndpointAddress address(InetAddress reached) {
    return setUp.address(reached).encode();
  }

  @Override
  public void connect(EndpointAddress encoded) {
    QueuePairAddress peer = QueuePairAddress.decode(encoded);
    Failure earlier = breakage.cause();
    if (earlier != null) {
      throw new PindownException(
          Reason.CONNECTION_LOST, "Cannot connect a broken endpoint: " + earlier.why() + ".");
    }
    if (setUp.partner() != null) {
      throw new PindownException(Reason.INVALID_STATE, "The endpoint is connected already.");
    }
    setUp.connect(peer, iwarp);
  }

  @Override
  public Offer attach(CmId id) {
    pair.attach(id);
    return pair.offer();
  }

  @Override
  public void connect(CmId id, int reads, int served) {
    setUp.connect(id, reads, served);
  }

  @Override
  public ConnectionLimits limits() {
    Partner partner = setUp.partner();
    long ours = Math.min(domain.options().maxMessage(), pair.route().port().maxMessage());
    return new ConnectionLimits(
        iwarp == null ? pair.sendDepth() : IwarpSends.workFor(pair.sendDepth()),
        place.receives(),
        partner == null ? ours : Math.min(ours, partner.maxMessage()),
        // On Soft-RoCE a fenced request that is retried waits for the reads behind it, for ever.
        // Soft-iWARP refuses a fenced read, and completes a write before an earlier read.
        device.limits().softRoce() || iwarp != null
            ? Ordering.EXCEPT_AFTER_READS
            : Ordering.WITH_FENCE,
        domain.options().heartbeat(),
        domain.options().connectTimeout());
  }

  @Override
  public void post(Work work) {
    Opcode opcode = work.opcode();
    if (opcode == Opcode.RECEIVE) {
      postReceive(work);
      return;
    }
    restrictions.checkSend(work);
    if (routine && opcode != Opcode.PROBE && work.remoteKey() >>> 32 == 0) {
      add(work, opcode);
    } else {
      postRare(work, opcode);
    }
  }

  @Override
  public boolean takesProbes() {
    Partner partner = setUp.partner();
    return partner != null && partner.probe().isPresent();
  }

  @Override
  public Optional<MemorySegment> nativeHandle() {
    return closed ? Optional.empty() : Optional.of(pair.handle());
  }

  @Override
  public void close() {
    setUp.close();
    try {
      if (!closed) {
        closed = true;
        queue.destroy(this);
      } else if (pair.destroy() != 0) {
        // An Error cut the first call short.
        var _ = pair.halt();
      }
    } finally {
      if (iwarp != null) {
        iwarp.close();
      }
    }
  }

  boolean isClosed() {
    return closed;
  }

  /** Reports a completion of the send queue, and with it the unsignalled work before it. */
  void sendSucceeded(long requestId, CompletionSink sink) {
    long id = RequestId.workId(requestId, lastSend);
    if (iwarp != null) {
      if (RequestId.kind(requestId) == RequestId.OWN) {
        iwarp.answered();
        return;
      }
      iwarp.succeededThrough(id);
    }
    lastReported = id;
    sink.succeededThrough(id);
    if (stoppedAtWideKey) {
      failWideKeyInItsTurn();
    }
  }

  /** Reports a receive that has ended well, shared or not. */
  void received(long workId, long completion, CompletionSink sink) {
    if (iwarp != null) {
      iwarp.received();
    }
    if (NativeCompletion.invalidates(completion)) {
      sink.invalidated(NativeCompletion.invalidatedKey(completion));
    }
    sink.received(
        workId,
        place.number(),
        NativeCompletion.receivedBytes(completion),
        NativeCompletion.hasImmediate(completion),
        NativeCompletion.immediate(completion));
  }

  /** Returns the id of the work of one of this connection's own requests. */
  long workId(long requestId) {
    return RequestId.workId(requestId, RequestId.isReceive(requestId) ? lastReceive : lastSend);
  }

  /** Reports a completion with an error, other than a flush. */
  void failed(long requestId, long workId, int status, CompletionSink sink) {
    if (!RequestId.isReceive(requestId)) {
      // Every request that fails has a completion, so the unsignalled ones before it succeeded.
      long previous = RequestId.workId(requestId - 1, lastSend);
      if (!sendFailed && (int) previous != (int) lastReported) {
        sink.succeededThrough(previous);
      }
      sendFailed = true;
    }
    breakage.reportFailed(requestId, workId, status, sink);
  }

  void flushed(long requestId) {
    sendFailed |= !RequestId.isReceive(requestId);
    breakage.flushed(requestId);
  }

  /** Has the next poll call {@link #resume}. Any thread may call it. */
  void resumeLater() {
    queue.reportLater(this);
  }

  void resume() {
    if (iwarp != null && !closed) {
      iwarp.resume();
    }
  }

  boolean hasPostFailed() {
    return hasPostFailed;
  }

  void postFailed(String call, int result) {
    hasPostFailed = true;
    breakage.callFailed(call, result);
  }

  /** Takes an {@code ibv_event_type}, on any thread. */
  void onEvent(int type) {
    if (type == verbs_h.IBV_EVENT_QP_LAST_WQE_REACHED()) {
      lastReceiveReached = true;
    }
    Failure.ofEvent(type).ifPresent(breakage::breakOff);
  }

  /**
   * Stops the pair from taking shared receives, and waits until those that it took have their
   * completions. Destroying it any sooner would lose them.
   */
  void returnSharedReceives() {
    if (setUp.partner() == null || !pair.halt()) {
      return;
    }
    long start = System.nanoTime();
    long limit = (device.events().readAsyncEvents() ? LAST_RECEIVE_WAIT : BLIND_WAIT).toNanos();
    while (!lastReceiveReached && System.nanoTime() - start < limit) {
      LockSupport.parkNanos(50_000);
      // This may be the very thread that would read the event.
      var _ = device.events().readAsyncEvents();
    }
  }

  private void postReceive(Work work) {
    restrictions.checkReceive(work, false);
    if (hasPostFailed) {
      return;
    }
    lastReceive = work.id();
    int result = queue.postReceive(qp, work, RequestId.RECEIVE | RequestId.of(slot, lastReceive));
    if (result != 0) {
      postFailed("ibv_post_recv", result);
    } else if (iwarp != null) {
      iwarp.receivePosted();
    }
  }

  private void add(Work work, Opcode opcode) {
    batch.gatherFor(this, work.buffers() == 0);
    batch.add(work, opcode, RequestId.of(slot, work.id()), maxInline);
    lastSend = work.id();
  }

  /** Posts the first request, a probe, one with a wide key, or any on iWARP. */
  private void postRare(Work work, Opcode opcode) {
    Partner partner = Objects.requireNonNull(setUp.partner());
    boolean hasKey = opcode != Opcode.SEND && opcode != Opcode.PROBE;
    if (!partner.servesReads() && hasKey && opcode != Opcode.WRITE) {
      // The device would keep it waiting for ever.
      throw new PindownException(
          Reason.UNSUPPORTED,
          "Cannot post a read or an atomic operation on %s: the peer has said that it serves none. It must offer at least 1 (max_dest_rd_atomic, or responder_resources)."
              .formatted(device.name()));
    }
    if (lastSend < 0) {
      lastReported = work.id() - 1;
      setUp.firstTransfer();
    }
    if (!stoppedAtWideKey && hasKey && work.remoteKey() >>> 32 != 0) {
      stoppedAtWideKey = true;
      lastSend = work.id();
      failWideKeyInItsTurn();
    }
    routine = partner.servesReads() && !stoppedAtWideKey && iwarp == null;
    if (stoppedAtWideKey) {
      return;
    }
    if (iwarp != null) {
      iwarp.post(work, RequestId.of(slot, work.id()), maxInline);
    } else if (opcode == Opcode.PROBE) {
      batch.gatherFor(this, true);
      batch.add(partner.probe().orElseThrow(), RequestId.of(slot, work.id()) | RequestId.PROBE);
    } else {
      add(work, opcode);
    }
    lastSend = work.id();
  }

  private void failWideKeyInItsTurn() {
    if ((int) lastReported + 1 == (int) lastSend) {
      breakage.breakOff(Failure.WIDE_KEY);
    }
  }
}
