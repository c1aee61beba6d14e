package io.pindown.driver.efa.internal.srd;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.efa.EfaAdapter;
import io.pindown.ffi.internal.efa.PacketMemory;
import io.pindown.ffi.internal.efa.SrdPair;
import io.pindown.ffi.internal.verbs.device.DeviceContext;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The two queue pairs that all connections of a domain share, from its first queue to its last.
 * Whoever polls it hands completions and datagrams to their links, whichever queue those belong to.
 * Callers hold its monitor, unless the method is synchronized. A close releases it to wait.
 */
final class SrdPort {
  /** One poll takes all that have arrived. */
  private static final int RECEIVES = SrdPair.BATCH;

  /** How long a close waits for the peer's adapter. */
  private static final long CLOSE_MILLIS = 20;

  /** How long the last close waits for a peer that has had no receive for our last datagrams. */
  private static final long LINGER_MILLIS = 250;

  /**
   * A queue that is polled busily causes a signal at each completion while another one sleeps.
   * After so many, the port is armed only once a millisecond. The busy queue wakes the others.
   */
  private static final int MAX_NEEDLESS_SIGNALS = 32;

  final SrdDevice device;
  final Transmitter transmitter;

  /** Where a datagram is put together. */
  final byte[] scratch;

  /** The links by their tokens, with those that are closed and still have requests. */
  private final Map<Long, Link> links = new HashMap<>();

  private final ArrayDeque<Runnable> closers = new ArrayDeque<>();
  private final DeviceContext context;
  private final List<PacketMemory.Slot> slots;
  private final SrdPair receiver;
  private int queues = 1;
  private @Nullable Failure failure;

  private volatile boolean signalled;
  private boolean armed;
  private int sleepers;

  /** The signals since a queue last woke or fell asleep. */
  private long needlessSignals;

  /** Whether any link may be waiting for its peer, so that time has to be kept. */
  private boolean ticking;

  private long lastTick;

  /** The longest that the thread in {@link SrdDevice#await} may be sleeping for. */
  private int sleepMillis = Integer.MAX_VALUE;

  /** Opens it for one queue. */
  SrdPort(SrdDevice device, MemorySegment pd) {
    this.device = device;
    EfaAdapter adapter = device.adapter;
    context = adapter.device();
    scratch = new byte[adapter.maxDatagram()];
    Runnable onSignal = () -> signalled = true;
    try {
      PacketMemory packets = new PacketMemory(adapter, pd, RECEIVES);
      closers.push(packets::close);
      slots = packets.slots;
      receiver = new SrdPair(adapter, pd, 1, RECEIVES, onSignal);
      closers.push(receiver::close);
      transmitter = new Transmitter(adapter, pd, onSignal);
      closers.push(transmitter::close);
      transmitter.addSlots();
      IntStream.range(0, RECEIVES).forEach(this::postReceive);
      device.openPorts.add(this);
    } catch (RuntimeException | Error e) {
      closers.forEach(Runnable::run);
      throw e;
    }
  }

  /** Counts one more queue, unless it has failed or closed. */
  synchronized boolean retain() {
    boolean works = failure == null && queues > 0;
    queues += works ? 1 : 0;
    return works;
  }

  /** Destroying a queue pair cancels its sends, so the last datagrams get time to arrive first. */
  synchronized void release() {
    if (--queues == 0) {
      device.openPorts.remove(this);
      await(
          () -> links.values().stream().allMatch(l -> l.hasFailed() || !l.hasRequests()),
          LINGER_MILLIS);
      failure = new Failure(Reason.CLOSED, "its queue is closed");
      closers.forEach(Runnable::run);
    }
  }

  Link newLink(SrdConnection connection) {
    if (failure != null) {
      throw new PindownException(
          failure.reason(), "Cannot create a connection, because " + failure.why() + ".");
    }
    Link link = new Link(this, connection);
    links.put(link.token, link);
    return link;
  }

  SrdAddress addressOf(Link link) {
    EfaAdapter adapter = device.adapter;
    return new SrdAddress(
        receiver.address(), link.token, adapter.maxDatagram(), adapter.reads(), adapter.writes());
  }

  /** Takes a request. A deque that has failed to grow has lost those of other links too. */
  void add(Request request) {
    try {
      transmitter.add(request);
    } catch (Error e) {
      fail(e);
    }
  }

  /** If a peer has closed, this finds out before a read or a write starts. */
  void pollAndFlush() {
    poll();
    flush();
  }

  /** Polls, posts what then has room, and looks at the time if there was nothing to do. */
  void progress() {
    boolean found = poll();
    if (transmitter.hasWaitingRequests()) {
      flush();
    }
    if (!found) {
      tickIfDue();
    }
  }

  /** Posts what the links have added, and keeps time while they wait. It follows a poll. */
  void flush() {
    try {
      if (failure == null) {
        transmitter.flush();
      }
    } catch (RuntimeException | Error e) {
      fail(e);
    }
    if (!ticking) {
      ticking = true;
      lastTick = System.nanoTime();
    }
    shortenSleep();
  }

