package io.pindown.core.internal.connect;

import io.pindown.Admission;
import io.pindown.ListenOptions;
import io.pindown.ListenSocket;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.connect.PendingPeers.Place;
import io.pindown.core.internal.queue.QueueEngine;
import io.pindown.core.internal.telemetry.Telemetry;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.net.StandardProtocolFamily;
import java.nio.channels.ServerSocketChannel;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A listening socket and the server's side of its handshakes, each on a virtual thread of its own.
 */
public final class Acceptor<T extends Connectable> implements ListenSocket {
  private static final int BACKLOG = 4096;

  /** The pause after a failed accept, as when the process has no free descriptor. */
  private static final long RETRY_NANOS = 100_000_000;

  private final String device;
  private final ListenOptions options;
  private final Supplier<T> newEnd;
  private final BiConsumer<T, Runnable> onConnected;
  private final Consumer<ListenSocket> onClose;
  private final PendingPeers pending;
  private final ServerSocketChannel server;
  private final InetSocketAddress address;
  private final Thread thread;

  /**
   * Binds the address. Call {@link #start} next.
   *
   * @param onConnected takes each connected end, and what to run when the application has taken it
   */
  public Acceptor(
      String device,
      InetSocketAddress address,
      ListenOptions options,
      Supplier<T> newEnd,
      BiConsumer<T, Runnable> onConnected,
      Consumer<ListenSocket> onClose) {
    this.device = device;
    this.options = options;
    this.newEnd = newEnd;
    this.onConnected = onConnected;
    this.onClose = onClose;
    pending = new PendingPeers(options.maxPending());
    thread = threads("pindown-listener").unstarted(this::acceptAll);
    server = bind(address);
    this.address = new InetSocketAddress(address.getAddress(), server.socket().getLocalPort());
  }

  private static Thread.Builder threads(String name) {
    return Thread.ofVirtual().name(name).inheritInheritableThreadLocals(false);
  }

  private static ServerSocketChannel bind(InetSocketAddress address) {
    Addresses.requireResolved(address, "listen on");
    try {
      // With no family, Java would listen on every IPv6 address too when it is told 0.0.0.0.
      ServerSocketChannel channel =
          ServerSocketChannel.open(
              address.getAddress() instanceof Inet4Address
                  ? StandardProtocolFamily.INET
                  : StandardProtocolFamily.INET6);
      try {
        return channel.bind(address, BACKLOG);
      } catch (Throwable e) {
        channel.close();
        throw e;
      }
    } catch (IOException | UnsupportedOperationException e) {
      throw new PindownException(
          Reason.UNAVAILABLE,
          "Cannot listen on %s: %s. Choose an address of this machine and a free port; port 0 picks one."
              .formatted(Addresses.format(address), e.getMessage()),
          e);
    }
  }

  /** Runs the owner's last step and starts to accept. If either throws, the socket is closed. */
  public void start(Runnable register) {
    try {
      register.run();
      thread.start();
    } catch (Throwable e) {
      close();
      throw e;
    }
  }

  @Override
  public InetSocketAddress address() {
    return address;
  }

  private void acceptAll() {
    while (server.isOpen()) {
      try {
        acceptOne();
      } catch (IOException | InterruptedException | RuntimeException | Error e) {
        if (server.isOpen()) {
          QueueEngine.logFailure("Cannot accept a peer; trying again.", e);
          LockSupport.parkNanos(RETRY_NANOS);
        }
      }
    }
  }

  private void acceptOne() throws IOException, InterruptedException {
    ControlSocket socket = new ControlSocket(server.accept());
    Place place = null;
    try {
      place = pending.admit(socket);
      if (place == null) {
        socket.refuseAtOnce(
            "the listener has %d peers that wait to be accepted. Try again later"
                .formatted(options.maxPending()));
      } else {
        Place admitted = place;
        threads("pindown-handshake").start(() -> serve(admitted));
      }
    } catch (Throwable e) {
      if (place != null) {
        place.free();
      }
      socket.close();
      throw e;
    }
  }

  private void serve(Place place) {
    ControlSocket socket = place.socket;
    long deadline = System.nanoTime() + Waits.nanos(options.handshakeTimeout());
    T end = null;
    boolean handedOver = false;
    try {
      Introduction client =
          new Introduction(socket.expect(Frame.HELLO, deadline), socket.remoteAddress());
      place.spoke();
      Admission admission = admit(client, deadline);
      end = createEnd();
      client.connect(end, device);
      socket.write(Introduction.encode(Frame.WELCOME, device, end, admission.greeting()));
      var _ = socket.expect(Frame.READY, deadline);
      place.connected();
      end.attach(socket, client);
      onConnected.accept(end, place::free);
      handedOver = true;
    } catch (Refusal e) {
      refuse(socket, end, e.why());
    } catch (SocketTimeoutException _) {
      refuse(
          socket,
          end,
          "the handshake took longer than " + Waits.millis(options.handshakeTimeout()) + " ms");
    } catch (IOException e) {
      log(socket, String.valueOf(e.getMessage()));
    } finally {
      if (!handedOver) {
        place.free();
        socket.close();
        if (end != null) {
          end.close();
        }
      }
    }
  }

  private T createEnd() throws Refusal {
    try {
      return newEnd.get();
    } catch (PindownException e) {
      if (e.reason() != Reason.CLOSED) {
        Telemetry.LOG.log(Level.WARNING, e::getMessage);
      }
      throw new Refusal("the server cannot create its end. " + e.getMessage());
    }
  }

  /**
   * Asks the application on another thread, so that the deadline holds even if it never answers.
   */
  private Admission admit(Peer client, long deadline) throws Refusal {
    FutureTask<Admission> decision =
        new FutureTask<>(
            () -> Objects.requireNonNull(options.admission().apply(client), "the admission"));
    threads("pindown-admission").start(decision);
    try {
      Admission admission = decision.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
      if (admission.refusal().isPresent()) {
        throw new Refusal(admission.refusal().get());
      }
      return admission;
    } catch (ExecutionException e) {
      // The exception is the server's own business, so the peer is not shown it.
      Telemetry.LOG.log(
          Level.WARNING,
          "The admission of " + client + " threw, so the peer is turned away.",
          e.getCause());
      throw new Refusal("the server failed while it checked this client");
    } catch (TimeoutException | InterruptedException _) {
      decision.cancel(true);
      throw new Refusal("the server took too long to check this client");
    }
  }

  private void refuse(ControlSocket socket, @Nullable T end, String why) {
    if (end != null) {
      end.close();
    }
    log(socket, why);
    socket.refuse(why);
  }

  private void log(ControlSocket socket, String why) {
    Telemetry.LOG.log(
        Level.DEBUG,
        () ->
            "The listener on %s did not connect %s: %s."
                .formatted(Addresses.format(address), socket.remoteAddress(), why));
  }

  @Override
  public void close() {
    try {
      server.close();
    } catch (IOException e) {
      QueueEngine.logFailure("Cannot close a listener.", e);
    }
    pending.close();
    // The port stays bound until the thread has left its accept.
    boolean interrupted = false;
    while (thread.isAlive()) {
      try {
        thread.join();
      } catch (InterruptedException _) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    onClose.accept(this);
  }

  @Override
  public String toString() {
    return "ListenSocket[" + Addresses.format(address) + "]";
  }
}
