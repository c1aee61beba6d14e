package io.pindown.core.internal.connect;

import io.pindown.Peer;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.connect.LocalEnd;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.SocketTimeoutException;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Our end for the length of one handshake. */
final class Attempt implements LocalEnd {
  final Connectable end;

  private boolean takesProbes;
  private volatile boolean probing;

  /** Begins the handshake, which {@code giveUp} interrupts if the end closes or breaks. */
  Attempt(Connectable end, Runnable giveUp) {
    this.end = end;
    // A probe notices the end by itself, and the wire is then needed to tell the peer why.
    end.beginSetUp(() -> {
      if (!probing) {
        giveUp.run();
      }
    });
  }

  /** Words the failure of a probe. */
  static String noDataPath(String within) {
    return "the peer answered over TCP, but not through the device%s. Check that the two devices are on one fabric, and their ports, addresses and MTUs"
        .formatted(within);
  }

  /** Finishes the handshake. Unless it was a driver's own, its socket becomes a control socket. */
  void establish(Peer peer, AutoCloseable handshake, @Nullable Runnable onReported)
      throws IOException {
    if (handshake instanceof AddressHandshake ours) {
      ControlSocket socket = new ControlSocket(ours.socket.finish(), end);
      end.established(peer, socket, onReported);
      ControlThread.watch(socket);
    } else {
      end.established(peer, null, onReported);
    }
  }

  /** Returns whether a probe was posted and has not succeeded. */
  boolean isProbing() {
    return probing;
  }

  @Override
  public void prepare(Consumer<DriverConnection> step) {
    end.runStep(step, false);
  }

  @Override
  public void connect(Consumer<DriverConnection> step) {
    end.runStep(step.andThen(connection -> takesProbes = connection.takesProbes()), true);
  }

  @Override
  public void probe(long deadline) throws IOException {
    if (!takesProbes) {
      return;
    }
    probing = true;
    try {
      end.probe().get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
      probing = false;
    } catch (ExecutionException e) {
      Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
      throw new RefusalException(noDataPath("") + ". " + cause.getMessage());
    } catch (TimeoutException _) {
      throw new SocketTimeoutException();
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    }
  }
}