  /** Hands the links what has completed or arrived, and returns whether there was anything. */
  private boolean poll() {
    if (failure != null) {
      return false;
    }
    try {
      if (context.events().isLost()) {
        throw new PindownException(Reason.DEVICE_ERROR, "It was reset or removed.");
      }
      // In this order, a peer's last datagrams are here by the time that its end is reported.
      boolean found = transmitter.poll();
      int arrived = receiver.poll();
      for (int i = 0; i < arrived; i++) {
        receive(i);
      }
      return found || arrived > 0;
    } catch (RuntimeException | Error e) {
      fail(e);
      return true;
    }
  }

  private void receive(int index) {
    int slot = receiver.id(index);
    int length = receiver.length(index);
    if (receiver.status(index) == Failure.SUCCESS && length >= Datagram.HEADER) {
      Datagram datagram = Datagram.read(slots.get(slot).bytes().asByteBuffer().limit(length));
      Link link = links.get(datagram.to());
      if (link != null) {
        link.receive(datagram);
      }
    }
    postReceive(slot);
  }

  private void postReceive(int slot) {
    MemorySegment room = slots.get(slot).bytes();
    receiver.receive(slot, slots.get(slot).key(), room.address(), (int) room.byteSize());
  }

  /** Counts a queue that starts or stops waiting for a signal. */
  void addSleepers(int count) {
    sleepers += count;
    needlessSignals = 0;
    arm();
  }

  private void arm() {
    if (sleepers > 0 && !armed && failure == null) {
      armed = receiver.arm() && transmitter.pair.arm();
    }
    shortenSleep();
  }

  private void shortenSleep() {
    if (longestSleep() < sleepMillis) {
      sleepMillis = 0;
      device.wakeUp();
    }
  }

  private int longestSleep() {
    if (failure != null) {
      return Integer.MAX_VALUE;
    }
    if (transmitter.hasWaitingRequests() || (sleepers > 0 && !armed)) {
      return 1;
    }
    return ticking ? device.tickMillis : Integer.MAX_VALUE;
  }

  /** Returns how long the thread that waits for signals may sleep. */
  synchronized int beforeSleep() {
    sleepMillis = longestSleep();
    return sleepMillis;
  }

  /** Works for the queues that sleep, and so wakes those with news. */
  synchronized void afterSleep() {
    sleepMillis = 0;
    if (signalled) {
      signalled = false;
      armed = false;
      needlessSignals++;
      progress();
      if (needlessSignals >= MAX_NEEDLESS_SIGNALS) {
        return;
      }
    }
    arm();
    // What completed before the queue pairs were armed gives no signal.
    progress();
    tickIfDue();
  }

  private void tickIfDue() {
    if (!ticking
        || failure != null
        || System.nanoTime() - lastTick < device.tickMillis * 1_000_000L) {
      return;
    }
    lastTick = System.nanoTime();
    ticking = false;
    boolean stuck = false;
    for (Link link : List.copyOf(links.values())) {
      ticking |= link.owner.tick();
      stuck |= link.closed && link.hasFailed() && link.hasRequests();
      forgetIfDone(link);
    }
    if (stuck && transmitter.writes() == 0) {
      restart();
    }
  }

  /** Closes a link. On return the adapter has none of its reads and writes. It may be repeated. */
  void remove(Link link) {
    link.close();
    if (link.hasRequests()) {
      pollAndFlush();
      // Once the peer's adapter has our last datagram, the peer starts no more reads and writes.
      Destination peer = link.destination();
      peer.unresponsive = peer.unresponsive || !await(() -> !link.hasRequests(), CLOSE_MILLIS);
    }
    // The writes of other connections may finish first, for as long as they do.
    long patience = Math.clamp(device.peerTimeoutMillis / 10, 1_000, 10_000);
    transmitter.drains++;
    try {
      while (link.hasTransfers() && failure == null) {
        long writes = transmitter.writes();
        BooleanSupplier moved = () -> !link.hasTransfers() || transmitter.writes() < writes;
        if (writes == 0 || !await(moved, patience)) {
          restart();
        }
      }
    } finally {
      transmitter.drains--;
    }
    pollAndFlush();
    forgetIfDone(link);
  }

  private void forgetIfDone(Link link) {
    if (link.closed
        && !link.hasRequests()
        && links.remove(link.token, link)
        && link.isConnected()) {
      transmitter.leave(link.destination());
    }
  }

  private void restart() {
    try {
      transmitter.restart();
    } catch (RuntimeException | Error e) {
      fail(e);
    }
    armed = false;
    arm();
    pollAndFlush();
  }

  private boolean await(BooleanSupplier condition, long millis) {
    return Polling.until(
        () -> failure != null || condition.getAsBoolean(), millis, this::pollAndFlush, this);
  }

  /** Ends every connection, and stops the adapter from touching their memory. */
  private void fail(Throwable cause) {
    transmitter.pair.close();
    Failure reason =
        new Failure(
            Reason.DEVICE_ERROR,
            "%s has failed (%s)".formatted(context.name(), cause.getMessage()));
    failure = reason;
    links.values().forEach(link -> link.fail(reason));
    if (cause instanceof Error error) {
      throw error;
    }
  }
}
