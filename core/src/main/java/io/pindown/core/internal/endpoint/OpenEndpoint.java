package io.pindown.core.internal.endpoint;

import io.pindown.Access;
import io.pindown.Endpoint;
import io.pindown.EndpointAddress;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.core.internal.call.DriverFailures;
import io.pindown.core.internal.call.Gate;
import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.core.internal.region.DomainRegistrations;
import io.pindown.core.internal.region.Registration;
import io.pindown.spi.DriverEndpoint;
import io.pindown.spi.Sizes;
import io.pindown.spi.WorkRequest;
import io.pindown.spi.WorkRequest.Operation;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;

/** Checks transfers, bounds the queues, and holds each region until the driver is done with it. */
final class OpenEndpoint implements Endpoint {
  private final DriverEndpoint driver;
  private final EndpointOptions options;
  private final DomainRegistrations domain;
  private final Consumer<OpenEndpoint> onClose;
  private final EndpointAddress address;
  private final Semaphore sendSlots;
  private final Semaphore receiveSlots;
  private final Gate gate = new Gate();
  private final Set<PostedTransfer> inFlight = ConcurrentHashMap.newKeySet();
  private final Object connecting = new Object();
  private volatile boolean connected;

  OpenEndpoint(
      DriverEndpoint driver,
      EndpointOptions options,
      DomainRegistrations domain,
      Consumer<OpenEndpoint> onClose) {
    this.driver = driver;
    this.options = options;
    this.domain = domain;
    this.onClose = onClose;
    this.address = driver.address();
    this.sendSlots = new Semaphore(options.sendQueueDepth());
    this.receiveSlots = new Semaphore(options.receiveQueueDepth());
  }

  @Override
  public EndpointAddress address() {
    return address;
  }

  @Override
  public void connect(EndpointAddress peer) {
    Objects.requireNonNull(peer, "peer");
    if (!gate.enter()) {
      throw new PindownException(Reason.CLOSED, "Cannot connect: the endpoint is closed.");
    }
    try {
      synchronized (connecting) {
        if (connected) {
          throw new PindownException(
              Reason.INVALID_STATE,
              "Cannot connect: the endpoint is connected already. Make one for each peer.");
        }
        driver.connect(peer);
        connected = true;
      }
    } catch (RuntimeException e) {
      throw DriverFailures.wrap("connect", e);
    } finally {
      gate.leave();
    }
  }

  @Override
  public Transfer read(RemoteRegion source, Region target) {
    requireRoom(Operation.READ, source.length(), target.length());
    return post(Operation.READ, target, source.length(), source.address(), source.key());
  }

  @Override
  public Transfer write(Region source, RemoteRegion target) {
    requireRoom(Operation.WRITE, source.length(), target.length());
    return post(Operation.WRITE, source, source.length(), target.address(), target.key());
  }

  @Override
  public Transfer send(Region source) {
    long most = domain.capabilities().maxMessageLength();
    if (source.length() > most) {
      throw refusal(
          Reason.TOO_LARGE,
          Operation.SEND,
          source.length(),
          "the largest message is " + Sizes.format(most) + ". Send slices, or use write.");
    }
    return post(Operation.SEND, source, source.length(), 0, 0);
  }

  @Override
  public Transfer receive(Region target) {
    long length = Math.min(target.length(), domain.capabilities().maxMessageLength());
    return post(Operation.RECEIVE, target, length, 0, 0);
  }

  private static void requireRoom(Operation operation, long length, long room) {
    if (length > room) {
      throw refusal(
          Reason.OUT_OF_BOUNDS,
          operation,
          length,
          "the target has only "
              + Sizes.format(room)
              + ". Slice the source, or use a larger target.");
    }
  }

  private Transfer post(
      Operation operation, Region local, long length, long remoteAddress, long remoteKey) {
    if (!gate.enter()) {
      throw refusal(Reason.CLOSED, operation, length, "the endpoint is closed.");
    }
    try {
      AbstractRegion region = checked(operation, local, length);
      WorkRequest request =
          new WorkRequest(
              operation, region.address(), length, region.localKey(), remoteAddress, remoteKey);
      return start(request, region);
    } finally {
      gate.leave();
    }
  }

