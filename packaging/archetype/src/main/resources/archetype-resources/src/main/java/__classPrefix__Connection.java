package ${package};

import static ${package}.${classPrefix}Device.LOCK;
import static java.nio.charset.StandardCharsets.US_ASCII;

import io.pindown.Access;
import io.pindown.EndpointAddress;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.Work;
import io.pindown.spi.Work.Opcode;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.UUID;

/** One end of a connection. Its work runs in order, on the thread that makes it possible. */
final class ${classPrefix}Connection implements DriverConnection {
  private static final String ADDRESS_PREFIX = "${driverName}:";

  /** Stands in for the network: the open connections, by address. */
  private static final Map<String, ${classPrefix}Connection> OPEN = new HashMap<>();

  /** A copy of a {@link Work}, which Pindown reuses. Only a probe has no buffer. */
  private record Request(
      long id, Opcode opcode, long key, long iova, long length, long remoteKey, long remoteIova) {
    static Request of(Work work) {
      boolean probe = work.opcode() == Opcode.PROBE;
      return new Request(
          work.id(),
          work.opcode(),
          probe ? 0 : work.key(0),
          probe ? 0 : work.address(0),
          work.length(),
          work.remoteKey(),
          work.remoteAddress());
    }
  }

  private final ${classPrefix}Domain domain;
  private final ${classPrefix}Queue queue;
  private final int number;
  private final EndpointOptions options;
  private final String address = ADDRESS_PREFIX + UUID.randomUUID();
  private final Queue<Request> sends = new ArrayDeque<>();
  private final Queue<Request> receives = new ArrayDeque<>();
  private ${classPrefix}Connection peer;
  private boolean ended;

  ${classPrefix}Connection(${classPrefix}Domain domain, ${classPrefix}Queue queue, int number, EndpointOptions options) {
    this.domain = domain;
    this.queue = queue;
    this.number = number;
    this.options = options;
    synchronized (LOCK) {
      OPEN.put(address, this);
    }
  }

  @Override
  public EndpointAddress address() {
    return EndpointAddress.ofPayload(address.getBytes(US_ASCII));
  }

  @Override
  public ConnectionLimits limits() {
    return new ConnectionLimits(
        options.sendQueueDepth(),
        options.receiveQueueDepth(),
        ${classPrefix}Device.MAX_LENGTH,
        ConnectionLimits.Ordering.FULL,
        /* heartbeat= */ Duration.ofSeconds(1),
        /* connectTimeout= */ Duration.ofSeconds(30));
  }

  @Override
  public void connect(EndpointAddress other) {
    String wanted = new String(other.payload(), US_ASCII);
    if (!wanted.startsWith(ADDRESS_PREFIX)) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT, "Cannot connect: the address is not of driver ${driverName}.");
    }
    synchronized (LOCK) {
      peer = OPEN.get(wanted);
      if (peer == null) {
        lose("the peer is closed, or is in another process");
      }
    }
  }

  @Override
  public void post(Work work) {
    synchronized (LOCK) {
      if (work.opcode() != Opcode.RECEIVE) {
        sends.add(Request.of(work));
        runSends();
      } else {
        receives.add(Request.of(work));
        if (hasPeer()) {
          peer.runSends();
        }
      }
    }
  }

  private boolean hasPeer() {
    return peer != null && peer.peer == this && !peer.ended;
  }

  private void runSends() {
    while (!ended && !sends.isEmpty()) {
      if (hasPeer() && sends.element().opcode() == Opcode.SEND && peer.receives.isEmpty()) {
        // It waits for a receive, and holds up the work behind it.
        return;
      }
      Request request = sends.remove();
      try {
        run(request);
        queue.complete(number, sink -> sink.succeeded(request.id()));
      } catch (PindownException e) {
        fail(request, e);
      }
    }
  }

  private void run(Request request) {
    if (!hasPeer()) {
      throw new PindownException(Reason.CONNECTION_LOST, "the peer is gone or has not connected");
    }
    switch (request.opcode()) {
      case READ -> local(request, Access.LOCAL_WRITE).copyFrom(remote(request, Access.REMOTE_READ));
      case WRITE ->
          remote(request, Access.REMOTE_WRITE).copyFrom(local(request, Access.LOCAL_READ));
      case SEND -> peer.receive(local(request, Access.LOCAL_READ));
      case PROBE -> {}
      default -> throw new AssertionError("Not in the capabilities: " + request.opcode());
    }
  }

  private void receive(MemorySegment message) {
    Request request = receives.remove();
    long bytes = message.byteSize();
    try {
      if (bytes > request.length()) {
        throw new PindownException(Reason.TOO_LARGE, "the message is longer than its receive");
      }
      local(request, Access.LOCAL_WRITE).copyFrom(message);
      queue.complete(number, sink -> sink.received(request.id(), number, bytes, false, 0));
    } catch (PindownException e) {
      fail(request, e);
      throw e;
    }
  }

  private MemorySegment local(Request request, Access right) {
    return domain
        .resolve(request.key(), request.iova(), request.length(), right)
        .orElseThrow(() -> new PindownException(Reason.ACCESS_DENIED, "its own buffer is gone"));
  }

  private MemorySegment remote(Request request, Access right) {
    return peer.domain
        .resolve(request.remoteKey(), request.remoteIova(), request.length(), right)
        .orElseThrow(() -> new PindownException(Reason.ACCESS_DENIED, "the peer refused the key"));
  }

  /** Reports the first failure. Pindown fails the rest of the work, and closes the connection. */
  private void fail(Request request, PindownException why) {
    ended = true;
    queue.complete(
        number, sink -> sink.failed(request.id(), number, why.reason(), why.getMessage()));
  }

  private void lose(String why) {
    ended = true;
    queue.complete(number, sink -> sink.broken(number, Reason.CONNECTION_LOST, why));
  }

  @Override
  public void close() {
    synchronized (LOCK) {
      ended = true;
      if (hasPeer()) {
        peer.lose("the peer closed its end, or that end broke");
      }
      OPEN.remove(address);
      queue.forget(number);
    }
  }
}
