package io.pindown.driver.tcp.internal.setup;

import static io.pindown.ffi.internal.socket.HandshakeThreads.THREADS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.ListenOptions;
import io.pindown.ffi.internal.socket.ByteStream;
import io.pindown.ffi.internal.socket.HandshakeSocket;
import io.pindown.testsupport.Certificates;
import io.pindown.testsupport.Fuzzer;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.FutureTask;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * Spoils the records of a real TLS session on loopback. Whatever arrives, a read returns or throws
 * an {@code IOException}, and yields only a prefix of what the peer has written.
 */
public class TlsFuzzTest {
  private static final InetSocketAddress ANY_PORT =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
  private static final long WAIT_NANOS = 50_000_000_000L;

  // The steps of an input. Each is followed by a byte with a length or a place.
  private static final int WRITE = 0;
  private static final int NEW_KEYS = 1;
  private static final int FLIP = 2;
  private static final int INSERT = 3;
  private static final int DELIVER = 4;
  private static final int STEPS = 5;

  /** As an input's first byte: the rest takes the place of the client's handshake. */
  private static final int BEFORE_HANDSHAKE = 22;

  private static final class Contexts {
    static final SSLContext BOTH = Certificates.context("fuzz", "fuzz");
  }

  @Test
  @Timeout(3600)
  void noRecordGetsMoreThanAnException(@TempDir Path folder) throws Exception {
    List<byte[]> seeds =
        List.of(
            new byte[] {WRITE, 1, DELIVER, 3, WRITE, -1, NEW_KEYS, 0, WRITE, 9},
            new byte[] {WRITE, 1, WRITE, 1, FLIP, 4},
            new byte[] {INSERT, 5, 23, 3, 3, -1, -1, WRITE, 1},
            new byte[] {BEFORE_HANDSHAKE, 3, 3, 0, 4, 1, 0, 0, 0});

    assertThat(run(ByteBuffer.wrap(seeds.getFirst()))).isEqualTo(1 + 255 * 255 + 81);
    Fuzzer.run(TlsFuzzTest.class, seeds, folder, 60);
  }

  public static void fuzzerTestOneInput(byte[] input) throws Exception {
    var _ = run(ByteBuffer.wrap(input, 0, Math.min(input.length, 256)));
  }

  /** Returns how many bytes the server has read. */
  private static int run(ByteBuffer input) throws Exception {
    try (ServerSocketChannel port = ServerSocketChannel.open().bind(ANY_PORT);
        SocketChannel wire = SocketChannel.open(port.getLocalAddress());
        HandshakeSocket server =
            new HandshakeSocket(
                port.accept(), ListenOptions.defaults().withTls(Contexts.BOTH), null)) {
      long deadline = System.nanoTime() + WAIT_NANOS;
      if (input.hasRemaining() && input.get(0) == BEFORE_HANDSHAKE) {
        wire.write(input);
        wire.shutdownOutput();
        assertThatThrownBy(() -> server.start(deadline))
            .isInstanceOf(IOException.class)
            .isNotInstanceOf(SocketTimeoutException.class);
        return 0;
      }
      Client client = new Client(wire);
      FutureTask<Void> handshake = new FutureTask<>(client::handshake);
      THREADS.execute(handshake);
      server.start(deadline);
      handshake.get();
      return client.play(input, server.finish());
    }
  }

  /** A peer whose records are held back once it has connected. */
  private static final class Client {
    private final SocketChannel wire;
    private final SSLEngine engine = Contexts.BOTH.createSSLEngine();
    private final ByteBuffer held = ByteBuffer.allocate(1 << 18);
    private final ByteBuffer arrived = ByteBuffer.allocate(5000);
    private int written;
    private int read;

    Client(SocketChannel wire) throws IOException {
      this.wire = wire.setOption(StandardSocketOptions.TCP_NODELAY, true);
      engine.setUseClientMode(true);
    }

    Void handshake() throws IOException {
      ByteBuffer in = ByteBuffer.allocate(1 << 15);
      engine.beginHandshake();
      while (engine.getHandshakeStatus() != SSLEngineResult.HandshakeStatus.NOT_HANDSHAKING) {
        switch (engine.getHandshakeStatus()) {
          case NEED_TASK -> engine.getDelegatedTask().run();
          case NEED_WRAP -> {
            engine.wrap(ByteBuffer.allocate(0), held);
            wire.write(held.flip());
            held.clear();
          }
          default -> {
            int taken = engine.unwrap(in.flip(), ByteBuffer.allocate(1 << 15)).bytesConsumed();
            in.compact();
            if (taken == 0 && wire.read(in) < 0) {
              throw new EOFException();
            }
          }
        }
      }
      wire.configureBlocking(false);
      return null;
    }

    int play(ByteBuffer steps, ByteStream server) {
      try {
        while (steps.remaining() >= 2 && held.position() < held.capacity() / 2) {
          step(Math.floorMod(steps.get(), STEPS), Byte.toUnsignedInt(steps.get()), steps, server);
        }
        deliver(held.position(), server);
        wire.shutdownOutput();
        while (true) {
          read(server);
        }
      } catch (IOException _) {
        return read;
      }
    }

    private void step(int step, int number, ByteBuffer steps, ByteStream server)
        throws IOException {
      switch (step) {
        case WRITE -> {
          ByteBuffer bytes = ByteBuffer.allocate(number * number);
          while (bytes.hasRemaining()) {
            bytes.put((byte) (written++ % 251));
          }
          for (bytes.flip(); bytes.hasRemaining(); ) {
            engine.wrap(bytes, held);
          }
        }
        case NEW_KEYS -> engine.beginHandshake();
        case FLIP -> held.put(number, (byte) ~held.get(number));
        case INSERT -> {
          byte[] bytes = new byte[Math.min(number, steps.remaining())];
          steps.get(bytes);
          held.put(bytes);
        }
        default -> deliver(Math.min(number, held.position()), server);
      }
    }

    private void deliver(int count, ByteStream server) throws IOException {
      for (ByteBuffer part = held.slice(0, count); part.hasRemaining(); read(server)) {
        wire.write(part);
      }
      held.flip().position(count).compact();
    }

    private void read(ByteStream server) throws IOException {
      if (server.read(arrived.clear()) < 0) {
        throw new EOFException();
      }
      for (arrived.flip(); arrived.hasRemaining(); ) {
        if (read == written || arrived.get() != (byte) (read++ % 251)) {
          throw new AssertionError("A byte was read that the peer had not written.");
        }
      }
    }
  }
}
