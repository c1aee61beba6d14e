package io.pindown.driver.efa.internal.srd;

import io.pindown.EndpointAddress;
import io.pindown.EndpointOptions;
import io.pindown.PindownException.Reason;
import io.pindown.driver.tcp.internal.rdmap.RdmapStream;
import io.pindown.driver.tcp.internal.rdmap.Terms;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.ConnectionLimits.Ordering;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.Work;
import io.pindown.spi.Work.Opcode;
import java.util.ArrayDeque;

/**
 * A connection whose reads and writes are the adapter's own where both adapters have them. The
 * software protocol does all else. Only its messages keep an order, so the core holds other work
 * back until what came before is done, which for both kinds means in place at the peer.
 */
final class SrdConnection implements DriverConnection {
  static final int MIN_DATAGRAM = Segments.OVERHEAD + RdmapStream.SHORT_SEGMENT;

  final Link link;
  private final SrdQueue queue;
  private final SrdPort port;
  private final int number;
  private final int receiveDepth;
  private final Segments segments;
  private final RdmapStream stream;

  /** The reads and writes since the last flush. The port's lock is not needed for it. */
  private final ArrayDeque<Request> gathered = new ArrayDeque<>(0);

  private boolean adapterReads;
  private boolean adapterWrites;
  private boolean unflushed;
  private boolean scheduled;
  private boolean pingIsDue;

  /** False while there are only reads and writes of the adapter, which then skip the protocol. */
  private boolean streamHasWork;

  private long silentTicks;

  /** Whether nothing more is to be reported. */
  private boolean over;

  SrdConnection(SrdQueue queue, int number, EndpointOptions options) {
    this.queue = queue;
    this.number = number;
    port = queue.port;
    receiveDepth = options.receiveQueueDepth();
    segments = new Segments(this);
    stream = new RdmapStream(queue.group, segments, number);
    link = port.add(this);
  }

  @Override
  public EndpointAddress address() {
    return port.addressOf(link).encode();
  }

  @Override
  public void connect(EndpointAddress address) {
    SrdAddress peer = SrdAddress.decode(address);
    adapterReads = peer.reads() && port.adapter.reads();
    adapterWrites = peer.writes() && port.adapter.writes();
    int maxDatagram = Math.min(peer.maxDatagram(), port.adapter.maxDatagram());
    int reads = RdmapStream.SEND_DEPTH;
    port.locked(() -> {
      link.connect(peer);
      segments.start(port.scratch, maxDatagram);
      stream.start(new Terms(true, maxDatagram - Segments.OVERHEAD, reads, reads, false));
      port.flush();
    });
  }

  @Override
  public ConnectionLimits limits() {
    return new ConnectionLimits(
        RdmapStream.SEND_DEPTH,
        receiveDepth,
        SrdQueues.maxLength(port.adapter),
        Ordering.SENDS_ONLY,
        port.settings.heartbeat(),
        port.settings.connectTimeout());
  }

  @Override
  public void post(Work work) {
    boolean writes = work.opcode() == Opcode.WRITE;
    boolean offloaded = writes ? adapterWrites : adapterReads && work.opcode() == Opcode.READ;
    // The protocol also takes what the adapter has no form for: no bytes, or a key above 32 bits.
    if (offloaded && work.buffers() > 0 && work.remoteKey() >>> Integer.SIZE == 0) {
      gather(work, writes);
    } else {
      postToStream(work);
    }
    if (!unflushed) {
      queue.unflushed.add(this);
      unflushed = true;
    }
  }

  private void postToStream(Work work) {
    port.lock.lock();
    try {
      stream.post(work);
      streamHasWork = true;
    } finally {
      port.lock.unlock();
    }
  }

  /** The adapter takes one buffer for a read or a write. */
  private void gather(Work work, boolean writes) {
    long remoteAddress = work.remoteAddress();
    Request first = newRequest();
    first.id = work.id();
    first.unfinished = work.buffers();
    first.hasImmediate = work.hasImmediate();
    first.immediate = work.immediate();
    for (int i = 0; i < work.buffers(); i++) {
      Request request = i == 0 ? first : newRequest();
      request.link = link;
      request.first = first;
      request.writes = writes;
      request.localKey = (int) work.key(i);
      request.localAddress = work.address(i);
      request.length = (int) work.length(i);
      request.remoteKey = (int) work.remoteKey();
      request.remoteAddress = remoteAddress;
      remoteAddress += request.length;
      gathered.add(request);
    }
  }

