package io.pindown.examples.kv;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.Device;
import io.pindown.PindownException;
import io.pindown.core.PindownBuilder;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;

/** The key-value service in one process, on the simulator. */
class KeyValueTest {
  private static final Duration WAIT = Duration.ofSeconds(30);

  private final BlockingQueue<String> log = new LinkedBlockingQueue<>();
  private final List<String> leaks = new CopyOnWriteArrayList<>();
  private final Device device =
      PindownBuilder.create().onLeak(leaks::add).build().open("sim?pinning=none");
  private final KeyValueServer server =
      new KeyValueServer(
          device, new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), log::add);
  private final Thread serving = Thread.ofVirtual().start(server::serve);

  @AfterEach
  void close() throws InterruptedException {
    server.close();
    assertThat(serving.join(WAIT)).isTrue();
    device.close();
    assertThat(leaks).isEmpty();
  }

  @Test
  void clientsSeeEachOthersValues() {
    try (KeyValueClient ada = connect("ada");
        KeyValueClient bob = connect("bob")) {
      assertThat(ada.get("größe")).isZero();
      assertThat(ada.set("größe", -5)).isZero();
      assertThat(bob.add("other", 1)).isEqualTo(1);
      assertThat(bob.add("größe", 47)).isEqualTo(42);
      assertThat(bob.set("größe", 7)).isEqualTo(42);
      assertThat(ada.get("größe")).isEqualTo(7);
    }
  }

  @Test
  void clientsThatStartAtOnceShareOneSlotAndLoseNoAdd() throws Exception {
    Callable<Long> adder =
        () -> {
          try (KeyValueClient client = connect("adder")) {
            return LongStream.range(0, 1000).map(_ -> client.add("word", 1)).max().orElseThrow();
          }
        };
    try (ExecutorService threads = Executors.newFixedThreadPool(4)) {
      long highest = 0;
      for (Future<Long> sum : threads.invokeAll(List.of(adder, adder, adder, adder))) {
        highest = Math.max(highest, sum.get());
      }
      assertThat(highest).isEqualTo(4000);
    }
  }

  @RepeatedTest(
      100) // The server closes its end as soon as its receive fails, which races the goodbye.
  void theServerHearsAGoodbye() throws InterruptedException {
    connect("ada").close();

    assertThat(log.take()).isEqualTo("ada joined");
    assertThat(log.take()).isEqualTo("ada said goodbye");
  }

  @Test
  void closingTheServerEndsItsClients() {
    try (KeyValueClient ada = connect("ada")) {
      assertThat(ada.add("n", 1)).isOne();
      server.close();
      assertThatThrownBy(() -> ada.add("n", 1)).isInstanceOf(PindownException.class);
    }
  }

  @Test
  void aBadGreetingOrKeyIsRefusedWithItsCause() {
    assertThatThrownBy(() -> connect("\033[2J")).hasMessageContaining("a plain name");
    try (KeyValueClient ada = connect("ada")) {
      assertThatThrownBy(() -> ada.get("")).hasMessageContaining("from 1 to 256 bytes");
      assertThatThrownBy(() -> ada.get("k".repeat(257))).hasMessageContaining("from 1 to 256");
      assertThat(ada.add("k".repeat(256), 3)).isEqualTo(3);
    }
  }

  @Test
  void aFullTableRefusesNewKeysAndKeepsTheOld() {
    try (KeyValueClient ada = connect("ada")) {
      IntStream.range(0, KeyValueServer.SLOTS).forEach(key -> ada.add("k" + key, key));

      assertThatThrownBy(() -> ada.get("one more")).hasMessageContaining("no room");
      assertThat(ada.get("k4095")).isEqualTo(4095);
    }
  }

  private KeyValueClient connect(String name) {
    return new KeyValueClient(device.newDomain(), server.address(), name, WAIT);
  }
}
