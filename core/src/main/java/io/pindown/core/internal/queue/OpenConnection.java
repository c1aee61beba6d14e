package io.pindown.core.internal.queue;

import static io.pindown.core.internal.queue.Submitter.NO_IMMEDIATE;
import static io.pindown.core.internal.queue.Submitter.WORD;
import static io.pindown.core.internal.queue.Submitter.addressIn;

import io.pindown.ConnectOptions;
import io.pindown.Connection;
import io.pindown.Disconnect;
import io.pindown.EndpointAddress;
import io.pindown.EndpointStats;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.core.internal.connect.Connectable;
import io.pindown.core.internal.connect.ControlSocket;
import io.pindown.spi.Work.Opcode;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One connection of a work queue. */
final class OpenConnection implements Connection, Connectable.Handle {
  /** What the user knows of the connection. The engine's lock guards it. */
  enum Stage {
    /** Its handshake is under way, so its completions wait. */
    HIDDEN,
    /** The same, for a connection that the user has already. */
    CONNECTING,
    /** The next poll reports it as connected. */
    ARRIVING,
    /** The user has it. */
    KNOWN,
    /** The user has been told that it ended. */
    REPORTED_ENDED
  }

  final ManagedConnection managed;
  final Link link;
  Stage stage;

  /** Frees its place at the listener, when the user is told of it. */
  @Nullable Runnable onArrival;

  private volatile @Nullable Object attachment;
  private final OpenWorkQueue queue;
  private final Submitter submitter;

