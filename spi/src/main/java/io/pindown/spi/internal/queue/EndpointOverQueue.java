package io.pindown.spi.internal.queue;

import io.pindown.Capabilities;
import io.pindown.EndpointAddress;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.spi.Completion;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverEndpoint;
import io.pindown.spi.Work.Opcode;
import io.pindown.spi.WorkRequest;
import java.util.Objects;

/** A {@link DriverEndpoint} made of a driver's queue, for wrappers that know nothing of queues. */
public final class EndpointOverQueue implements DriverEndpoint, QueueOwner {
  private static final Capabilities ONE_BUFFER = Capabilities.builder().build();

  private final QueueEngine engine;
  private final ManagedConnection connection;

  private EndpointOverQueue(QueueEngine engine, ManagedConnection connection) {
    this.engine = engine;
    this.connection = connection;
  }

  /** Creates a queue with one connection. */
  public static DriverEndpoint open(DriverDomain domain, EndpointOptions options) {
    QueueEngine engine = new QueueEngine("the device", ONE_BUFFER, 0, 1, domain::newQueue);
    try {
      // No other thread knows the engine yet.
      EndpointOverQueue endpoint = new EndpointOverQueue(engine, engine.newConnection(options));
      engine.start(endpoint);
      return endpoint;
    } catch (Throwable e) {
      engine.destroy();
      throw e;
    }
  }

  @Override
  public EndpointAddress address() {
    return connection.address();
  }

  @Override
  public void connect(EndpointAddress peer) {
    connection.connect(peer);
  }

  @Override
  public void post(WorkRequest request, Completion completion) {
    Opcode opcode = Opcode.valueOf(request.operation().name());
    engine.lock();
    try {
      Operation operation = connection.prepare(opcode);
      operation.setBuffer(request.localAddress(), request.length(), request.localKey(), false, 0);
      operation.setRemote(request.remoteAddress(), request.remoteKey());
      connection.submit(operation);
      operation.attachment = completion;
      engine.advance();
    } finally {
      engine.unlock();
    }
    completionsArrived();
  }

  @Override
  public void abort() {
    engine.lock();
    try {
      while (connection.isConnecting()) {
        engine.pause();
      }
      connection.abort();
    } finally {
      engine.unlock();
    }
    completionsArrived();
  }

  @Override
  public void close() {
    engine.destroy();
  }

  @Override
  public boolean needsSignal() {
    return true;
  }

  @Override
  public void completionsArrived() {
    while (true) {
      Completion completion;
      PindownException failure;
      long bytes;
      engine.lock();
      try {
        Operation operation = connection.peek();
        if (operation == null || engine.isClosed()) {
          if (engine.peekReady() != null) {
            engine.removeReady(connection);
          }
          return;
        }
        failure = operation.failed() ? connection.failureOf(operation) : null;
        bytes = operation.bytes();
        completion = (Completion) Objects.requireNonNull(operation.attachment);
        operation.attachment = null;
        connection.take(operation);
      } finally {
        engine.unlock();
      }
      if (failure == null) {
        completion.succeeded(bytes);
      } else {
        completion.failed(failure);
      }
    }
  }
}
