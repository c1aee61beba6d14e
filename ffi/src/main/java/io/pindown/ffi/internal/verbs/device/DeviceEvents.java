package io.pindown.ffi.internal.verbs.device;

import static io.pindown.ffi.internal.verbs.device.Poller.NONE;
import static java.lang.foreign.ValueLayout.ADDRESS;

import io.pindown.ffi.internal.generated.libc.libc_h;
import io.pindown.ffi.internal.generated.verbs.ibv_async_event;
import io.pindown.ffi.internal.generated.verbs.ibv_comp_channel;
import io.pindown.ffi.internal.generated.verbs.ibv_context;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.spi.DeviceEventSink;
import io.pindown.spi.EventSource;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * All that a device signals: completion events, on one channel for all its queues, and asynchronous
 * events about ports, queue pairs and the device itself. The asynchronous events of a borrowed
 * context belong to its owner, and are never read.
 */
public final class DeviceEvents implements EventSource {
  private final MemorySegment context;
  private final Poller poller = new Poller();
  private final Map<Long, Runnable> completionListeners = new ConcurrentHashMap<>();
  private final Map<Long, IntConsumer> listeners = new ConcurrentHashMap<>();

  private final Arena arena = Arena.ofAuto();

  /** Where an asynchronous event is read to, and the lock for doing so. */
  private final MemorySegment event = ibv_async_event.allocate(arena);

  // Only the thread in await uses these.
  private final MemorySegment signalled = arena.allocate(ADDRESS);
  private final MemorySegment unused = arena.allocate(ADDRESS);

  // Each is set at its first use, under this object's monitor.
  private volatile int asyncFd = NONE;
  private volatile int channelFd = NONE;
  private volatile MemorySegment channel = MemorySegment.NULL;
  private volatile @Nullable DeviceEventSink sink;

  private volatile boolean lost;

  DeviceEvents(MemorySegment context) {
    this.context = context;
  }

  /** Starts to report to the sink, and returns what a thread must wait in for that, if anything. */
  public synchronized Optional<EventSource> watch(DeviceEventSink sink, boolean borrowed) {
    this.sink = sink;
    // A provider that has no events leaves the descriptor at 0 or -1.
    if (borrowed || ibv_context.async_fd(context) <= 0) {
      return Optional.empty();
    }
    asyncFd = Poller.nonBlocking(ibv_context.async_fd(context));
    return Optional.of(this);
  }

  /** Returns the {@code ibv_comp_channel*}, which the first call creates. */
  public synchronized MemorySegment channel() {
    if (channelFd == NONE) {
      channel = Verbs.createCompChannel(context);
      channelFd = Poller.nonBlocking(ibv_comp_channel.fd(channel));
      wakeUp();
    }
    return channel;
  }

  /** Runs a listener at each event of a completion queue. */
  public void addCompletionQueue(long cq, Runnable listener) {
    completionListeners.put(cq, listener);
  }

  /** Forgets a completion queue. Call it before the queue is destroyed and its address reused. */
  public void removeCompletionQueue(long cq) {
    completionListeners.remove(cq);
  }

  /**
   * Gives a listener the {@code ibv_event_type} of the device's loss, and of the events of a queue
   * pair, a completion queue or a shared receive queue.
   */
  public void addListener(long subject, IntConsumer listener) {
    listeners.put(subject, listener);
    if (lost) {
      listener.accept(verbs_h.IBV_EVENT_DEVICE_FATAL());
    }
  }

  /** Forgets a listener. Call it before its subject is destroyed and the address reused. */
  public void removeListener(long subject) {
    listeners.remove(subject);
  }

  /** Returns whether the device is known to have been reset or removed. */
  public boolean isLost() {
    return lost;
  }

  /**
   * Passes on the asynchronous events that have arrived. Any thread may call it.
   *
   * @return false if this context's events are not ours to read
   */
  public boolean readAsyncEvents() {
    if (asyncFd == NONE) {
      return false;
    }
    synchronized (event) {
      while (verbs_h.ibv_get_async_event(context, event) == 0) {
        try {
          dispatch(ibv_async_event.event_type(event), ibv_async_event.element(event));
        } finally {
          // Destroying an object waits until its events are acknowledged.
          verbs_h.ibv_ack_async_event(event);
        }
      }
    }
    return true;
  }

  @Override
  public void await(int timeoutMillis) {
    // The descriptors of a lost device are always ready.
    poller.await(timeoutMillis, lost ? NONE : channelFd, lost ? NONE : asyncFd);
    int completions = poller.events(0);
    int async = poller.events(1);
    if (async != 0) {
      var _ = readAsyncEvents();
    }
    if (((completions | async) & ~libc_h.POLLIN()) != 0) {
      deviceLost();
    } else if (completions != 0) {
      readCompletionEvents();
    }
  }

  @Override
  public void wakeUp() {
    poller.wakeUp();
  }

  /** Notes that the device was reset or removed, and tells whatever uses it. */
  public void deviceLost() {
    boolean known = lost;
    lost = true;
    DeviceEventSink current = sink;
    if (current != null) {
      current.deviceLost();
    }
    if (!known) {
      listeners.values().forEach(each -> each.accept(verbs_h.IBV_EVENT_DEVICE_FATAL()));
    }
  }

  synchronized void close() {
    poller.close();
    // After a loss the library refuses, because it still counts the queues that the kernel freed.
    if (channelFd != NONE && verbs_h.ibv_destroy_comp_channel(channel) != 0 && lost) {
      Libc.close(channelFd);
    }
  }

  /** A queue gives one event each time that it is armed, so this ends. */
  private void readCompletionEvents() {
    while (verbs_h.ibv_get_cq_event(channel, signalled, unused) == 0) {
      MemorySegment cq = signalled.get(ADDRESS, 0);
      try {
        Runnable listener = completionListeners.get(cq.address());
        if (listener != null) {
          listener.run();
        }
      } finally {
        verbs_h.ibv_ack_cq_events(cq, 1);
      }
    }
  }

  private void dispatch(int type, MemorySegment element) {
    boolean active = type == verbs_h.IBV_EVENT_PORT_ACTIVE();
    DeviceEventSink current = sink;
    if (type == verbs_h.IBV_EVENT_DEVICE_FATAL()) {
      deviceLost();
    } else if ((active || type == verbs_h.IBV_EVENT_PORT_ERR()) && current != null) {
      current.portChanged(ibv_async_event.element.port_num(element), active);
    } else {
      // The element is a union, so this is also the pointer to either kind of queue.
      IntConsumer listener = listeners.get(ibv_async_event.element.qp(element).address());
      if (listener != null) {
        listener.accept(type);
      }
    }
  }
}
