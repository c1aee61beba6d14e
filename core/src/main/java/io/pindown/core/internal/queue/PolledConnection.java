package io.pindown.core.internal.queue;

import static io.pindown.core.internal.queue.Submitter.NO_IMMEDIATE;
import static io.pindown.core.internal.queue.Submitter.WORD;
import static io.pindown.spi.Work.Opcode.COMPARE_AND_SWAP;
import static io.pindown.spi.Work.Opcode.FETCH_AND_ADD;
import static io.pindown.spi.Work.Opcode.READ;
import static io.pindown.spi.Work.Opcode.RECEIVE;
import static io.pindown.spi.Work.Opcode.SEND;
import static io.pindown.spi.Work.Opcode.WRITE;

import io.pindown.ConnectOptions;
import io.pindown.Connection;
import io.pindown.Disconnect;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.spi.Work.Opcode;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A connection of a work queue. The queue's lock guards its fields. */
final class PolledConnection extends UserConnection implements Connection {
  /** Whether the user has it, or will get it from the next poll. */
  boolean known;

  /** Not null while {@code CONNECTED} is yet to be reported. It frees a place at the listener. */
  @Nullable Runnable onReported;

  /** Which direction the next poll takes first. */
  boolean receivesFirst;

  /** Whether {@code DISCONNECTED} is in a batch, so that no later completion may come. */
  boolean endIsCollected;

  /** Whether the handler has been given that completion. */
  volatile boolean endWasSeen;

  private @Nullable PindownException setUpFailure;
  private volatile @Nullable Object attachment;

  PolledConnection(Queue queue, int number, EndpointOptions options, boolean known) {
    super(queue, number, options);
    this.known = known;
  }

  /**
   * Adds connection 0 to a queue. It is closed from the start, and takes the shared receives that
   * fail before another connection does.
   */
  static PolledConnection none(Queue queue) {
    var none = new PolledConnection(queue, WorkIds.SHARED, EndpointOptions.defaults(), false);
    none.closed = true;
    none.end.breakWith(Failure.CLOSED, null);
    queue.connections.add(none);
    return none;
  }

  @Override
  public void startConnect(InetSocketAddress listener, Duration timeout, ConnectOptions options) {
    handshakes().startConnect(this, listener, timeout, options);
  }

  @Override
  void onEstablished(@Nullable Runnable reported) {
    known = true;
    if (reported != null && queue.isClosed()) {
      reported.run();
    } else {
      onReported = reported;
    }
  }

  @Override
  public void setUpFailed(PindownException why) {
    queue.update(() -> {
      setUpFailure = why;
      endSetUp(why);
    });
  }

  PindownException endAsFailure(Disconnect how) {
    return setUpFailure != null ? setUpFailure : end.asFailure(how);
  }

  @Override
  PindownException failureOf(Operation operation) {
    if (known || operation.revocation() != null) {
      return super.failureOf(operation);
    }
    Failure why =
        Objects.requireNonNullElseGet(
            operation.failure,
            () ->
                Failure.of(
                    Reason.CONNECTION_LOST,
                    "it was taken by a peer that did not finish connecting. Post it again"));
    return why.toException(
        why.reason(),
        "A shared %s on %s failed: %s.".formatted(operation.describe(), queue.device, why.why()));
  }

  /** Returns whether a new operation can still get its completion before {@code DISCONNECTED}. */
  boolean mayComplete(Opcode opcode, long length) {
    if (endWasSeen) {
      throw Refusals.of(
          Reason.CONNECTION_LOST, opcode, length, "DISCONNECTED has come. " + end.explanation());
    }
    return !endIsCollected;
  }

  private boolean post(
      Opcode opcode,
      Region local,
      long offset,
      long length,
      @Nullable RemoteRegion remote,
      long at,
      long operand,
      long expected,
      long token) {
    return Submitter.submit(
        this, opcode, local, null, offset, length, remote, at, operand, expected, token, null);
  }

  private boolean postList(
      Opcode opcode,
      List<? extends Region> list,
      @Nullable RemoteRegion remote,
      long at,
      long immediate,
      long token) {
    long length = Submitter.lengthOf(list);
    return Submitter.submit(
        this, opcode, null, list, 0, length, remote, at, immediate, 0, token, null);
  }

  @Override
  public boolean read(
      RemoteRegion remote, long at, Region local, long offset, long length, long token) {
    return post(READ, local, offset, length, remote, at, NO_IMMEDIATE, 0, token);
  }

  @Override
  public boolean write(
      Region local, long offset, RemoteRegion remote, long at, long length, long token) {
    return post(WRITE, local, offset, length, remote, at, NO_IMMEDIATE, 0, token);
  }

  @Override
  public boolean write(
      Region local, long offset, RemoteRegion remote, long at, long length, int data, long token) {
    return post(WRITE, local, offset, length, remote, at, data, 0, token);
  }

  @Override
  public boolean send(Region local, long offset, long length, long token) {
    return post(SEND, local, offset, length, null, 0, NO_IMMEDIATE, 0, token);
  }

  @Override
  public boolean send(Region local, long offset, long length, int data, long token) {
    return post(SEND, local, offset, length, null, 0, data, 0, token);
  }

  @Override
  public boolean receive(Region local, long offset, long length, long token) {
    return post(RECEIVE, local, offset, length, null, 0, NO_IMMEDIATE, 0, token);
  }

  @Override
  public boolean fetchAndAdd(
      RemoteRegion remote, long at, long addend, Region previous, long offset, long token) {
    return post(FETCH_AND_ADD, previous, offset, WORD, remote, at, addend, 0, token);
  }

  @Override
  public boolean compareAndSwap(
      RemoteRegion remote,
      long at,
      long expected,
      long value,
      Region previous,
      long offset,
      long token) {
    return post(COMPARE_AND_SWAP, previous, offset, WORD, remote, at, value, expected, token);
  }

  @Override
  public boolean readScattered(
      RemoteRegion remote, long at, List<? extends Region> targets, long token) {
    return postList(READ, targets, remote, at, NO_IMMEDIATE, token);
  }

  @Override
  public boolean writeGathered(
      List<? extends Region> sources, RemoteRegion remote, long at, long token) {
    return postList(WRITE, sources, remote, at, NO_IMMEDIATE, token);
  }

  @Override
  public boolean writeGathered(
      List<? extends Region> sources, RemoteRegion remote, long at, int data, long token) {
    return postList(WRITE, sources, remote, at, data, token);
  }

  @Override
  public boolean sendGathered(List<? extends Region> sources, long token) {
    return postList(SEND, sources, null, 0, NO_IMMEDIATE, token);
  }

  @Override
  public boolean sendGathered(List<? extends Region> sources, int data, long token) {
    return postList(SEND, sources, null, 0, data, token);
  }

  @Override
  public boolean receiveScattered(List<? extends Region> targets, long token) {
    return postList(RECEIVE, targets, null, 0, NO_IMMEDIATE, token);
  }

  @Override
  public void attach(@Nullable Object attachment) {
    this.attachment = attachment;
  }

  @Override
  public @Nullable Object attachment() {
    return attachment;
  }

  @Override
  public void closeAfterSends(Duration timeout) {
    queue.update(() -> startClosing(timeout));
  }

  @Override
  public void close() {
    queue.update(() -> {
      awaitStep();
      if (!hasEnded()) {
        queue.takeReports();
      }
      closeNow();
    });
  }

  @Override
  public String toString() {
    return number == WorkIds.SHARED ? "Connection[none]" : "Connection[" + end.where() + "]";
  }
}