  private Request newRequest() {
    return queue.spare.isEmpty() ? new Request(link) : queue.spare.pop();
  }

  void flush() {
    unflushed = false;
    if (over) {
      return;
    }
    while (!gathered.isEmpty()) {
      link.transfer(gathered.remove());
    }
    if (streamHasWork) {
      transmit();
      if (stream.hasReport() || !stream.isOpen()) {
        schedule();
      }
      streamHasWork = scheduled;
    }
  }

  /** Has the connection served at its queue's next poll, the protocol included. */
  void schedule() {
    streamHasWork = true;
    scheduleTransfers();
  }

  void scheduleTransfers() {
    if (!scheduled) {
      queue.schedule(this);
      scheduled = true;
    }
  }

  /** Takes what the link has, answers, and reports. */
  void serve(CompletionSink sink) {
    scheduled = false;
    while (!over && !link.finished.isEmpty()) {
      finish(link.finished.remove(), sink);
    }
    if (streamHasWork && !over) {
      serveStream(sink);
    }
  }

  private void serveStream(CompletionSink sink) {
    segments.deliverTo(stream);
    if (pingIsDue) {
      pingIsDue = false;
      stream.showLife(true);
    }
    transmit();
    Failure end = link.end();
    if (end != null) {
      stream.end(end.reason(), end.why());
    } else if (stream.isSilent()) {
      stream.end(Reason.CONNECTION_LOST, "the peer has been refused");
    }
    // A write may have landed and made the peer close, so its completion has to come first.
    if (!stream.hasEnded() || !link.hasTransfers() || link.hasFailed()) {
      stream.report(sink);
      over = stream.hasEnded();
    }
    // An end that waits for reads and writes is looked at again when they finish.
    streamHasWork = scheduled || stream.hasEnded() || link.isClosedByPeer();
  }

  private void finish(Request request, CompletionSink sink) {
    Request first = request.first;
    if (request.status != Failure.SUCCESS) {
      Failure failure = Failure.of(request.status);
      if (failure.reason() == Reason.CONNECTION_LOST) {
        link.fail(failure);
      } else {
        stream.report(sink);
        sink.failed(first.id, number, failure.reason(), failure.why());
        over = true;
      }
    } else if (--first.unfinished == 0) {
      if (first.hasImmediate) {
        stream.postImmediate(first.id, first.immediate);
        streamHasWork = true;
      } else {
        sink.succeeded(first.id);
      }
      queue.spare.push(first);
    }
  }

  private void transmit() {
    if (link.isOpen()) {
      stream.transmit(true);
      segments.flush();
      link.openWindow();
    }
  }

  /** Counts one tick of silence if the peer owes us something, and returns whether it does. */
  boolean tick() {
    boolean owed =
        link.isWorking()
            && (link.hasTransfers()
                || link.isClosedByPeer()
                || stream.isWaiting()
                || !stream.isOpen());
    // While we have yet to be served, the next move may be ours.
    silentTicks = link.takeHeard() || !owed ? 0 : silentTicks + (scheduled ? 0 : 1);
    long limit = port.settings.timeoutTicks();
    if (silentTicks > limit) {
      long millis = port.settings.peerTimeout().toMillis();
      link.fail(
          Failure.lost(
              link.isOpen()
                  ? "the peer has been silent for %d ms (peerTimeoutMs)".formatted(millis)
                  : "the peer has not connected in %d ms (peerTimeoutMs). %s"
                      .formatted(millis, Failure.SECURITY_GROUP)));
    } else if (silentTicks == limit / 4 + 1 && !scheduled) {
      // A send may wait for its receive for as long as the peer lives.
      pingIsDue = true;
      schedule();
    }
    return owed;
  }

  @Override
  public void goodbye(boolean dropped) {
    port.locked(() -> segments.sendLast(() -> stream.goodbye(dropped)));
  }

  @Override
  public void close() {
    port.locked(() -> {
      over = true;
      stream.close();
      port.remove(link);
    });
  }
}
