package io.pindown.examples.store;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.messaging.Messenger;
import io.pindown.messaging.Operation;
import io.pindown.messaging.Result;
import io.pindown.messaging.Session;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.foreign.Arena;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class BlockStoreTest {
  private static final Duration TIMEOUT = Duration.ofSeconds(30);

  private final Device device = Pindown.load().open("fabric:tcp");
  private final Messenger server = Messenger.open(device.newDomain());
  private final InetSocketAddress address =
      BlockStore.listen(
          server,
          device,
          new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
          List.of("red", "green"),
          2);

  @AfterEach
  void close() {
    server.close();
    device.close();
  }

  @Test
  void theDemoRunsOnTheSimulator() {
    assertThat(run("demo")).isEqualTo("1 stored, 2 stored, 1 evicted, 1 missing, 2=two: 0");
  }

  @Test
  void eachTenantHasItsOwnBlocksAndLosesTheLeastRecentlyUsed() {
    assertThat(as("red", "put", "1=eins", "2=zwölf")).isEqualTo("1 stored, 2 stored: 0");
    assertThat(as("green", "put", "1=one")).isEqualTo("1 stored: 0");
    assertThat(as("red", "get", "2")).isEqualTo("2=zwölf: 0");
    assertThat(as("red", "put", "3=drei")).isEqualTo("3 stored: 0");
    assertThat(as("red", "get", "1", "2", "3")).isEqualTo("1 missing, 2=zwölf, 3=drei: 1");
    assertThat(as("green", "evict", "1", "2")).isEqualTo("1 evicted, 2 missing: 1");
  }

  @Test
  void aShortPutKeepsNothingOfTheBlockThatWasEvictedForIt() {
    assertThat(as("red", "put", "1=first", "2=second")).endsWith(": 0");
    try (Domain domain = device.newDomain();
        Arena arena = Arena.ofShared();
        Region one = domain.register(arena.allocate(1).fill((byte) 'x'), Access.LOCAL_READ);
        Messenger messenger = Messenger.open(domain)) {
      assertThat(BlockStore.connect(messenger, address, "red", TIMEOUT).put(Map.of(3L, one)))
          .containsExactly(3L);
    }

    assertThat(as("red", "get", "3")).isEqualTo("3=x: 0");
  }

  @Test
  void aKeyToAnEvictedBlockNeverReachesTheNextAndALeaversDraftsComeFree() {
    assertThat(as("red", "put", "1=a", "2=b")).endsWith(": 0");
    try (Domain domain = device.newDomain();
        Arena arena = Arena.ofShared();
        Region block =
            domain.register(arena.allocate(BlockServer.BLOCK_BYTES), Access.LOCAL_WRITE);
        Messenger messenger = Messenger.open(domain)) {
      Session slow =
          BlockStore.connect(messenger, address, "red", TIMEOUT).client().session(TIMEOUT);
      Map<Long, RemoteRegion> keys = ask(slow, Wire.GET);
      assertThat(as("red", "evict", "1")).endsWith(": 0");
      assertThat(as("red", "put", "9=next")).endsWith(": 0");

      List<Operation> reads =
          Stream.of(1L, 2L).map(id -> Operation.read(keys.get(id), block)).toList();
      assertThat(slow.transfer(reads, TIMEOUT))
          .extracting(Result::succeeded)
          .containsExactly(false, true);
      assertThat(block.segment().getString(0)).isEqualTo("b");

      assertThat(ask(slow, Wire.RESERVE)).hasSize(2);
      assertThat(as("red", "put", "5=x")).isEqualTo("5 not stored: 1");
    }
    assertThat(as("red", "put", "5=x", "6=y")).endsWith(": 0");
  }

  private static Map<Long, RemoteRegion> ask(Session session, char verb) {
    return Wire.decode(session.call(Wire.of(verb, Set.of(1L, 2L)).encode(), TIMEOUT)).blocks();
  }

  private String as(String tenant, String... command) {
    Stream<String> options =
        Stream.of("--tenant=" + tenant, "--device=fabric:tcp", "--port=" + address.getPort());
    return run(Stream.concat(Stream.of(command), options).toArray(String[]::new));
  }

  /** Returns the lines of output, and the exit code. */
  private static String run(String... arguments) {
    StringWriter text = new StringWriter();
    PrintWriter out = new PrintWriter(text);
    int code = new BlockStore().commandLine().setOut(out).setErr(out).execute(arguments);
    return String.join(", ", text.toString().lines().toList()) + ": " + code;
  }
}
