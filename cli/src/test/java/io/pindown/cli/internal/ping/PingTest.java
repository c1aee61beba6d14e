package io.pindown.cli.internal.ping;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.gson.JsonObject;
import io.pindown.Access;
import io.pindown.Admission;
import io.pindown.ConnectOptions;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.ListenOptions;
import io.pindown.Listener;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.cli.internal.Run;
import io.pindown.cli.internal.ping.PingReport.Latency;
import java.io.IOException;
import java.io.StringWriter;
import java.lang.foreign.Arena;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Future;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Both sides of {@code ping} in this JVM, on the simulator. */
class PingTest {
  private static final String SIM = "sim?pinning=none";
  private static final Duration WAIT = Duration.ofSeconds(60);
  private static final InetSocketAddress ANY_PORT =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

  private final StringWriter log = new StringWriter();
  private Future<Run> server;

  @Test
  void measuresEachOperationAtEachSizeAndTheServerSeesAGoodbye() throws Exception {
    String address = listen(SIM);

    Run run = ping(SIM, address, "--json", "--sizes", "64 KiB, 1;1");

    assertThat(run.code()).as(run.toString()).isZero();
    assertThat(run.json().get("server").getAsString()).isEqualTo(address);
    assertThat(run.rows("measurements"))
        .allSatisfy(row -> {
          JsonObject latency = row.getAsJsonObject("latencyNanos");
          assertThat(Stream.of("min", "p50", "p90", "p99", "p999", "max"))
              .map(field -> latency.get(field).getAsLong())
              .isSorted()
              .allMatch(nanos -> nanos > 0);
          assertThat(row.get("bytesPerSecond").isJsonNull())
              .isEqualTo(row.get("operation").getAsString().equals("send"));
        })
        .map(row -> row.get("operation").getAsString() + " " + row.get("size"))
        .containsExactly("read 1", "read 65536", "write 1", "write 65536", "send 1", "send 65536");
    assertThat(server.get().json().get("ended").getAsString()).isEqualTo("peer-closed");
    assertThat(server.get().code()).isZero();
  }

  @Test
  void theTimesAreThoseOfTheDevice() throws Exception {
    Run run = ping(SIM + "&delayMicros=3000", listen(SIM), "--json", "--sizes", "300");

    JsonObject read = run.rows("measurements").getFirst();
    assertThat(read.getAsJsonObject("latencyNanos").get("min").getAsLong())
        .isGreaterThan(3_000_000);
    // No more than 16 reads end in any 3 ms.
    assertThat(read.get("bytesPerSecond").getAsLong()).isBetween(1L, 16 * 300 * 1000L / 3);
  }

  @Test
  void theTableHasARowForEachAndLeavesOutSendsThatAreTooLong() throws Exception {
    String device = SIM + "&maxMessageLength=16K";

    Run run = ping(device, listen(device), "--sizes", "8,64K");

    assertThat(run.words())
        .contains("read 8 bytes", "write 64 KiB", "send 8 bytes", "Passed")
        .doesNotContain("send 64 KiB");
  }

  @ParameterizedTest
  @CsvSource({"1, read", "2, write", "4, send"})
  void oneFlippedBitFailsTheRun(int transfer, String operation) throws Exception {
    Run run = ping(SIM + "&corruptTransfer=" + transfer, listen(SIM), "--sizes", "4K");

    assertThat(run.code()).as(run.toString()).isEqualTo(1);
    assertThat(run.out())
        .containsPattern("FAILED: after a " + operation + " of 4 KiB, byte [\\d,]+ is 0x")
        .doesNotContain("Passed", "MEDIAN");
  }

  @Test
  void aFailedTransferNamesTheServer() throws Exception {
    String address = listen(SIM);

    Run run = ping(SIM + "&failTransfer=2", address);

    assertThat(run.code()).isEqualTo(3);
    assertThat(run.err()).contains("Lost the server at " + address);
  }

  @Test
  void aServerThatCannotRegisterTheBufferSaysWhy() throws Exception {
    Run run = ping(SIM, listen(SIM + "&maxRegionLength=4K"));

    assertThat(run.code()).isEqualTo(3);
    assertThat(run.err()).contains("no buffer for this client. Cannot register");
  }