  OpenConnection(
      OpenWorkQueue queue,
      Submitter submitter,
      ManagedConnection managed,
      QueueDomain domain,
      QueueEngine engine,
      Stage stage) {
    this.queue = queue;
    this.submitter = submitter;
    this.managed = managed;
    link =
        new Link(domain.handshakes(), engine, queue, managed) {
          @Override
          void hide() {
            OpenConnection.this.stage = stage == Stage.HIDDEN ? stage : Stage.CONNECTING;
          }

          @Override
          public void established(
              Peer peer, @Nullable ControlSocket socket, @Nullable Runnable onReported) {
            super.established(peer, socket, onReported);
            queue.reveal(
                OpenConnection.this, onReported == null ? Stage.KNOWN : Stage.ARRIVING, onReported);
          }

          @Override
          public void setUpFailed(PindownException why) {
            if (stage == Stage.HIDDEN) {
              close();
            } else {
              endWith(why);
              queue.reveal(OpenConnection.this, Stage.KNOWN, null);
            }
          }
        };
    this.stage = stage;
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
  public void startConnect(InetSocketAddress listener, Duration timeout, ConnectOptions options) {
    link.handshakes().startConnect(link, listener, timeout, options);
  }

  @Override
  public Connectable connectable() {
    return link;
  }

  @Override
  public boolean read(
      RemoteRegion remote,
      long remoteOffset,
      Region local,
      long localOffset,
      long length,
      long token) {
    long address = addressIn(remote, remoteOffset, length, Opcode.READ);
    return submitter.submit(
        managed,
        Opcode.READ,
        local,
        localOffset,
        length,
        address,
        remote.key(),
        NO_IMMEDIATE,
        0,
        token,
        null);
  }

  @Override
  public boolean write(
      Region local,
      long localOffset,
      RemoteRegion remote,
      long remoteOffset,
      long length,
      long token) {
    long address = addressIn(remote, remoteOffset, length, Opcode.WRITE);
    return submitter.submit(
        managed,
        Opcode.WRITE,
        local,
        localOffset,
        length,
        address,
        remote.key(),
        NO_IMMEDIATE,
        0,
        token,
        null);
  }

  @Override
  public boolean write(
      Region local,
      long localOffset,
      RemoteRegion remote,
      long remoteOffset,
      long length,
      int immediate,
      long token) {
    long address = addressIn(remote, remoteOffset, length, Opcode.WRITE);
    return submitter.submit(
        managed,
        Opcode.WRITE,
        local,
        localOffset,
        length,
        address,
        remote.key(),
        immediate,
        0,
        token,
        null);
  }

  @Override
  public boolean send(Region local, long offset, long length, long token) {
    return submitter.submit(
        managed, Opcode.SEND, local, offset, length, 0, 0, NO_IMMEDIATE, 0, token, null);
  }

  @Override
  public boolean send(Region local, long offset, long length, int immediate, long token) {
    return submitter.submit(
        managed, Opcode.SEND, local, offset, length, 0, 0, immediate, 0, token, null);
  }

  @Override
  public boolean receive(Region local, long offset, long length, long token) {
    return submitter.submit(
        managed, Opcode.RECEIVE, local, offset, length, 0, 0, NO_IMMEDIATE, 0, token, null);
  }

  @Override
  public boolean fetchAndAdd(
      RemoteRegion remote,
      long remoteOffset,
      long addend,
      Region previous,
      long previousOffset,
      long token) {
    long address = addressIn(remote, remoteOffset, WORD, Opcode.FETCH_AND_ADD);
    return submitter.submit(
        managed,
        Opcode.FETCH_AND_ADD,
        previous,
        previousOffset,
        WORD,
        address,
        remote.key(),
        addend,
        0,
        token,
        null);
  }

  @Override
  public boolean compareAndSwap(
      RemoteRegion remote,
      long remoteOffset,
      long expected,
      long value,
      Region previous,
      long previousOffset,
      long token) {
    long address = addressIn(remote, remoteOffset, WORD, Opcode.COMPARE_AND_SWAP);
    return submitter.submit(
        managed,
        Opcode.COMPARE_AND_SWAP,
        previous,
        previousOffset,
        WORD,
        address,
        remote.key(),
        value,
        expected,
        token,
        null);
  }

  @Override
  public boolean readScattered(
      RemoteRegion remote, long remoteOffset, List<? extends Region> targets, long token) {
    return submitRemote(Opcode.READ, targets, remote, remoteOffset, NO_IMMEDIATE, token);
  }

  @Override
  public boolean writeGathered(
      List<? extends Region> sources, RemoteRegion remote, long remoteOffset, long token) {
    return submitRemote(Opcode.WRITE, sources, remote, remoteOffset, NO_IMMEDIATE, token);
  }

  @Override
  public boolean writeGathered(
      List<? extends Region> sources,
      RemoteRegion remote,
      long remoteOffset,
      int immediate,
      long token) {
    return submitRemote(Opcode.WRITE, sources, remote, remoteOffset, immediate, token);
  }

  private boolean submitRemote(
      Opcode opcode,
      List<? extends Region> locals,
      RemoteRegion remote,
      long remoteOffset,
      long immediate,
      long token) {
    long length = Submitter.lengthOf(locals);
    long address = addressIn(remote, remoteOffset, length, opcode);
    return submitter.submitList(
        managed, opcode, locals, length, address, remote.key(), immediate, token, null);
  }

  @Override
  public boolean sendGathered(List<? extends Region> sources, long token) {
    return submitMessage(Opcode.SEND, sources, NO_IMMEDIATE, token);
  }

  @Override
  public boolean sendGathered(List<? extends Region> sources, int immediate, long token) {
    return submitMessage(Opcode.SEND, sources, immediate, token);
  }

  @Override
  public boolean receiveScattered(List<? extends Region> targets, long token) {
    return submitMessage(Opcode.RECEIVE, targets, NO_IMMEDIATE, token);
  }

  private boolean submitMessage(
      Opcode opcode, List<? extends Region> locals, long immediate, long token) {
    return submitter.submitList(
        managed, opcode, locals, Submitter.lengthOf(locals), 0, 0, immediate, token, null);
  }

  @Override
  public Optional<Peer> peer() {
    return link.peer();
  }

  @Override
  public Optional<Disconnect> disconnection() {
    return link.disconnection();
  }

  @Override
  public EndpointStats stats() {
    return link.stats();
  }

  @Override
  public Optional<MemorySegment> nativeHandle() {
    return link.nativeHandle();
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
    queue.closeAfterSends(this, timeout);
  }

  @Override
  public void close() {
    queue.close(this);
  }

  @Override
  public String toString() {
    return "Connection[" + managed.where() + "]";
  }
}
