package io.pindown.driver.efa.internal.srd;

import static java.util.Objects.requireNonNull;

import io.pindown.ffi.internal.efa.SrdRequests;
import java.security.SecureRandom;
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

  private static final byte[] NO_DATA = {};
  private static final SecureRandom TOKENS = new SecureRandom();

  final long token = TOKENS.nextLong();
  final SrdConnection owner;

  /** Whether the peer is known to have connected too, and so has an address handle for us. */
  boolean open;

  boolean closed;

  /** For how long the peer has owed us something, and shown no life. */
  long silentTicks;

  private final SrdPort port;
  private final @Nullable Datagram[] inbox = new Datagram[INBOX];

  /** The reads and writes that wait until the link is open. */
  private final ArrayDeque<Request> held = new ArrayDeque<>(0);

  private @Nullable Destination destination;
  private long peerToken;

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

  private @Nullable Datagram peersClose;
  private @Nullable Failure failure;

  Link(SrdPort port, SrdConnection owner) {
    this.port = port;
    this.owner = owner;
  }

  void connect(SrdAddress peer) {
    destination = port.transmitter.join(peer.pair());
    peerToken = peer.token();
    transmit(Datagram.HELLO, NO_DATA);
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

  boolean isWorking() {
    return failure == null && !closed;
  }

  boolean hasFailed() {
    return failure != null;
  }

  /** Returns whether the peer has closed. Data that it sent before may still be on its way. */
  boolean isClosedByPeer() {
    return peersClose != null;
  }

  boolean hasTransfers() {
    return transfers > 0 || !held.isEmpty();
  }

  boolean hasRequests() {
    return transfers > 0 || datagrams > 0;
  }

  /** Returns whether two more datagrams may be sent: one that is being filled, and the next. */
  boolean hasRoom() {
    return open && sent - usedByPeer < WINDOW - 1 && datagrams < INBOX;
  }

  void send(byte[] data) {
    transmit(Datagram.DATA, data);
    sent++;
  }

  /** Starts a read or a write, if it is still wanted. */
  void transfer(Request request) {
    if (wants(request) && open) {
      transfers++;
      port.add(request);
    } else if (wants(request)) {
      held.add(request);
    }
  }

  /** No read or write starts once either side has closed: the peer's adapter would serve it. */
  boolean wants(Request request) {
    return failure == null && (request.isSend() || (!closed && peersClose == null));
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
    silentTicks = 0;
    if (datagram.used() - usedByPeer > 0 && sent - datagram.used() >= 0) {
      usedByPeer = datagram.used();
    }
    int ahead = datagram.number() - used;
    if (datagram.kind() == Datagram.DATA && ahead >= 0 && ahead < INBOX) {
      inbox[datagram.number() & (INBOX - 1)] = datagram;
    } else if (datagram.kind() == Datagram.CLOSE) {
      peersClose = datagram;
      dropUnwanted();
    }
    if (!open) {
      open = true;
      // The peer may have passed over our greeting for another's.
      transmit(Datagram.WINDOW, NO_DATA);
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
      transmit(Datagram.WINDOW, NO_DATA);
    }
  }

  /** Returns why no more data will come, or null. Ask once {@link #next} has returned null. */
  @Nullable Failure end() {
    boolean drained = peersClose != null && used - peersClose.number() >= 0 && transfers == 0;
    return failure == null && drained ? Failure.lost("the peer has closed its end") : failure;
  }

  void completed(Request request) {
    released(request);
    if (!request.isSend()) {
      silentTicks = request.status == Failure.SUCCESS ? 0 : silentTicks;
      owner.queue.finished(request);
    } else if (request.status != Failure.SUCCESS) {
      fail(Failure.of(request.status));
    } else if (datagrams == INBOX - 1) {
      owner.schedule();
    }
  }

  /** Notes that the transmitter no longer has a request. */
  void released(Request request) {
    if (request.isSend()) {
      datagrams--;
    } else {
      transfers--;
    }
  }

  void fail(Failure cause) {
    if (failure == null) {
      failure = cause;
      dropUnwanted();
      owner.schedule();
    }
  }

  /**
   * Drops the reads and writes that have not started, and tells the peer. That holds after a
   * failure too: a peer that was silent for too long may come back, and must then write no more.
   */
  void close() {
    if (closed) {
      return;
    }
    closed = true;
    // After a failure, what the peer has not confirmed may never come.
    sent = failure == null ? sent : usedByPeer;
    failure = null;
    silentTicks = 0;
    held.clear();
    dropUnwanted();
    if (isConnected() && peersClose == null) {
      transmit(Datagram.CLOSE, NO_DATA);
    }
  }

  private void dropUnwanted() {
    if (destination != null && hasRequests()) {
      destination.transfers.removeIf(this::dropIfUnwanted);
      destination.datagrams.removeIf(this::dropIfUnwanted);
    }
  }

  /** Gives up a request that the adapter does not have, if it is ours and no longer wanted. */
  boolean dropIfUnwanted(Request request) {
    boolean drops = request.link.equals(this) && !wants(request);
    if (drops) {
      released(request);
    }
    return drops;
  }

  private void transmit(int kind, byte[] data) {
    if (failure == null) {
      Request request = new Request();
      request.link = this;
      request.kind = SrdRequests.Kind.SEND;
      request.datagram = new Datagram(peerToken, token, kind, sent, used, data);
      usedAsTold = used;
      port.add(request);
      datagrams++;
    }
  }
}
