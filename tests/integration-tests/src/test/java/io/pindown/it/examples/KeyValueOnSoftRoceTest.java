package io.pindown.it.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Device;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.examples.kv.KeyValueClient;
import io.pindown.examples.kv.KeyValueServer;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.RunningProcess;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * The key-value service between two processes. One holds all clients, as a JVM starts slowly here.
 */
@Tag("guest")
@Timeout(value = 8, unit = TimeUnit.MINUTES)
class KeyValueOnSoftRoceTest {
  private static final Duration WAIT = Duration.ofSeconds(60);

  /** A line of the server's log, and when it was written. */
  private record Line(String text, long nanos) {}

  private final BlockingQueue<Line> log = new LinkedBlockingQueue<>();

  @Test
  void atomicsAddUpAndAGoodbyeIsToldFromACrash() throws Exception {
    InetSocketAddress anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    try (Device device = Pindown.load().open("rxe0");
        KeyValueServer server =
            new KeyValueServer(
                device, anyPort, text -> log.add(new Line(text, System.nanoTime())));
        RunningProcess clients =
            new RunningProcess(ChildJvm.of(Clients.class, "" + server.address().getPort()))) {
      Thread.ofVirtual().start(server::serve);
      assertThat(clients.await("^added (.*)"))
          .as("the clients; the server logged %s", log)
          .isEqualTo("[]");
      try (KeyValueClient checker =
          new KeyValueClient(device.newDomain(), server.address(), "checker", WAIT)) {
        assertThat(checker.get("word")).as("the sum; the server logged %s", log).isEqualTo(4000);
      }
      // This goodbye also loads the classes, which takes long under emulation.
      var _ = timeOf("checker said goodbye");

      long closed = System.nanoTime();
      clients.tell("close");
      Duration goodbye = Duration.ofNanos(timeOf("client-0 said goodbye") - closed);
      clients.kill();
      long killed = System.nanoTime();
      Duration crash = Duration.ofNanos(timeOf("client-1 crashed") - killed);

      System.out.println(
          "The server saw the goodbye after " + goodbye + ", the crash after " + crash);
      assertThat(List.of(goodbye, crash)).allMatch(time -> time.toMillis() < 1000);
    }
  }

  private long timeOf(String start) throws InterruptedException {
    List<String> others = new ArrayList<>();
    while (true) {
      Line line = log.poll(WAIT.toSeconds(), TimeUnit.SECONDS);
      assertThat(line).as("'%s' among %s", start, others).isNotNull();
      if (line.text().startsWith(start)) {
        return line.nanos();
      }
      others.add(line.text());
    }
  }

  /** Four clients add at once. Then one closes when told to, and the others wait to be killed. */
  static final class Clients {
    private Clients() {}

    public static void main(String[] arguments) throws Exception {
      InetSocketAddress server =
          new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(arguments[0]));
      Device device = Pindown.load().open("rxe0");
      List<KeyValueClient> clients =
          IntStream.range(0, 4)
              .mapToObj(i -> new KeyValueClient(device.newDomain(), server, "client-" + i, WAIT))
              .toList();
      List<PindownException> failures = new CopyOnWriteArrayList<>();
      try (ExecutorService threads = Executors.newFixedThreadPool(clients.size())) {
        for (KeyValueClient client : clients) {
          threads.execute(() -> {
            try {
              IntStream.range(0, 1000).forEach(_ -> client.add("word", 1));
            } catch (PindownException e) {
              failures.add(e);
            }
          });
        }
      }
      System.out.println("added " + failures);
      var _ = System.in.read();
      clients.getFirst().close();
      var _ = System.in.readAllBytes();
      clients.forEach(KeyValueClient::close);
    }
  }
}
