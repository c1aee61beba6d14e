package io.pindown.messaging;

import static io.pindown.messaging.Intercepted.wrap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.ConnectOptions;
import io.pindown.Disconnect;
import io.pindown.Endpoint;
import io.pindown.Listener;
import io.pindown.messaging.internal.ByteStream;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.AsynchronousCloseException;
import java.nio.channels.Channels;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.ClosedChannelException;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The blocking channels of {@link RdmaChannels}. */
class StreamChannelTest extends OnEachDevice {
  private StreamListener listener;
  private StreamChannel client;

  @BeforeEach
  void connectClient() throws IOException {
    listener = closing(RdmaChannels.listen(serverDomain, ANY_PORT));
    client = closing(RdmaChannels.connect(clientDomain, listener.address(), LONG));
  }

  @Test
  void anEchoOfWritesOfEveryLengthEndsWithAHalfClose() throws Exception {
    byte[] sent = noise(8_000_001);
    Future<?> echo =
        start(() -> {
          try (StreamChannel server = listener.accept(LONG)) {
            return Channels.newInputStream(server).transferTo(Channels.newOutputStream(server));
          }
        });
    Future<byte[]> received = start(() -> readAll(client));
    SplittableRandom random = new SplittableRandom(1);
    for (int at = 0; at < sent.length; ) {
      int length = Math.min(sent.length - at, random.nextInt(1 << random.nextInt(20)));
      assertThat(client.write(ByteBuffer.wrap(sent, at, length))).isEqualTo(length);
      at += length;
    }
    client.shutdownOutput();

    assertThat(received.get()).isEqualTo(sent);
    echo.get();
    assertThat(client.read(ByteBuffer.allocate(1))).isEqualTo(-1);
    assertThatThrownBy(() -> client.write(ByteBuffer.allocate(1)))
        .isInstanceOf(ClosedChannelException.class);
  }

  @Test
  void manySmallWritesAndACloseNeedNoReader() throws IOException {
    byte[] sent = noise(100_000);
    for (int at = 0; at < sent.length; at += 10) {
      client.write(ByteBuffer.wrap(sent, at, 10));
    }
    client.close();
    assertThat(readAll(closing(listener.accept(LONG)))).isEqualTo(sent);
  }

  @Test
  void bothSidesCloseAtOnceWithUnreadBytes() throws Exception {
    StreamChannel server = closing(listener.accept(LONG));
    client.write(ByteBuffer.allocate(400_000));
    server.write(ByteBuffer.allocate(400_000));
    Future<Boolean> other =
        start(() -> {
          server.close();
          return server.isOpen();
        });
    client.close();
    assertThat(other.get()).isFalse();
  }

  @Test
  @SuppressWarnings("FutureReturnValueIgnored") // the proxy returns it
  void aCloseWaitsForTheGoodbyeOfAPeerThatTheDeviceHasLost() throws IOException {
    Listener bare = closing(serverDomain.listen(ANY_PORT));
    Endpoint real = clientDomain.connect(bare.address(), LONG);
    // The goodbye comes after the sends have failed, and our own close ends the wait for it.
    CompletableFuture<Disconnect> end = new CompletableFuture<>();
    AtomicBoolean peerLeft = new AtomicBoolean();
    Intercepted.Replacement goodbye =
        _ -> {
          if (peerLeft.get()) {
            end.complete(new Ended(Disconnect.Cause.PEER_CLOSED, "The peer closed."));
          }
          return end;
        };
    Intercepted.Replacement ownClose =
        original -> {
          end.complete(new Ended(Disconnect.Cause.PEER_LOST, "The peer is lost."));
          return original.call();
        };
    Endpoint late =
        wrap(Endpoint.class, wrap(Endpoint.class, real, "closed", goodbye), "close", ownClose);
    StreamChannel channel = new StreamChannel(new ByteStream(clientDomain, late));
    channel.write(ByteBuffer.allocate(50_000));
    bare.accept(LONG).close();
    peerLeft.set(true);

    assertThatNoException().isThrownBy(channel::close);
  }

