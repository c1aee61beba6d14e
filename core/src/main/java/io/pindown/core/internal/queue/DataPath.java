package io.pindown.core.internal.queue;

import io.pindown.ConnectOptions;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.ListenOptions;
import io.pindown.Listener;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.WorkQueue;
import io.pindown.WorkQueueOptions;
import io.pindown.core.internal.call.Cleanup;
import io.pindown.core.internal.connect.Handshakes;
import io.pindown.core.internal.connect.OpenListener;
import io.pindown.core.internal.region.DomainRegistrations;
import io.pindown.core.internal.telemetry.DomainMonitor;
import io.pindown.core.management.QueueMXBean;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;

/** Creates the endpoints, work queues and listeners of one domain, and closes them with it. */
public final class DataPath {
  final String device;
  final Handshakes handshakes;
  final DomainRegistrations registrations;
  private final Set<Queue> queues = ConcurrentHashMap.newKeySet();

  private final Set<Listener> listeners = ConcurrentHashMap.newKeySet();

  public DataPath(Handshakes handshakes, DomainRegistrations registrations) {
    this.device = registrations.device.name;
    this.handshakes = handshakes;
    this.registrations = registrations;
  }

  public QueueEndpoint newEndpoint(EndpointOptions options) {
    Objects.requireNonNull(options, "options");
    return registrations.create(
        "create an endpoint",
        () ->
            start(
                new Queue(this, 0, 1),
                queue -> queue.newConnection(number -> new QueueEndpoint(queue, number, options))));
  }

  public WorkQueue newWorkQueue(WorkQueueOptions options) {
    int depth = options.sharedReceiveDepth();
    requireEndpoints();
    if (depth > 0 && !registrations.capabilities().sharedReceives()) {
      throw new PindownException(
          Reason.UNSUPPORTED,
          "Cannot create a work queue: %s has no shared receives, as Capabilities.sharedReceives() says. Post receives on each connection."
              .formatted(device));
    }
    return registrations.create(
        "create a work queue",
        () -> {
          Queue queue = new Queue(this, depth, Integer.MAX_VALUE);
          WorkQueue started = start(queue, OpenWorkQueue::new);
          show(queue, DomainMonitor.nameOr(options.name(), "queue"), () -> List.of(queue));
          return started;
        });
  }

  /** Shows all endpoints to JMX and Flight Recorder as one queue. */
  public void showEndpoints() {
    show(
        this,
        "endpoints",
        () -> queues.stream().filter(queue -> queue.owner instanceof Endpoint).toList());
  }

  private void show(Object object, String name, Supplier<List<Queue>> shown) {
    registrations.monitor.add(
        object, QueueMXBean.class, name, new QueueMonitor(device, name, shown));
  }

  /**
   * Has the driver refuse now, in its own words, what it would otherwise refuse at the first
   * connection.
   */
  private void requireEndpoints() {
    if (!registrations.capabilities().endpoints()) {
      newEndpoint(EndpointOptions.defaults()).close();
    }
  }

  private <T extends Queue.Owner> T start(Queue queue, Function<Queue, T> build) {
    try {
      T owner = build.apply(queue);
      queue.start(owner);
      queues.add(queue);
      return owner;
    } catch (Throwable e) {
      queue.close(() -> {});
      throw e;
    }
  }

  public Listener listen(InetSocketAddress address, ListenOptions options) {
    Objects.requireNonNull(options, "options");
    requireEndpoints();
    return registrations.gate.call(
        "listen on " + device,
        "the domain",
        () -> {
          OpenListener listener =
              new OpenListener(
                  handshakes,
                  address,
                  options,
                  () -> newEndpoint(options.endpointOptions()),
                  listeners::remove);
          listener.start(() -> listeners.add(listener));
          return listener;
        });
  }

  public Endpoint connect(InetSocketAddress listener, Duration timeout, ConnectOptions options) {
    Objects.requireNonNull(listener, "listener");
    Objects.requireNonNull(timeout, "timeout");
    Endpoint endpoint = newEndpoint(options.endpointOptions());
    endpoint.connect(listener, timeout, options);
    return endpoint;
  }

  void forget(Queue queue) {
    queues.remove(queue);
    registrations.monitor.remove(queue);
  }

  /** Closes them all, whatever one of them throws. The gate is closed. */
  public void close() {
    Cleanup.forEach("close a listener", listeners, Listener::close);
    Cleanup.forEach("close an endpoint or a queue", queues, queue -> queue.owner.close());
  }

  /** Breaks every connection, also one that has no work for the device to fail. */
  public void deviceLost() {
    Cleanup.forEach("break the connections of a lost device", queues, Queue::deviceLost);
  }
}
