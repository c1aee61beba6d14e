package io.pindown.core.internal.queue;

import static io.pindown.core.internal.queue.Submitter.NO_IMMEDIATE;
import static io.pindown.core.internal.queue.Submitter.WORD;

import io.pindown.ConnectOptions;
import io.pindown.Disconnect;
import io.pindown.Endpoint;
import io.pindown.EndpointAddress;
import io.pindown.EndpointOptions;
import io.pindown.EndpointStats;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.core.internal.connect.Connectable;
import io.pindown.core.internal.connect.Waits;
import io.pindown.spi.Sizes;
import io.pindown.spi.Work.Opcode;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.BooleanSupplier;

/**
 * An endpoint: an engine with one connection, whose operations start at once and end in transfers.
 */
final class OpenEndpoint implements Endpoint, Connectable.Handle, QueueDomain.Part {
  final Deliveries deliveries;

  private final QueueDomain domain;
  private final QueueEngine engine;
  private final ManagedConnection connection;
  private final EndpointOptions options;
  private final Submitter submitter;
  private final Link link;

  /** Takes over a new engine, which no other thread knows yet. */
  OpenEndpoint(QueueDomain domain, QueueEngine engine, EndpointOptions options) {
    this.domain = domain;
    this.engine = engine;
    this.options = options;
    connection = engine.newConnection(options);
    deliveries = new Deliveries(engine, connection, domain, this::close);
    submitter = deliveries.submitter;
    link = deliveries.link;
  }

  @Override
  public EndpointAddress address() {
    return link.address();
  }

  @Override
  public void connect(EndpointAddress peer) {
    link.connect(peer);
  }

  @Override
  public void connect(InetSocketAddress listener, Duration timeout, ConnectOptions options) {
    domain.handshakes().connect(link, listener, timeout, options);
  }

  @Override
  public Connectable connectable() {
    return link;
  }

  @Override
  public Transfer read(RemoteRegion source, Region target) {
    requireRoom(Opcode.READ, source.length(), target.length());
    return post(
        Opcode.READ, target, source.length(), source.address(), source.key(), NO_IMMEDIATE, 0);
  }

  @Override
  public Transfer write(Region source, RemoteRegion target) {
    requireRoom(Opcode.WRITE, source.length(), target.length());
    return post(
        Opcode.WRITE, source, source.length(), target.address(), target.key(), NO_IMMEDIATE, 0);
  }

  @Override
  public Transfer send(Region source) {
    return post(Opcode.SEND, source, source.length(), 0, 0, NO_IMMEDIATE, 0);
  }

  @Override
  public Transfer receive(Region target) {
    return post(Opcode.RECEIVE, target, target.length(), 0, 0, NO_IMMEDIATE, 0);
  }

  @Override
  public Transfer fetchAndAdd(RemoteRegion word, long addend, Region previous) {
    long address = Submitter.addressIn(word, 0, WORD, Opcode.FETCH_AND_ADD);
    return post(Opcode.FETCH_AND_ADD, previous, WORD, address, word.key(), addend, 0);
  }

  @Override
  public Transfer compareAndSwap(RemoteRegion word, long expected, long value, Region previous) {
    long address = Submitter.addressIn(word, 0, WORD, Opcode.COMPARE_AND_SWAP);
    return post(Opcode.COMPARE_AND_SWAP, previous, WORD, address, word.key(), value, expected);
  }

  @Override
  public Transfer readScattered(RemoteRegion source, List<? extends Region> targets) {
    requireRoom(Opcode.READ, source.length(), Submitter.lengthOf(targets));
    return postList(
        Opcode.READ, targets, source.length(), source.address(), source.key(), NO_IMMEDIATE);
  }

  @Override
  public Transfer writeGathered(List<? extends Region> sources, RemoteRegion target) {
    return writeList(sources, target, NO_IMMEDIATE);
  }

  @Override
  public Transfer writeGathered(
      List<? extends Region> sources, RemoteRegion target, int immediate) {
    return writeList(sources, target, immediate);
  }

  private Transfer writeList(List<? extends Region> sources, RemoteRegion target, long immediate) {
    long length = Submitter.lengthOf(sources);
    requireRoom(Opcode.WRITE, length, target.length());
    return postList(Opcode.WRITE, sources, length, target.address(), target.key(), immediate);
  }

