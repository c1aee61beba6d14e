package io.pindown.driver.libfabric.internal;

import io.pindown.ffi.internal.fabric.Epoll;
import io.pindown.ffi.internal.fabric.FiFabric;
import io.pindown.ffi.internal.fabric.FiQueue;
import io.pindown.spi.EventSource;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;

/**
 * Waits for the descriptors of a device's queues. It also wakes, at each tick, the queues that are
 * waiting for a peer, so that they can notice its silence.
 */
final class FabricEvents implements EventSource, AutoCloseable {
  private static final int SPINNING_POLLS = 1024;

  private final Epoll epoll = new Epoll();
  private final Map<Long, Descriptor> descriptors = new ConcurrentHashMap<>();
  private final Set<Watch> watches = ConcurrentHashMap.newKeySet();
  private final AtomicLong lastTag = new AtomicLong();
  private final LongConsumer onSignal = this::signalled;
  private final long tickNanos;
  private long nextTick = System.nanoTime();

  FabricEvents(Duration tick) {
    tickNanos = tick.toNanos();
  }

  /** Watches a completion queue and, if the list has a second element, an event queue. */
  Watch watch(List<FiQueue> queues, Runnable onReady) {
    Watch watch = new Watch(onReady);
    try {
      for (FiQueue queue : queues) {
        Descriptor descriptor = new Descriptor(watch, queue, !watch.own.isEmpty());
        epoll.add(descriptor.number, descriptor.tag);
        watch.own.add(descriptor);
        descriptors.put(descriptor.tag, descriptor);
      }
      watches.add(watch);
      return watch;
    } catch (RuntimeException | Error e) {
      watch.close();
      throw e;
    }
  }

  @Override
  public void await(int timeoutMillis) {
    int untilTick =
        (int) Math.max(0, TimeUnit.NANOSECONDS.toMillis(nextTick - System.nanoTime()) + 1);
    epoll.await(timeoutMillis < 0 ? untilTick : Math.min(timeoutMillis, untilTick), onSignal);
    long now = System.nanoTime();
    if (now - nextTick >= 0) {
      nextTick = now + tickNanos;
      for (Watch watch : watches) {
        if (watch.ticking) {
          watch.wakeUpIfArmed();
        }
      }
    }
  }

  private void signalled(long tag) {
    Descriptor descriptor = descriptors.get(tag);
    if (descriptor != null) {
      descriptor.armed = false;
      if (descriptor.isEventQueue) {
        descriptor.watch.eventSignal = true;
      }
      descriptor.watch.wakeUpIfArmed();
    }
  }

  @Override
  public void wakeUp() {
    epoll.wakeUp();
  }

  @Override
  public void close() {
    epoll.close();
  }

  private final class Descriptor {
    final long tag = lastTag.incrementAndGet();
    final Watch watch;
    final FiQueue queue;
    final int number;
    final boolean isEventQueue;
    volatile boolean armed;
    boolean inEpoll = true;

    Descriptor(Watch watch, FiQueue queue, boolean isEventQueue) {
      this.watch = watch;
      this.queue = queue;
      this.isEventQueue = isEventQueue;
      number = queue.descriptor();
    }
  }

  /** One queue's part. The queue calls it with its lock. */
  final class Watch implements AutoCloseable {
    private final List<Descriptor> own = new ArrayList<>();
    private final Runnable onReady;

    /** Whether the core is owed a call of {@code onReady}. */
    private volatile boolean armed;

    private volatile boolean ticking;
    private volatile boolean eventSignal;
    private int pollsSinceArmed;

    private Watch(Runnable onReady) {
      this.onReady = onReady;
    }

    /** Returns false if a provider has something to read already, and so will not signal it. */
    boolean arm(FiFabric fabric) {
      armed = true;
      pollsSinceArmed = 0;
      for (int i = 0; i < own.size(); i++) {
        Descriptor descriptor = own.get(i);
        if (descriptor.isEventQueue && descriptor.armed) {
          continue;
        }
        if (!fabric.tryWait(descriptor.queue)) {
          if (descriptor.isEventQueue) {
            eventSignal = true;
          }
          return false;
        }
        boolean readded = !descriptor.inEpoll;
        if (readded) {
          epoll.add(descriptor.number, descriptor.tag);
          descriptor.inEpoll = true;
        }
        if (readded || !descriptor.armed) {
          descriptor.armed = true;
          epoll.arm(descriptor.number, descriptor.tag);
        }
      }
      return true;
    }

    /**
     * Counts a poll. While callers spin on a queue, its completion queue leaves the epoll set: even
     * a member that is not armed makes the kernel do more for each message.
     */
    void polled() {
      if (!armed && !own.isEmpty() && ++pollsSinceArmed == SPINNING_POLLS) {
        Descriptor completions = own.getFirst();
        if (completions.inEpoll) {
          epoll.remove(completions.number);
          completions.inEpoll = false;
        }
      }
    }

    boolean isArmed() {
      return armed;
    }

    void wakeUp() {
      armed = false;
      onReady.run();
    }

    void wakeUpIfArmed() {
      if (armed) {
        wakeUp();
      }
    }

    void startTicking() {
      if (!ticking) {
        ticking = true;
      }
    }

    void stopTicking() {
      ticking = false;
    }

    /** Returns whether the event queue has signalled since the last call. */
    boolean takeEventSignal() {
      boolean signalled = eventSignal;
      if (signalled) {
        eventSignal = false;
      }
      return signalled;
    }

    @Override
    public void close() {
      armed = false;
      watches.remove(this);
      for (Descriptor descriptor : own) {
        descriptors.remove(descriptor.tag);
        if (descriptor.inEpoll) {
          epoll.remove(descriptor.number);
        }
      }
    }
  }
}
