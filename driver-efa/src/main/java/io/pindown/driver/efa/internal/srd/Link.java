package io.pindown.driver.efa.internal.srd;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * One connection's traffic on a port. It numbers the datagrams, puts them back in order, and keeps
 * the sender within a window, which bounds the memory that they take. After its connection is
 * closed it stays until its last datagrams have arrived.
 */
final class Link {
  /** How many datagrams may be sent and not yet used up by the peer. */
  private static final int WINDOW = 16;

  /** More than the window, since a last datagram may go beyond it. A power of two. */
  private static final int INBOX = 2 * WINDOW;

  final long token;

  /** The reads and writes that the adapter is done with. */
  final ArrayDeque<Request> finished = new ArrayDeque<>(0);

  private final Transmitter transmitter;
  private final SrdConnection owner;
  private final @Nullable Datagram[] inbox = new Datagram[INBOX];

  /** The reads and writes that wait until the peer has an address handle for us. */
  private final ArrayDeque<Request> held = new ArrayDeque<>(0);

  private @Nullable Destination destination;
  private long peerToken;
  private boolean open;

  /** What came before we connected: the first greeting, or the last close, from anyone. */
  private @Nullable Datagram early;

  // Counts of data, which wrap around.
  private int sent;
  private int usedByPeer;
  private int used;
  private int usedAsTold;

  // The requests that the transmitter has. They are bounded whatever the peer claims to have used.
  private int transfers;
  private int datagrams;

  private boolean heard;
  private @Nullable Datagram peersClose;
  private @Nullable Failure failure;
  private boolean closed;

  Link(long token, Transmitter transmitter, SrdConnection owner) {
    this.token = token;
    this.transmitter = transmitter;
    this.owner = owner;
  }

  void connect(SrdAddress peer) {
    destination = transmitter.join(peer.pair());
    peerToken = peer.token();
    signal(Datagram.HELLO);
    if (early != null) {
      receive(early);
    }
  }

  boolean isConnected() {
    return destination != null;
  }

  Destination destination() {
    return requireNonNull(destination);
  }

  /** Returns whether the peer is known to have connected too. */
  boolean isOpen() {
    return open;
  }

  /** Returns whether two more datagrams may be sent: one that is being filled, and the next. */
  boolean hasRoom() {
    return open && sent - usedByPeer < WINDOW - 1 && datagrams < INBOX;
  }

  /** Sends data that starts with room for the header. */
  void send(byte[] bytes) {
    transmit(bytes, Datagram.DATA);
    sent++;
  }

  /** Starts a read or a write, unless the peer has closed: its adapter would still serve it. */
  void transfer(Request request) {
    if (!isWorking() || peersClose != null) {
      return;
    }
    if (open) {
      transfers++;
      transmitter.add(request);
    } else {
      held.add(request);
    }
  }

  boolean hasTransfers() {
    return transfers > 0 || !held.isEmpty();
  }

  /** Returns whether the peer has closed. Data that it sent before may still be on its way. */
  boolean isClosedByPeer() {
    return peersClose != null;
  }

  boolean hasRequests() {
    return transfers > 0 || datagrams > 0;
  }

  /** Takes a datagram that has this link's token. */
  void receive(Datagram datagram) {
    if (!isConnected()) {
      early = early == null || datagram.kind() == Datagram.CLOSE ? datagram : early;
      return;
    }
    if (datagram.from() != peerToken || !isWorking()) {
      return;
    }
    heard = true;
    if (datagram.used() - usedByPeer > 0 && sent - datagram.used() >= 0) {
      usedByPeer = datagram.used();
    }
    int ahead = datagram.number() - used;
    if (datagram.kind() == Datagram.DATA && ahead >= 0 && ahead < INBOX) {
      inbox[datagram.number() & (INBOX - 1)] = datagram;
    } else if (datagram.kind() == Datagram.CLOSE) {
      peersClose = datagram;
    }
    if (!open) {
      open = true;
      // The peer may have passed over our greeting for another's.
      signal(Datagram.WINDOW);
      while (!held.isEmpty()) {
        transfer(held.remove());
      }
    }
    owner.schedule();
  }

  /** Returns the next data, if it has arrived. */
  @Nullable Datagram next() {
    Datagram next = inbox[used & (INBOX - 1)];
    if (next != null) {
      inbox[used++ & (INBOX - 1)] = null;
    }
    return next;
  }

  /** Tells the peer what has been used up, if no data has done so and the peer may soon stall. */
  void openWindow() {
    if (used - usedAsTold >= WINDOW / 2 && datagrams < INBOX) {
      signal(Datagram.WINDOW);
    }
  }

  /** Returns whether the peer has shown life since the last call. */
  boolean takeHeard() {
    boolean was = heard;
    heard = false;
    return was;
  }

  /** Returns why no more data will come, or null. Ask once {@link #next} has returned null. */
  @Nullable Failure end() {
    if (failure == null && peersClose != null && peersClose.number() == used && transfers == 0) {
      return Failure.lost("the peer has closed its end");
    }
    return failure;
  }

  void completed(Request request) {
    dropped(request);
    if (request.datagram == null) {
      heard |= request.status == Failure.SUCCESS;
      finished.add(request);
      owner.scheduleTransfers();
    } else if (request.status != Failure.SUCCESS) {
      fail(Failure.of(request.status));
    } else if (datagrams == INBOX - 1) {
      owner.schedule();
    }
  }

  void dropped(Request request) {
    if (request.datagram == null) {
      transfers--;
    } else {
      datagrams--;
    }
  }

  /** Returns whether a request that the adapter gave back should be posted again. */
  boolean wants(Request request) {
    return failure == null && (!closed || request.datagram != null);
  }

  boolean isWorking() {
    return failure == null && !closed;
  }

  boolean hasFailed() {
    return failure != null;
  }

  void fail(Failure cause) {
    if (failure == null) {
      failure = cause;
      if (isConnected()) {
        transmitter.drop(this, true);
      }
      owner.schedule();
    }
  }

  /** Drops the reads and writes that have not started, and tells the peer. It may be repeated. */
  void close() {
    if (isWorking() && isConnected()) {
      transmitter.drop(this, false);
      if (peersClose == null) {
        signal(Datagram.CLOSE);
      }
    }
    held.clear();
    closed = true;
  }

  private void signal(int kind) {
    transmit(new byte[Datagram.HEADER], kind);
  }

  private void transmit(byte[] bytes, int kind) {
    if (failure == null) {
      Request request = new Request(this);
      request.datagram = new Datagram(bytes);
      request.datagram.setHeader(peerToken, token, kind, sent, used);
      usedAsTold = used;
      transmitter.add(request);
      datagrams++;
    }
  }
}
