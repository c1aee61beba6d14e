package io.pindown.messaging;

import static io.pindown.messaging.OnEachDevice.ANY_PORT;
import static io.pindown.messaging.OnEachDevice.LONG;
import static io.pindown.messaging.OnEachDevice.noise;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.RunningProcess;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

/**
 * A server in a small JVM, under clients that send and take no reply. The property {@code
 * pindown.flood.seconds} makes it run longer.
 */
class FloodTest {
  private static final int REPLY_BYTES = 1 << 20;

  /** Echoes, but answers an empty request at length. A line of input asks for its peak. */
  public static void main(String[] arguments) throws IOException {
    AtomicLong peak = new AtomicLong();
    try (Device device = Pindown.load().open("fabric:tcp");
        Domain domain = device.newDomain();
        Messenger server = Messenger.open(domain)) {
      Handler handler =
          message -> {
            peak.accumulateAndGet(domain.stats().registeredBytes(), Math::max);
            return MemorySegment.ofArray(
                message.bytes().length == 0 ? new byte[REPLY_BYTES] : message.bytes());
          };
      System.out.println("port " + server.listen(ANY_PORT, handler).address().getPort());
      var _ = System.in.read();
      System.out.println("peak " + peak);
    }
  }

  @Test
  void theServerStaysWithinItsMemoryAndServesAnotherClient() throws IOException {
    List<String> options = List.of("-Xmx128m", "-XX:+ExitOnOutOfMemoryError");
    try (RunningProcess server = new RunningProcess(ChildJvm.of(options, FloodTest.class));
        Device device = Pindown.load().open("fabric:tcp");
        Domain domain = device.newDomain();
        Messenger messenger = Messenger.open(domain)) {
      var address =
          new InetSocketAddress(ANY_PORT.getAddress(), Integer.parseInt(server.await("port (.*)")));
      Session good = messenger.connect(address).session(LONG);
      Session careless = messenger.connect(address).session(LONG);
      Instant end = Instant.now().plusSeconds(Integer.getInteger("pindown.flood.seconds", 3));
      var raw =
          CompletableFuture.supplyAsync(() -> flood(domain, address, end), Loop.VIRTUAL_THREADS);
      var ignoring =
          CompletableFuture.runAsync(
              () -> {
                while (Instant.now().isBefore(end)) {
                  var _ = careless.callAsync(MemorySegment.NULL, LONG);
                }
              },
              Loop.VIRTUAL_THREADS);

      int served = 0;
      for (; !raw.isDone() || !ignoring.isDone(); served++) {
        byte[] request = noise(1 + served % 50 * 1000);
        assertThat(good.call(request, LONG)).isEqualTo(request);
      }

      server.tell("");
      long peak = Long.parseLong(server.await("peak (.*)"));
      System.out.printf("%d sent, %d served, %d MiB at most%n", raw.join(), served, peak >> 20);
      assertThat(raw.join()).isGreaterThan(Frame.WINDOW);
      // Three sessions' shares, and as much again because a pool grows by doubling.
      assertThat(peak).isBetween(Budget.PER_SESSION, 64L << 20);
    }
  }

  /** Sends requests and posts no receive, on a new connection whenever it is thrown out. */
  private static long flood(Domain domain, InetSocketAddress server, Instant end) {
    long sent = 0;
    while (Instant.now().isBefore(end)) {
      try (RawPeer peer = new RawPeer(domain, server)) {
        while (Instant.now().isBefore(end)) {
          peer.send(Frame.of(Frame.Type.REQUEST, sent++));
        }
      } catch (PindownException _) {
        // It ran ahead of its window.
      }
    }
    return sent;
  }
}
