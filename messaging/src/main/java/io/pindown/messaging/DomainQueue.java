package io.pindown.messaging;

import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.Connection;
import io.pindown.Domain;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.PoolOptions;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import io.pindown.WorkCompletion;
import io.pindown.WorkQueue;
import java.time.Duration;

/** The work queue and the registered memory that a messenger has in one domain. */
final class DomainQueue {
  private static final int POLL_LIMIT = 64;

  /** Takes the completions of one connection, to which it is attached. */
  interface Completions {
    void completed(WorkCompletion done);
  }

  final Domain domain;
  final WorkQueue work;

  /** Buffers that live as long as a connection, and would fragment the other pools. */
  final RegionPool frames;

  final RegionPool inbound;
  final RegionPool outbound;

  /** Gives the application's memory its keys. */
  final RegionCache cache;

  private final Messenger messenger;

  DomainQueue(Messenger messenger, Domain domain, MessengerOptions limits) {
    this.messenger = messenger;
    this.domain = domain;
    // The budgets bound what is in use. This bounds what fragmentation can add.
    PoolOptions pool =
        PoolOptions.defaults()
            .withMaxWait(Duration.ZERO)
            .withMaxBytes(4 * (limits.maxBytes() + limits.maxMessageBytes()) + (1L << 30));
    work = domain.newWorkQueue();
    frames = domain.newPool(Access.LOCAL_WRITE, pool);
    inbound = domain.newPool(Access.LOCAL_WRITE, pool);
    outbound = domain.newPool(Access.REMOTE_READ, pool);
    cache = domain.newCache(CacheOptions.defaults().withMaxBytes(limits.maxBytes()));
  }

  Connection newConnection(EndpointOptions options, Completions completions) {
    // Messages keep their order anyway, and none of them has to wait for a read or write.
    Connection connection = work.newConnection(options.withOrdered(false));
    connection.attach(completions);
    return connection;
  }

  /** Returns whether anything happened. */
  boolean poll() {
    try {
      return work.poll(DomainQueue::dispatch, POLL_LIMIT) > 0;
    } catch (PindownException e) {
      messenger.closeQueue(this, e);
      return true;
    }
  }

  private static void dispatch(WorkCompletion done) {
    if (done.connection().attachment() instanceof Completions completions) {
      completions.completed(done);
    }
  }

  boolean maySleep(Runnable wake) {
    try {
      return work.notifyWhenReady(wake);
    } catch (PindownException _) {
      return false; // the next poll reports it
    }
  }

  void close() {
    work.close();
    cache.close();
    outbound.close();
    frames.close();
    inbound.close();
  }
}