  @Test
  void aCloseDuringAnotherThreadsShutdownLosesNothing() throws Exception {
    Listener bare = closing(serverDomain.listen(ANY_PORT));
    AtomicBoolean written = new AtomicBoolean();
    CountDownLatch shuttingDown = new CountDownLatch(1);
    Intercepted.Replacement slowEnd =
        original -> {
          if (written.get()) {
            shuttingDown.countDown();
            Thread.sleep(200);
          }
          return original.call();
        };
    Endpoint slow =
        wrap(Endpoint.class, clientDomain.connect(bare.address(), LONG), "send", slowEnd);
    StreamChannel channel = new StreamChannel(new ByteStream(clientDomain, slow));
    byte[] sent = noise(50_000);
    channel.write(ByteBuffer.wrap(sent));
    written.set(true);
    Future<byte[]> received =
        start(() -> {
          Thread.sleep(400);
          return readAll(
              closing(new StreamChannel(new ByteStream(serverDomain, bare.accept(LONG)))));
        });
    Future<?> shutdown =
        start(() -> {
          channel.shutdownOutput();
          return null;
        });
    shuttingDown.await();

    channel.close();

    shutdown.get();
    assertThat(received.get()).isEqualTo(sent);
  }

  private record Ended(Disconnect.Cause cause, String message) implements Disconnect {}

  @Test
  void aStreamThatIsCutOffGivesItsBytesAndThenAnError() throws Exception {
    StreamChannel server = closing(listener.accept(LONG));
    client.write(ByteBuffer.wrap(new byte[] {42}));
    ByteBuffer first = ByteBuffer.allocate(10);
    assertThat(server.read(first)).isOne();
    Future<Integer> blocked = start(() -> client.write(ByteBuffer.allocate(10 << 20)));
    assertThat(server.read(first)).isEqualTo(9);

    client.close();

    assertThatThrownBy(blocked::get).hasCauseInstanceOf(AsynchronousCloseException.class);
    assertThatIOException().isThrownBy(() -> readAll(server)).withMessageContaining("reset");
  }

  @Test
  void aCloseThatCannotDeliverSaysSo() throws IOException {
    ByteStream writer =
        ByteStream.connect(clientDomain, listener.address(), LONG, ConnectOptions.defaults());
    ByteBuffer[] source = {ByteBuffer.allocate(300_000)};
    while (source[0].hasRemaining()) {
      writer.outbound.write(source, 1);
    }
    assertThatIOException()
        .isThrownBy(() -> writer.close(SHORT))
        .withMessageContaining("before the peer took all bytes");
  }

  @Test
  void aCloseThatDeliversAllButTheEndSaysSo() throws IOException {
    ByteStream writer =
        ByteStream.connect(clientDomain, listener.address(), LONG, ConnectOptions.defaults());
    // Exactly what the peer's buffers hold.
    ByteBuffer[] source = {ByteBuffer.allocate(256 << 10)};
    while (source[0].hasRemaining()) {
      writer.outbound.write(source, 1);
    }
    assertThatIOException().isThrownBy(() -> writer.close(SHORT.multipliedBy(10)));
  }

  @Test
  void aCloseOrAnInterruptEndsABlockedRead() throws Exception {
    StreamChannel server = closing(listener.accept(LONG));
    FutureTask<Integer> read = new FutureTask<>(() -> server.read(ByteBuffer.allocate(1)));
    Thread reader = Thread.startVirtualThread(read);
    eventually(() -> reader.getState() != Thread.State.RUNNABLE);
    server.close();
    assertThatThrownBy(read::get).hasCauseInstanceOf(ClosedChannelException.class);

    Thread.currentThread().interrupt();
    assertThatThrownBy(() -> client.read(ByteBuffer.allocate(1)))
        .isInstanceOf(ClosedByInterruptException.class);
    assertThat(Thread.interrupted()).isTrue();
    assertThat(client.isOpen()).isFalse();
  }

  @Test
  void failuresToConnectAndAcceptAreThoseOfSockets() throws IOException {
    closing(listener.accept(LONG));
    assertThatThrownBy(() -> listener.accept(SHORT)).isInstanceOf(SocketTimeoutException.class);
    InetSocketAddress messenger = serve(_ -> null);
    assertThatThrownBy(() -> RdmaChannels.connect(clientDomain, messenger, LONG))
        .isInstanceOf(ConnectException.class)
        .hasMessageContaining("no byte streams");
    listener.close();
    assertThatThrownBy(() -> listener.accept(LONG)).isInstanceOf(ClosedChannelException.class);
  }

  private static byte[] readAll(StreamChannel channel) throws IOException {
    return Channels.newInputStream(channel).readAllBytes();
  }

  private static <T> Future<T> start(Callable<T> task) {
    FutureTask<T> future = new FutureTask<>(task);
    Thread.startVirtualThread(future);
    return future;
  }
}
