package io.pindown.spark;

import io.pindown.Domain;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future.State;

/**
 * This executor's connections to the owners that it reads from, each made on first use and looked
 * after by a virtual thread.
 *
 * <p>An owner that could not be reached, or that timed out, is left alone for a while. If finding
 * that out took long, no fetch waits for it again: fetches fall back until its thread has
 * connected.
 */
final class Peers {
  /** Short, since the owner may just be late, and finding that out again is cheap. */
  private static final Duration SHORTEST_PAUSE = Duration.ofSeconds(2);

  /** In strict mode a pause fails tasks, so it only lets those that are waiting fail too. */
  private static final Duration STRICT_PAUSE = Duration.ofMillis(100);

  /** A pause is this many times what the failure took, so a hung path wastes little of the time. */
  private static final int PAUSE_FACTOR = 5;

  private final Domain domain;
  private final ControlChannel channel;
  private final DirectoryClient directory;
  private final Settings settings;

  /** The outcome of the latest attempt to connect, by executor id. */
  private final Map<String, CompletableFuture<PeerConnection>> owners = new ConcurrentHashMap<>();

  Peers(Domain domain, ControlChannel channel, DirectoryClient directory, Settings settings) {
    this.domain = domain;
    this.channel = channel;
    this.directory = directory;
    this.settings = settings;
  }

  /** Returns a connection that is open or has timed out. It may block. */
  PeerConnection connectionTo(String executorId) throws RdmaFailure {
    try {
      return owners
          .compute(executorId, (id, known) -> known == null || isBroken(known) ? start(id) : known)
          .join();
    } catch (CompletionException e) {
      if (e.getCause() instanceof RdmaFailure failure) {
        throw failure;
      }
      throw e;
    }
  }

  private static boolean isBroken(CompletableFuture<PeerConnection> outcome) {
    return outcome.state() == State.SUCCESS && outcome.resultNow().isBroken();
  }

  private CompletableFuture<PeerConnection> start(String executorId) {
    CompletableFuture<PeerConnection> outcome = new CompletableFuture<>();
    Thread.startVirtualThread(() -> lookAfter(executorId, outcome));
    return outcome;
  }

  private void lookAfter(String executorId, CompletableFuture<PeerConnection> outcome) {
    try {
      Duration pause = connectUntilEnd(executorId, outcome).multipliedBy(PAUSE_FACTOR);
      while (!settings.strict() && pause.compareTo(SHORTEST_PAUSE) > 0) {
        Thread.sleep(pause);
        pause = connectUntilEnd(executorId, outcome).multipliedBy(PAUSE_FACTOR);
      }
      Thread.sleep(settings.strict() ? STRICT_PAUSE : SHORTEST_PAUSE);
    } catch (InterruptedException _) {
      // Nobody knows this thread.
    } finally {
      // The owner may be gone, and with dynamic allocation there is no end to them.
      owners.remove(executorId, outcome);
    }
  }

  /** Connects, waits until the connection has ended, and returns the time that its failure cost. */
  private Duration connectUntilEnd(String executorId, CompletableFuture<PeerConnection> outcome) {
    long start = System.nanoTime();
    PeerConnection connection;
    try {
      connection =
          new PeerConnection(domain, channel, executorId, directory.lookUp(executorId), settings);
    } catch (Throwable e) {
      outcome.obtrudeException(e);
      return Duration.ofNanos(System.nanoTime() - start);
    }
    outcome.obtrudeValue(connection);
    connection.awaitEnd();
    return connection.isBroken() ? Duration.ZERO : settings.timeout();
  }
}
