package io.pindown.driver.efa.internal.srd;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.efa.EfaAdapter;
import io.pindown.ffi.internal.efa.PacketMemory;
import io.pindown.ffi.internal.efa.SrdPair;
import java.lang.foreign.MemorySegment;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The two queue pairs that all connections of a domain share. Whoever polls it hands completions
 * and datagrams to their links, whichever queue those belong to. Callers hold {@link #lock}, except
 * where a method says otherwise.
 */
final class SrdPort implements AutoCloseable {
  /** One poll takes all that have arrived. */
  private static final int RECEIVES = SrdPair.BATCH;

  /** How long a close waits for the peer's adapter, whose answer takes microseconds. */
  private static final Duration CLOSE_WAIT = Duration.ofMillis(20);

  /** How long the last close waits for a peer that has had no receive for our last datagrams. */
  private static final Duration LINGER = Duration.ofMillis(250);

  /** How long no write of another connection may finish before the queue pair is replaced. */
  private static final Duration DRAIN = Duration.ofSeconds(1);

  /**
   * A queue that is polled busily causes a signal at each completion while another one sleeps.
   * After so many, the port is armed only once a millisecond. The busy queue wakes the others.
   */
  private static final int MAX_NEEDLESS_SIGNALS = 32;

  private static final long NAP_NANOS = 200_000;
  private static final int SPINS = 500;
  private static final SecureRandom TOKENS = new SecureRandom();

  final ReentrantLock lock = new ReentrantLock();
  final EfaAdapter adapter;
  final SrdSettings settings;

  /** Where a datagram is put together. */
  final byte[] scratch;

  private final ArrayDeque<Runnable> closers = new ArrayDeque<>();
  private final Map<Long, SrdConnection> connections = new HashMap<>();

  /** The links of closed connections that still have requests, and for how many ticks. */
  private final Map<Link, Integer> lingering = new HashMap<>();

  private final PacketMemory packets;
  private final SrdPair receiver;
  private final Transmitter transmitter;
  private volatile @Nullable Failure failure;

  private volatile boolean signalled;
  private boolean armed;
  private boolean signals = true;
  private int sleepers;

  /** The signals since a queue last woke or fell asleep. */
  private int needlessSignals;

  /** Whether any link may be waiting for its peer, so that time has to be kept. */
  private boolean ticking;

  private long nextTick;

  /** The longest that the thread in {@link SrdEvents} may be sleeping for. */
  private int sleepMillis = Integer.MAX_VALUE;

  SrdPort(EfaAdapter adapter, MemorySegment pd, SrdSettings settings) {
    this.adapter = adapter;
    this.settings = settings;
    scratch = new byte[adapter.maxDatagram()];
    Runnable onSignal = () -> signalled = true;
    try {
      packets = new PacketMemory(adapter, pd, RECEIVES);
      closers.push(packets::close);
      receiver = new SrdPair(adapter, pd, 1, RECEIVES, onSignal);
      closers.push(receiver::close);
      transmitter = new Transmitter(adapter, pd, onSignal);
      closers.push(transmitter::close);
      for (int slot = 0; slot < RECEIVES; slot++) {
        postReceive(slot);
      }
    } catch (RuntimeException | Error e) {
      release();
      throw e;
    }
  }

  /** Runs an action under the lock. */
  void locked(Runnable action) {
    lock.lock();
    try {
      action.run();
    } finally {
      lock.unlock();
    }
  }

  /** Creates the link of a new connection. */
  Link add(SrdConnection connection) {
    if (failure != null) {
      throw new PindownException(
          failure.reason(), "Cannot create a connection, because " + failure.why() + ".");
    }
    Link link = new Link(TOKENS.nextLong(), transmitter, connection);
    connections.put(link.token, connection);
    return link;
  }

  SrdAddress addressOf(Link link) {
    var pair = SrdAddress.Pair.of(adapter.gid(), receiver.number(), receiver.queueKey());
    return new SrdAddress(
        pair, link.token, adapter.maxDatagram(), adapter.reads(), adapter.writes());
  }

  boolean hasFailed() {
    return failure != null;
  }

  /** Posts what the links have added, and keeps time while they wait. */
  void flush() {
    if (failure != null) {
      return;
    }
    try {
      transmitter.flush();
    } catch (PindownException e) {
      fail(e);
    } catch (RuntimeException | Error e) {
      fail(e);
      throw e;
    }
    if (!ticking) {
      ticking = true;
      nextTick = System.nanoTime() + settings.tickNanos();
    }
    shortenSleep();
  }

  /** Hands the links what has completed or arrived, and returns whether there was anything. */
  boolean poll() {
    if (failure != null) {
      return false;
    }
    try {
      if (adapter.isLost()) {
        throw new PindownException(Reason.DEVICE_ERROR, "It was reset or removed.");
      }
      // In this order, a peer's last datagrams are here by the time that its end is reported.
      boolean found = transmitter.poll();
      return receive() || found;
    } catch (PindownException e) {
      fail(e);
      return true;
    } catch (RuntimeException | Error e) {
      fail(e);
      throw e;
    }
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

  private boolean receive() {
    int count = receiver.poll();
    for (int i = 0; i < count; i++) {
      int slot = receiver.id(i);
      if (receiver.status(i) == Failure.SUCCESS && receiver.length(i) >= Datagram.HEADER) {
        var datagram =
            new Datagram(packets.datagram(slot).asSlice(0, receiver.length(i)).toArray(JAVA_BYTE));
        SrdConnection connection = connections.get(datagram.to());
        if (connection != null) {
          connection.link.receive(datagram);
        }
      }
      postReceive(slot);
    }
    return count > 0;
  }

  private void postReceive(int slot) {
    MemorySegment room = packets.datagram(slot);
    receiver.receive(slot, packets.key(), room.address(), (int) room.byteSize());
  }

  /** Counts a queue that starts or stops waiting for a signal. */
  void addSleepers(int count) {
    sleepers += count;
    needlessSignals = 0;
    arm();
  }

  private void arm() {
    if (sleepers > 0 && !armed && failure == null) {
      armed = true;
      signals = receiver.arm() && transmitter.arm();
    }
    shortenSleep();
  }

  private void shortenSleep() {
    if (longestSleep() < sleepMillis) {
      sleepMillis = 0;
      adapter.events().wakeUp();
    }
  }

  private int longestSleep() {
    if (failure != null) {
      return Integer.MAX_VALUE;
    }
    if (transmitter.hasWaitingRequests() || (sleepers > 0 && !(armed && signals))) {
      return 1;
    }
    return ticking ? settings.tickMillis() : Integer.MAX_VALUE;
  }

  /** Returns how long the thread that waits for signals may sleep. It takes the lock. */
  int beforeSleep() {
    lock.lock();
    try {
      sleepMillis = longestSleep();
      return sleepMillis;
    } finally {
      lock.unlock();
    }
  }

  /** Works for the queues that sleep, and so wakes those with news. It takes the lock. */
  void afterSleep() {
    lock.lock();
    try {
      sleepMillis = 0;
      if (signalled) {
        signalled = false;
        armed = false;
        needlessSignals = Math.min(needlessSignals + 1, MAX_NEEDLESS_SIGNALS);
        progress();
        if (needlessSignals == MAX_NEEDLESS_SIGNALS) {
          return;
        }
      }
      arm();
      // What completed before the queue pairs were armed gives no signal.
      progress();
      tickIfDue();
    } finally {
      lock.unlock();
    }
  }

  /** Silence is counted in ticks, so a pause of this process does not count against its peers. */
  private void tickIfDue() {
    if (!ticking || failure != null || System.nanoTime() - nextTick < 0) {
      return;
    }
    nextTick = System.nanoTime() + settings.tickNanos();
    boolean waits = false;
    for (SrdConnection connection : connections.values()) {
      waits |= connection.tick();
    }
    lingering.replaceAll((_, ticks) -> ticks + 1);
    boolean stuck = false;
    for (Link link : List.copyOf(lingering.keySet())) {
      if (link.hasFailed() || lingering.getOrDefault(link, 0) > settings.timeoutTicks()) {
        link.fail(Failure.lost("the peer does not answer"));
        stuck |= link.hasRequests();
      }
    }
    if (stuck && transmitter.writes() == 0) {
      restart();
    }
    List.copyOf(lingering.keySet()).forEach(this::forgetIfDone);
    ticking = waits || !lingering.isEmpty();
  }

  /** Closes a link. On return the adapter has none of its reads and writes. It may be repeated. */
  void remove(Link link) {
    link.close();
    connections.remove(link.token);
    if (!link.isConnected()) {
      return;
    }
    lingering.putIfAbsent(link, 0);
    flush();
    // Once the peer's adapter has our last datagram, the peer starts no more reads and writes.
    Destination peer = link.destination();
    peer.unresponsive = peer.unresponsive || !await(() -> !link.hasRequests(), CLOSE_WAIT, true);
    if (link.hasTransfers() && failure == null) {
      awaitWrites();
      if (link.hasTransfers()) {
        restart();
      }
    }
    forgetIfDone(link);
  }

  /** Lets the writes of other connections finish, for as long as they do. It starts nothing. */
  private void awaitWrites() {
    for (long left; (left = transmitter.writes()) > 0; ) {
      long before = left;
      if (!await(() -> transmitter.writes() < before, DRAIN, false)) {
        return;
      }
    }
  }

  private void forgetIfDone(Link link) {
    if (!link.hasRequests() && lingering.remove(link) != null) {
      transmitter.leave(link.destination());
    }
  }

  private void restart() {
    try {
      transmitter.restart();
    } catch (PindownException e) {
      fail(e);
    }
    armed = false;
    arm();
    var _ = poll();
    flush();
  }

  /** Polls until a condition holds. The limit counts naps, so a pause does not use it up. */
  private boolean await(BooleanSupplier condition, Duration limit, boolean posts) {
    long rounds = SPINS + limit.toNanos() / NAP_NANOS;
    for (long round = 0; round < rounds && failure == null && !condition.getAsBoolean(); round++) {
      var _ = poll();
      if (posts) {
        flush();
      }
      if (round >= SPINS) {
        LockSupport.parkNanos(NAP_NANOS);
      }
    }
    return condition.getAsBoolean();
  }

  /** Ends every connection, and stops the adapter from touching their memory. */
  private void fail(Throwable cause) {
    transmitter.stop();
    Failure reason =
        new Failure(
            Reason.DEVICE_ERROR,
            "%s has failed (%s)".formatted(adapter.name(), cause.getMessage()));
    failure = reason;
    connections.values().forEach(connection -> connection.link.fail(reason));
  }

  /** Destroying a queue pair cancels its sends, so the last datagrams get time to arrive first. */
  @Override
  public void close() {
    var _ =
        await(
            () -> lingering.keySet().stream().allMatch(l -> l.hasFailed() || !l.hasRequests()),
            LINGER,
            true);
    failure = new Failure(Reason.CLOSED, "its queue is closed");
    release();
  }

  private void release() {
    while (!closers.isEmpty()) {
      closers.pop().run();
    }
  }
}
