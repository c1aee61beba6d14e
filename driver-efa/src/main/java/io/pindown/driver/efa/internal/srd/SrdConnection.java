package io.pindown.driver.efa.internal.srd;

import io.pindown.EndpointAddress;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.driver.tcp.internal.rdmap.RdmapStream;
import io.pindown.driver.tcp.internal.rdmap.Terms;
import io.pindown.ffi.internal.efa.SrdRequests;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.ConnectionLimits.Ordering;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.Work;
import io.pindown.spi.Work.Opcode;

/**
 * A connection whose reads and writes are the adapter's own where both adapters have them. The
 * software protocol does all else. Only its messages keep an order, so the core holds other work
 * back until what came before is done, which for both kinds means in place at the peer.
 */
final class SrdConnection implements DriverConnection {
  /** The most bytes of a request, so that a healthy peer answers often on a slow path too. */
  private static final int PIECE = 16 << 20;

  final SrdQueue queue;
  private final SrdPort port;
  private final SrdDevice device;
  private final int number;
  private final int receiveDepth;
  private final Link link;
  private final Segments segments;
  private final RdmapStream stream;

  private boolean adapterReads;
  private boolean adapterWrites;
  private boolean unflushed;
  private boolean scheduled;

  /** Whether nothing more is to be reported. */
  private boolean over;

  SrdConnection(SrdQueue queue, int number, EndpointOptions options) {
    this.queue = queue;
    this.number = number;
    port = queue.port;
    device = port.device;
    receiveDepth = options.receiveQueueDepth();
    link = port.newLink(this);
    segments = new Segments(link, port.scratch);
    stream = new RdmapStream(queue.group, segments, number);
  }

  @Override
  public EndpointAddress address() {
    return port.addressOf(link).encode();
  }

  @Override
  public void connect(EndpointAddress address) {
    SrdAddress peer = SrdAddress.decode(address);
    synchronized (port) {
      link.connect(peer);
      adapterReads = peer.reads() && device.adapter.reads();
      adapterWrites = peer.writes() && device.adapter.writes();
      segments.maxDatagram = Math.min(peer.maxDatagram(), device.adapter.maxDatagram());
      int reads = RdmapStream.SEND_DEPTH;
      stream.start(new Terms(true, segments.maxDatagram - Segments.OVERHEAD, reads, reads, false));
      port.pollAndFlush();
    }
  }

  @Override
  public ConnectionLimits limits() {
    return new ConnectionLimits(
        RdmapStream.SEND_DEPTH,
        receiveDepth,
        device.maxLength,
        Ordering.SENDS_ONLY,
        device.heartbeat,
        device.connectTimeout);
  }

  @Override
  public void post(Work work) {
    boolean writes = work.opcode() == Opcode.WRITE;
    boolean offloaded = writes ? adapterWrites : adapterReads && work.opcode() == Opcode.READ;
    // The protocol also takes what the adapter has no form for: no bytes, or a key above 32 bits.
    if (offloaded && work.buffers() > 0 && work.remoteKey() >>> Integer.SIZE == 0) {
      offload(work, writes ? SrdRequests.Kind.WRITE : SrdRequests.Kind.READ);
      return;
    }
    synchronized (port) {
      stream.post(work);
      unflushed = unflushed || queue.unflushed.add(this);
    }
  }

  /** The adapter takes one buffer for a read or a write. */
  private void offload(Work work, SrdRequests.Kind kind) {
    long remoteAddress = work.remoteAddress();
    Request first = queue.spare.isEmpty() ? new Request() : queue.spare.removeLast();
    first.id = work.id();
    first.unfinished = 0;
    first.hasImmediate = work.hasImmediate();
    first.immediate = work.immediate();
    for (int i = 0; i < work.buffers(); i++) {
      long done = 0;
      do {
        Request request = first.unfinished++ == 0 ? first : new Request();
        request.link = link;
        request.first = first;
        request.kind = kind;
        request.localKey = (int) work.key(i);
        request.localAddress = work.address(i) + done;
        request.length = (int) Math.min(work.length(i) - done, PIECE);
        request.remoteKey = (int) work.remoteKey();
        request.remoteAddress = remoteAddress;
        remoteAddress += request.length;
        done += request.length;
        queue.gathered.add(request);
      } while (done < work.length(i));
    }
  }

  /** Reports a read or a write that the adapter is done with. */
  void finish(Request request, CompletionSink sink) {
    if (over) {
      return;
    }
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
        schedule();
      } else {
        sink.succeeded(first.id);
      }
      queue.spare.add(first);
    }
    // An end waits for the reads and writes.
    if (stream.hasEnded() || link.isClosedByPeer()) {
      schedule();
    }
  }

  /** Sends what has been posted to the protocol. */
  void flush() {
    unflushed = false;
    exchange();
    if (stream.hasReport() || !stream.isOpen()) {
      schedule();
    }
  }

  /** Has the protocol served at the queue's next poll. */
  void schedule() {
    if (!scheduled && !over) {
      queue.schedule(this);
      scheduled = true;
    }
  }

  void serve(CompletionSink sink) {
    scheduled = false;
    exchange();
    Failure end = link.end();
    if (end != null) {
      stream.end(end.reason(), end.why());
    } else if (stream.isSilent()) {
      stream.end(Reason.CONNECTION_LOST, "the peer has been refused");
    }
    // A write may have landed and made the peer close, so its completion has to come first.
    if (!over && (!stream.hasEnded() || !link.hasTransfers() || link.hasFailed())) {
      stream.report(sink);
      over = stream.hasEnded();
    }
  }

  /** Takes the data that the link has, and gives it what it has room for. */
  private void exchange() {
    if (over || !link.open) {
      return;
    }
    try {
      segments.deliverTo(stream);
      stream.transmit(true);
    } catch (PindownException e) {
      // A dma-buf could not be copied, which concerns no other connection.
      stream.end(e.reason(), String.valueOf(e.getMessage()).replaceFirst("\\.$", ""));
    }
    segments.flush();
    link.openWindow();
  }

  /** Counts one tick of silence if the peer owes us something, and returns whether it does. */
  boolean tick() {
    boolean owed =
        link.closed
            || link.hasTransfers()
            || link.isClosedByPeer()
            || stream.isWaiting()
            || !stream.isOpen();
    // While we have yet to be served, the next move may be ours. A peer without a receive may
    // come back, and has to be told of a close.
    boolean theirMove = link.closed ? !link.destination().isFull() : !scheduled;
    link.silentTicks = owed ? link.silentTicks + (theirMove ? 1 : 0) : 0;
    long limit = Math.ceilDiv(device.peerTimeoutMillis, device.tickMillis);
    if (link.silentTicks > limit) {
      link.fail(Failure.ofSilence(link.open, device.peerTimeoutMillis));
    } else if (link.silentTicks == limit / 4 + 1 && !scheduled) {
      // A send may wait for its receive for as long as the peer lives.
      stream.showLife(true);
      schedule();
    }
    return owed;
  }

  @Override
  public void goodbye(boolean dropped) {
    synchronized (port) {
      segments.ignoresWindow = link.open;
      stream.goodbye(dropped);
      segments.flush();
    }
  }

  @Override
  public void close() {
    synchronized (port) {
      over = true;
      stream.close();
      port.remove(link);
    }
  }
}