  @Test
  void aStrangerIsTurnedAwayAndTheNextClientIsServed() throws Exception {
    String address = listen(SIM);
    try (Device device = Pindown.load().open(SIM)) {
      for (long length : List.of(0L, PingProtocol.MAX_SIZE + 1)) {
        ConnectOptions asking =
            ConnectOptions.defaults().withGreeting(PingProtocol.clientGreeting(length));
        assertThatThrownBy(
                () -> device.newDomain().connect(SocketAddresses.parse(address), WAIT, asking))
            .hasMessageContaining("This is 'pindown ping --listen'");
      }
    }
    assertThat(ping(SIM, address, "--sizes", "8").code()).isZero();
  }

  @Test
  void anotherServiceIsNotTakenForAServer() {
    try (Device device = Pindown.load().open(SIM);
        Listener other = device.newDomain().listen(ANY_PORT)) {
      Run run = ping(SIM, SocketAddresses.format(other.address()));

      assertThat(run.code()).isEqualTo(3);
      assertThat(run.err()).contains("is not 'pindown ping --listen'");
    }
  }

  @Test
  void aServerThatFallsSilentRunsIntoTheTimeout() {
    try (Device device = Pindown.load().open(SIM);
        Arena arena = Arena.ofShared()) {
      // Its buffer can be read and written, but it never takes a message.
      Domain domain = device.newDomain();
      Region buffer =
          domain.register(arena.allocate(1 << 20), Access.REMOTE_READ.and(Access.REMOTE_WRITE));
      byte[] greeting = PingProtocol.serverGreeting(new PingProtocol.Offer(buffer.remote(), SIM));
      Listener silent =
          domain.listen(
              ANY_PORT, ListenOptions.defaults().withAdmission(_ -> Admission.accept(greeting)));
      Run run = ping(SIM, SocketAddresses.format(silent.address()), "--timeout", "2s");

      assertThat(run.code()).isEqualTo(3);
      assertThat(run.err()).contains("has not answered for 2.0 s");
    }
  }

  @Test
  void bothSidesMayUseTheStandardHandshake() throws Exception {
    String handshake = "--handshake=rdma_cm";
    server =
        Run.inBackground(log, "ping", "--json", "--listen=:0", "--device=fabric:tcp", handshake);
    String address = awaitAddress();

    assertThat(ping("fabric:tcp", address, "--sizes=8,64K", handshake).words()).contains("Passed");
    assertThat(server.get().code()).isZero();
    assertThat(ping(SIM, address, handshake).err()).contains("has no Handshake.RDMA_CM");
  }

  @Test
  void aPortThatIsTakenIsNamed() throws IOException {
    try (ServerSocket taken = new ServerSocket(0, 1, ANY_PORT.getAddress())) {
      Run run = Run.line("ping --device " + SIM + " --listen localhost " + taken.getLocalPort());

      assertThat(run.code()).isEqualTo(3);
      assertThat(run.err()).contains("" + taken.getLocalPort()).doesNotContain("\tat ");
    }
  }

  @Test
  void percentilesAreByNearestRank() {
    assertThat(Latency.of(LongStream.rangeClosed(1, 2000).map(each -> 2001 - each).toArray()))
        .isEqualTo(new Latency(2000, 1, 1000, 1800, 1980, 1998, 2000));
    assertThat(Latency.of(new long[] {7})).isEqualTo(new Latency(1, 7, 7, 7, 7, 7, 7));
  }

  /** Starts a server for one client, and returns its address. */
  private String listen(String device) throws InterruptedException {
    server = Run.inBackground(log, "ping", "--json", "--listen", ":0", "--device", device);
    return awaitAddress();
  }

  private String awaitAddress() throws InterruptedException {
    Pattern listening = Pattern.compile("Listening on (\\S+)");
    while (!server.isDone()) {
      Matcher line = listening.matcher(log.toString());
      if (line.find()) {
        return line.group(1);
      }
      Thread.sleep(10);
    }
    throw new AssertionError(log.toString());
  }

  private static Run ping(String device, String address, String... more) {
    return Run.of(
        Stream.concat(
                Stream.of("ping", address, "--device", device, "--seconds", "10ms"),
                Stream.of(more))
            .toArray(String[]::new));
  }
}
