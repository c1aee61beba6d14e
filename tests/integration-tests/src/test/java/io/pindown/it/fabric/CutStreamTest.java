package io.pindown.it.fabric;

import static io.pindown.it.fabric.Pair.WAIT;
import static io.pindown.it.fabric.Pair.assertSame;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Connection;
import io.pindown.Disconnect;
import io.pindown.Endpoint;
import io.pindown.ListenSocket;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.Transfer;
import io.pindown.WorkCompletion.Kind;
import io.pindown.WorkQueue;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A proxy cuts the stream at every offset of a frame, for a moment or for good. */
class CutStreamTest {
  private static final InetSocketAddress ANY_PORT =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

  /** The longer frame is placed as it arrives, unless it has a CRC. */
  @ParameterizedTest
  @CsvSource({"false, 7", "true, 7", "false, 4203", "true, 4203"})
  void aFrameThatArrivesInTwoPartsIsPlacedExactly(boolean crc, int length) throws Exception {
    try (Pair pair = new Pair("heartbeatMs=0&peerTimeoutMs=60000&crc=" + crc);
        WorkQueue server = pair.domain.newWorkQueue();
        ListenSocket listener = server.listen(ANY_PORT);
        CuttingProxy proxy = new CuttingProxy(listener.address());
        Endpoint client = pair.domain.connect(proxy.address(), WAIT)) {
      Region source = pair.region(length);
      Region target = pair.region(length);
      client.write(source, target.remote()).await(WAIT);
      for (int offset = 0; offset < frameLength(14 + length); offset++) {
        source.segment().fill((byte) (offset | 1));
        target.segment().fill((byte) 0);
        proxy.cutAfter(offset);

        Transfer write = client.write(source, target.remote());
        proxy.awaitCut();
        server.poll(_ -> {}, 1);
        proxy.goOn(true);
        // Left to the progress thread, a queue that was just polled would wait for milliseconds.
        for (int polls = 0; polls < 100 && !write.isDone(); polls++) {
          server.poll(_ -> {}, 1);
          LockSupport.parkNanos(10_000);
        }

        assertThat(write.await(WAIT)).isEqualTo(length);
        assertSame(target.segment(), source.segment());
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"false", "true"})
  void aFrameThatNeverEndsFailsBothSides(boolean crc) throws Exception {
    try (Pair pair = new Pair("heartbeatMs=0&peerTimeoutMs=60000&crc=" + crc);
        WorkQueue server = pair.domain.newWorkQueue();
        ListenSocket listener = server.listen(ANY_PORT)) {
      Region message = pair.region(7);
      for (int offset = 0; offset < frameLength(18 + 7); offset++) {
        try (CuttingProxy proxy = new CuttingProxy(listener.address());
            Endpoint client = pair.domain.connect(proxy.address(), WAIT)) {
          List<Connection> accepted = new ArrayList<>();
          server.poll(news -> accepted.add(news.connection()), 1, WAIT);
          accepted.getFirst().receive(message, 0, 7, 1);
          client.read(message.remote(), message).await(WAIT);
          proxy.cutAfter(offset);

          Transfer send = client.send(message);
          proxy.awaitCut();
          proxy.goOn(false);

          assertThat(Pair.failure(send).reason()).isEqualTo(Reason.CONNECTION_LOST);
          for (Kind kind : List.of(Kind.RECEIVE, Kind.DISCONNECTED)) {
            List<String> seen = new ArrayList<>();
            server.poll(done -> seen.add(done.kind() + " " + done.succeeded()), 1, WAIT);
            assertThat(seen).as("cut at %d", offset).containsExactly(kind + " false");
          }
          assertThat(accepted.getFirst().disconnection().orElseThrow().cause())
              .isEqualTo(Disconnect.Cause.PEER_LOST);
        }
      }
    }
  }

  private static int frameLength(int segment) {
    return (segment + 5) / 4 * 4 + 4;
  }
}
