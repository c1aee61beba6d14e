package io.pindown.core.internal.connect;

import io.pindown.ListenOptions;
import io.pindown.ListenSocket;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.ffi.internal.socket.PendingPeers;
import io.pindown.spi.connect.KnownPeer;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** A listener, which runs an {@link Arrival} for each peer. A work queue reports those itself. */
public sealed class Acceptor implements ListenSocket permits OpenListener {
  final Handshakes handshakes;
  final ListenOptions options;
  final Supplier<Connectable> newEnd;

  private final Consumer<ListenSocket> onClose;
  private final PendingPeers pending;

  /**
   * Binds the address. Call {@link #start} next.
   *
   * @param newEnd creates our end where the admission names none
   */
  @SuppressWarnings("this-escape") // Nothing runs before the start.
  public Acceptor(
      Handshakes handshakes,
      InetSocketAddress address,
      ListenOptions options,
      Supplier<Connectable> newEnd,
      Consumer<ListenSocket> onClose) {
    this.handshakes = handshakes;
    this.options = options;
    this.newEnd = newEnd;
    this.onClose = onClose;
    pending =
        new PendingPeers(
            handshakes.bind(address, options),
            options.maxPending(),
            place -> new Arrival(this, place).run(),
            this::warn);
  }

  /** Runs the owner's last step and starts to accept. If either throws, the port is closed. */
  public void start(Runnable register) {
    pending.start(register);
  }

  private void warn(Throwable cause) {
    Telemetry.LOG.log(Level.WARNING, this + " cannot take a peer, and keeps trying.", cause);
  }

  @Override
  public InetSocketAddress address() {
    return pending.address();
  }

  @Override
  public void close() {
    pending.close();
    onClose.accept(this);
  }

  @Override
  public String toString() {
    return "Listener[" + KnownPeer.format(address()) + "]";
  }
}
