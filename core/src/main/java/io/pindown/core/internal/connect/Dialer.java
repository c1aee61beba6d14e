package io.pindown.core.internal.connect;

import io.pindown.ConnectOptions;
import io.pindown.Disconnect;
import io.pindown.Disconnect.Cause;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Supplier;

/** The client's side of a handshake, on the caller's thread. */
public final class Dialer {
  private Dialer() {}

  /** Connects a new end to a listener. If that fails, the end is closed. */
  public static <T extends Connectable> T connect(
      String device,
      InetSocketAddress listener,
      Duration timeout,
      ConnectOptions options,
      Supplier<T> newEnd) {
    Addresses.requireResolved(listener, "connect to");
    long deadline = System.nanoTime() + Waits.nanos(timeout);
    byte[] greeting = options.greeting();
    T end = newEnd.get();
    ControlSocket socket = null;
    boolean connected = false;
    try {
      socket = new ControlSocket(SocketChannel.open());
      end.closeOnEnd(socket);
      socket.connect(listener, deadline);
      socket.write(Introduction.encode(Frame.HELLO, device, end, greeting));
      Introduction server = new Introduction(socket.expect(Frame.WELCOME, deadline), listener);
      try {
        server.connect(end, device);
      } catch (Refusal e) {
        socket.refuse(e.why());
        throw e;
      }
      socket.write(Frame.encode(Frame.READY));
      end.attach(socket, server);
      connected = true;
      return end;
    } catch (Refusal e) {
      requireNotClosed(end, listener);
      throw new PindownException(Reason.CONNECTION_REFUSED, cannot(listener, e.why()));
    } catch (IOException e) {
      requireNotClosed(end, listener);
      throw explain(end, listener, timeout, e);
    } finally {
      if (!connected) {
        if (socket != null) {
          socket.close();
        }
        end.close();
      }
    }
  }

  private static void requireNotClosed(Connectable end, InetSocketAddress listener) {
    if (end.disconnection().filter(ended -> ended.cause() == Cause.CLOSED).isPresent()) {
      throw new PindownException(
          Reason.CLOSED, cannot(listener, "the queue or the domain was closed meanwhile"));
    }
  }

  private static PindownException explain(
      Connectable end, InetSocketAddress listener, Duration timeout, IOException cause) {
    Optional<Disconnect> ended = end.disconnection();
    if (ended.isPresent()) {
      return new PindownException(
          Reason.CONNECTION_LOST,
          cannot(listener, "our own end broke meanwhile") + " " + ended.get().message());
    }
    if (Thread.currentThread().isInterrupted()) {
      return new PindownException(
          Reason.INTERRUPTED, cannot(listener, "the thread was interrupted"), cause);
    }
    if (cause instanceof SocketTimeoutException) {
      return new PindownException(
          Reason.TIMEOUT,
          cannot(
              listener,
              "no answer within %d ms. Check that a Pindown listener runs there, and that no firewall drops TCP to it"
                  .formatted(Waits.millis(timeout))),
          cause);
    }
    return new PindownException(
        Reason.CONNECTION_REFUSED,
        cannot(
            listener,
            cause.getMessage() + ". Check that a Pindown listener runs at that address and port"),
        cause);
  }

  private static String cannot(InetSocketAddress listener, String why) {
    return "Cannot connect to %s: %s.".formatted(Addresses.format(listener), why);
  }
}
