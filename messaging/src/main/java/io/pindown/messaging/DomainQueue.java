package io.pindown.messaging;

import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.Connection;
import io.pindown.Domain;
import io.pindown.EndpointOptions;
import io.pindown.ListenOptions;
import io.pindown.ListenSocket;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import io.pindown.WorkCompletion;
import io.pindown.WorkQueue;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.function.BiConsumer;

/** The work queue and the registered memory that a messenger has in one domain. */
final class DomainQueue {
  private static final int POLL_LIMIT = 64;

  /** No segment is confined to this thread, so it tells whether a segment is confined to any. */
  private static final Thread NO_OWNER = Thread.ofVirtual().unstarted(() -> {});

  /** Takes the completions of one connection, to which it is attached. */
  interface Completions {
    void completed(WorkCompletion done);
  }

  private final Domain domain;
  private final WorkQueue queue;

  // Buffers that live as long as a connection have their own pool, so as not to fragment the
  // others.
  private final RegionPool frames;
  private final RegionPool inbound;
  private final RegionPool outbound;
  private final RegionCache cache;
  private final BiConsumer<DomainQueue, PindownException> onFailure;

  /** Opens the queue. {@code onFailure} is called on the loop if the domain or device goes. */
  DomainQueue(
      Domain domain, MessengerOptions limits, BiConsumer<DomainQueue, PindownException> onFailure) {
    this.domain = domain;
    this.onFailure = onFailure;
    // The budgets bound what is in use. This bounds what fragmentation can add.
    PoolOptions pool =
        PoolOptions.defaults()
            .withMaxWait(Duration.ZERO)
            .withMaxBytes(4 * (limits.maxBytes() + limits.maxMessageBytes()) + (1L << 30));
    queue = domain.newWorkQueue();
    frames = domain.newPool(Access.LOCAL_WRITE, pool);
    inbound = domain.newPool(Access.LOCAL_WRITE, pool);
    outbound = domain.newPool(Access.REMOTE_READ, pool);
    cache = domain.newCache(CacheOptions.defaults().withMaxBytes(limits.maxBytes()));
  }

  Domain domain() {
    return domain;
  }

  Connection newConnection(EndpointOptions options, Completions completions) {
    Connection connection = queue.newConnection(options);
    connection.attach(completions);
    return connection;
  }

  ListenSocket listen(InetSocketAddress address, ListenOptions options) {
    return queue.listen(address, options);
  }

  Region allocateForConnection(long length) {
    return frames.allocate(length);
  }

  Region allocateForMessage(long length) {
    return inbound.allocate(length);
  }

  /** Gives the application's memory a key of its own. */
  Region expose(MemorySegment memory, Access access) {
    return cache.acquire(memory, access);
  }

  /** Makes bytes ready to send, on any thread. They are copied unless they can be read in place. */
  Body bodyOf(MemorySegment bytes) {
    if (!bytes.scope().isAlive()) {
      throw new PindownException(Reason.ARENA_CLOSED, "The arena of the message is closed.");
    }
    if (bytes.byteSize() <= Frame.MAX_INLINE) {
      return Body.inline(bytes);
    }
    if (bytes.isNative() && bytes.isAccessibleBy(NO_OWNER)) {
      try {
        return Body.lent(expose(bytes, Access.REMOTE_READ), true);
      } catch (PindownException e) {
        if (e.reason() != Reason.UNPINNABLE) {
          throw e;
        }
      }
    }
    try (Region copy = outbound.allocate(bytes.byteSize())) {
      copy.segment().copyFrom(bytes);
      return Body.lent(copy.retain(), false);
    }
  }

  /** Returns whether anything completed. */
  boolean poll() {
    try {
      return queue.poll(DomainQueue::dispatch, POLL_LIMIT) > 0;
    } catch (PindownException e) {
      onFailure.accept(this, e);
      return true;
    }
  }

  private static void dispatch(WorkCompletion done) {
    if (done.connection().attachment() instanceof Completions completions) {
      completions.completed(done);
    }
  }

  void flush() {
    try {
      queue.flush();
    } catch (PindownException e) {
      onFailure.accept(this, e);
    }
  }

  boolean notifyWhenReady(Runnable wake) {
    try {
      return queue.notifyWhenReady(wake);
    } catch (PindownException e) {
      onFailure.accept(this, e);
      return false;
    }
  }

  void close() {
    queue.close();
    cache.close();
    outbound.close();
    frames.close();
    inbound.close();
  }
}