  @Override
  public Transfer sendGathered(List<? extends Region> sources) {
    return postList(Opcode.SEND, sources, Submitter.lengthOf(sources), 0, 0, NO_IMMEDIATE);
  }

  @Override
  public Transfer sendGathered(List<? extends Region> sources, int immediate) {
    return postList(Opcode.SEND, sources, Submitter.lengthOf(sources), 0, 0, immediate);
  }

  @Override
  public Transfer receiveScattered(List<? extends Region> targets) {
    return postList(Opcode.RECEIVE, targets, Submitter.lengthOf(targets), 0, 0, NO_IMMEDIATE);
  }

  private static void requireRoom(Opcode opcode, long length, long room) {
    if (length > room) {
      throw Refusals.of(
          Reason.OUT_OF_BOUNDS,
          opcode,
          length,
          "the target has only "
              + Sizes.format(room)
              + ". Slice the source, or use a larger target.");
    }
  }

  private Transfer post(
      Opcode opcode,
      Region local,
      long length,
      long remoteAddress,
      long remoteKey,
      long operand,
      long expected) {
    PostedTransfer transfer = new PostedTransfer(deliveries, opcode, length);
    if (!submitter.submit(
        connection,
        opcode,
        local,
        0,
        length,
        remoteAddress,
        remoteKey,
        operand,
        expected,
        0,
        transfer)) {
      retryUntilRoom(
          opcode,
          length,
          () ->
              submitter.submit(
                  connection,
                  opcode,
                  local,
                  0,
                  length,
                  remoteAddress,
                  remoteKey,
                  operand,
                  expected,
                  0,
                  transfer));
    }
    deliveries.afterPost();
    return transfer;
  }

  private Transfer postList(
      Opcode opcode,
      List<? extends Region> locals,
      long length,
      long remoteAddress,
      long remoteKey,
      long immediate) {
    PostedTransfer transfer = new PostedTransfer(deliveries, opcode, length);
    BooleanSupplier submit =
        () ->
            submitter.submitList(
                connection,
                opcode,
                locals,
                length,
                remoteAddress,
                remoteKey,
                immediate,
                0,
                transfer);
    if (!submit.getAsBoolean()) {
      retryUntilRoom(opcode, length, submit);
    }
    deliveries.afterPost();
    return transfer;
  }

  private void retryUntilRoom(Opcode opcode, long length, BooleanSupplier submit) {
    long deadline = System.nanoTime() + Waits.nanos(options.maxWait());
    deliveries.poll();
    try {
      while (!submit.getAsBoolean()) {
        long left = deadline - System.nanoTime();
        if (left <= 0) {
          throw queueFull(opcode, length);
        }
        deliveries.awaitRoom(opcode, left);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw Refusals.of(
          Reason.INTERRUPTED,
          opcode,
          length,
          "the thread was interrupted while it waited for room. Nothing was posted.");
    }
  }

  private PindownException queueFull(Opcode opcode, long length) {
    boolean receive = opcode == Opcode.RECEIVE;
    return Refusals.of(
        Reason.QUEUE_FULL,
        opcode,
        length,
        "%d transfers fill the queue. Await one, or raise EndpointOptions.%sQueueDepth or maxWait."
            .formatted(
                receive ? options.receiveQueueDepth() : options.sendQueueDepth(),
                receive ? "receive" : "send"));
  }

  @Override
  public Optional<Peer> peer() {
    return link.peer();
  }

  @Override
  public CompletionStage<Disconnect> closed() {
    return deliveries.whenEnded();
  }

  @Override
  public EndpointStats stats() {
    deliveries.poll();
    return link.stats();
  }

  @Override
  public Optional<MemorySegment> nativeHandle() {
    return link.nativeHandle();
  }

  @Override
  public void closeAfterSends(Duration timeout) {
    boolean arrived = link.awaitSends(timeout);
    close();
    if (!arrived) {
      throw new PindownException(Reason.TIMEOUT, "The endpoint closed before all was sent.");
    }
  }

  @Override
  public synchronized void close() {
    engine.lock();
    try {
      // Work that the device has finished counts as done, not as cut off by the close.
      engine.drain();
      engine.close();
    } finally {
      engine.unlock();
    }
    engine.stop();
    deliveries.completionsArrived();
    deliveries.awaitReleases();
    submitter.close();
    domain.forget(this);
  }

  @Override
  public String toString() {
    return "Endpoint[" + engine.device() + (engine.isClosed() ? ", closed]" : "]");
  }
}
