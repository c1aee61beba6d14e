package io.pindown.core.internal.connect;

import io.pindown.spi.DriverConnection;
import io.pindown.spi.connect.LocalEnd;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.SocketTimeoutException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;

/** Our end for the length of one handshake. */
final class Attempt implements LocalEnd {
  /** What to check when TCP works and the device gets no answer. */
  static final String CHECK_DATA_PATH =
      "Check that the two devices are on one fabric, and their ports, addresses and MTUs";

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
      throw new RefusalException(
          "the peer answered over TCP, but not through the device. %s. %s"
              .formatted(CHECK_DATA_PATH, e.getCause() == null ? "" : e.getCause().getMessage()));
    } catch (TimeoutException _) {
      throw new SocketTimeoutException();
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    }
  }
}
