package io.pindown.driver.efa.internal.srd;

import io.pindown.driver.tcp.internal.rdmap.Keys;
import io.pindown.ffi.internal.efa.EfaAdapter;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.QueueRequest;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;

/** Makes the queues of a domain. Their port is opened with the first, and closed with the last. */
public final class SrdQueues {
  final Keys keys;
  final SrdEvents events;
  private final EfaAdapter adapter;
  private final MemorySegment pd;
  private final SrdSettings settings;

  /** The number of queues on each port. There is more than one only after a port has failed. */
  private final Map<SrdPort, Integer> users = new HashMap<>();

  /** Takes an {@code ibv_pd} and its keys. */
  public SrdQueues(
      EfaAdapter adapter, MemorySegment pd, Keys keys, SrdSettings settings, SrdEvents events) {
    this.adapter = adapter;
    this.pd = pd;
    this.keys = keys;
    this.settings = settings;
    this.events = events;
  }

  /** Returns the most bytes of a message, and of one piece of a read or a write. */
  public static long maxLength(EfaAdapter adapter) {
    return adapter.reads() ? Math.min(adapter.maxTransfer(), 1 << 30) : 1 << 30;
  }

  /** Creates a queue. */
  public synchronized DriverQueue open(QueueRequest request) {
    SrdPort port =
        users.keySet().stream()
            .filter(each -> !each.hasFailed())
            .findAny()
            .orElseGet(this::newPort);
    users.merge(port, 1, Integer::sum);
    return new SrdQueue(this, port, request);
  }

  private SrdPort newPort() {
    SrdPort port = new SrdPort(adapter, pd, settings);
    events.ports.add(port);
    return port;
  }

  synchronized void closed(SrdPort port) {
    if (users.merge(port, -1, Integer::sum) == 0) {
      users.remove(port);
      events.ports.remove(port);
      port.locked(port::close);
    }
  }
}
