package io.pindown.it.fabric;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.Semaphore;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** Forwards one connection, and can stop the client's bytes at any offset. */
final class CuttingProxy implements AutoCloseable {
  private static final int NO_CUT = -1;

  private final ServerSocket port;
  private final Socket server = new Socket();
  private final AtomicInteger untilCut = new AtomicInteger(NO_CUT);
  private final Semaphore reached = new Semaphore(0);
  private final SynchronousQueue<Boolean> goesOn = new SynchronousQueue<>();

  CuttingProxy(InetSocketAddress target) throws IOException {
    port = new ServerSocket(0, 1, target.getAddress());
    Thread.ofPlatform().daemon().start(() -> serve(target));
  }

  InetSocketAddress address() {
    return (InetSocketAddress) port.getLocalSocketAddress();
  }

  /** Lets only so many more bytes pass. The client must have none on the way. */
  void cutAfter(int bytes) {
    untilCut.set(bytes);
  }

  void awaitCut() throws InterruptedException {
    assertThat(reached.tryAcquire(Pair.WAIT.toSeconds(), TimeUnit.SECONDS)).as("cut").isTrue();
  }

  /** Forwards the rest, or else closes both sides. */
  void goOn(boolean forward) throws InterruptedException {
    goesOn.put(forward);
  }

  private void serve(InetSocketAddress target) {
    try (server;
        Socket client = port.accept()) {
      server.connect(target);
      server.setTcpNoDelay(true);
      client.setTcpNoDelay(true);
      Thread.ofPlatform().daemon().start(() -> forwardReplies(client));
      byte[] bytes = new byte[1 << 16];
      for (int count; (count = client.getInputStream().read(bytes)) > 0; ) {
        int limit = untilCut.get();
        int first = limit == NO_CUT ? count : Math.min(limit, count);
        if (limit != NO_CUT) {
          untilCut.set(first < count ? NO_CUT : limit - count);
        }
        server.getOutputStream().write(bytes, 0, first);
        if (first < count) {
          reached.release();
          if (!goesOn.take()) {
            return;
          }
          server.getOutputStream().write(bytes, first, count - first);
        }
      }
    } catch (IOException | InterruptedException _) {
      // One side has gone.
    }
  }

  private void forwardReplies(Socket client) {
    try {
      server.getInputStream().transferTo(client.getOutputStream());
    } catch (IOException _) {
      // One side has gone.
    }
  }

  @Override
  public void close() throws IOException {
    port.close();
    server.close();
  }
}