  private AbstractRegion checked(Operation operation, Region local, long length) {
    if (!connected && operation != Operation.RECEIVE) {
      throw refusal(
          Reason.INVALID_STATE,
          operation,
          length,
          "the endpoint is not connected. Call connect on both sides first.");
    }
    if (!(local instanceof AbstractRegion region)) {
      throw refusal(
          Reason.INVALID_ARGUMENT,
          operation,
          length,
          "the local region is a wrapper or a mock. Pass the one that Pindown gave.");
    }
    if (!region.registration().isOf(domain)) {
      throw refusal(
          Reason.ACCESS_DENIED,
          operation,
          length,
          "the local region is not of this endpoint's domain. Register it there.");
    }
    boolean written = operation == Operation.READ || operation == Operation.RECEIVE;
    if (written && !region.access().includes(Access.LOCAL_WRITE)) {
      throw refusal(
          Reason.ACCESS_DENIED,
          operation,
          length,
          "the target has only " + region.access() + ". Register it with LOCAL_WRITE.");
    }
    if (written && region.segment().isReadOnly()) {
      throw refusal(
          Reason.READ_ONLY,
          operation,
          length,
          "the target's segment is read-only. Use a writable one.");
    }
    return region;
  }

  private Transfer start(WorkRequest request, AbstractRegion region) {
    boolean receive = request.operation() == Operation.RECEIVE;
    Semaphore slots = receive ? receiveSlots : sendSlots;
    AbstractRegion held = region.retain();
    if (!slots.tryAcquire()) {
      held.close();
      throw refusal(
          Reason.QUEUE_FULL,
          request.operation(),
          request.length(),
          "%d transfers fill the queue. Await one, or raise EndpointOptions.%sQueueDepth."
              .formatted(
                  receive ? options.receiveQueueDepth() : options.sendQueueDepth(),
                  receive ? "receive" : "send"));
    }
    PostedTransfer transfer =
        new PostedTransfer(
            request,
            held,
            done -> {
              inFlight.remove(done);
              slots.release();
            });
    // Listed before the check, so that either a revocation finds the transfer or this sees it.
    inFlight.add(transfer);
    try {
      if (!held.registration().isLive()) {
        throw held.registration().death();
      }
      driver.post(request, transfer);
    } catch (RuntimeException e) {
      PindownException failure =
          DriverFailures.wrap(describe(request.operation(), request.length()), e);
      transfer.failed(failure);
      throw failure;
    }
    return transfer;
  }

  void abortIfUsing(Registration registration) {
    if (inFlight.stream().anyMatch(transfer -> transfer.uses(registration)) && gate.enter()) {
      try {
        DriverFailures.quietly("abort an endpoint", driver::abort);
      } finally {
        gate.leave();
      }
    }
  }

  void failThoseOn(Registration registration) {
    // A transfer may have been listed since the first abort looked.
    abortIfUsing(registration);
    for (PostedTransfer transfer : inFlight) {
      if (transfer.uses(registration)) {
        transfer.failed(registration.death());
      }
    }
  }

  @Override
  public synchronized void close() {
    if (gate.close()) {
      inFlight.forEach(PostedTransfer::endpointClosing);
      DriverFailures.quietly("close an endpoint", driver::close);
      inFlight.forEach(PostedTransfer::endpointClosed);
      onClose.accept(this);
    }
  }

  static String describe(Operation operation, long length) {
    return operation.name().toLowerCase(Locale.ROOT) + " " + Sizes.format(length);
  }

  static PindownException refusal(Reason reason, Operation operation, long length, String why) {
    return new PindownException(reason, "Cannot " + describe(operation, length) + ": " + why);
  }

  @Override
  public String toString() {
    return "Endpoint[" + domain.adapter().name() + (gate.isClosed() ? ", closed]" : "]");
  }
}
