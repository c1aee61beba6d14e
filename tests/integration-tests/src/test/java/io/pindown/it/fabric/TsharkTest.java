package io.pindown.it.fabric;

import static io.pindown.it.fabric.Pair.WAIT;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Endpoint;
import io.pindown.Listener;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.Facilities;
import io.pindown.testsupport.RunningProcess;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Wireshark's dissector, which others wrote from the RFCs, judges what two Pindown peers send. */
class TsharkTest {
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void everyFrameIsIwarp(boolean crc, @TempDir Path folder) throws Exception {
    Facilities.requirePrivileges();
    Facilities.requireProgram("tshark");
    String capture = folder.resolve("capture").toString();
    try (Pair pair = new Pair("peerTimeoutMs=60000&crc=" + crc);
        Listener listener =
            pair.domain.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))) {
      String filter = "tcp port " + listener.address().getPort();
      try (RunningProcess live =
          new RunningProcess(
              tshark("-i", "lo", "-f", filter, "-B", "32", "-w", capture, "-P", "-l"))) {
        live.await("Capture started");
        useEveryOperation(pair, listener);
        live.await("FIN");
        live.signal("INT");
        live.awaitEnd();
      }
    }

    String decoded = Command.run(tshark("-r", capture, "-V")).succeeded();

    long frames = count(decoded, "ULPDU length:");
    assertThat(frames).isGreaterThan(20);
    assertThat(count(decoded, "DDP protocol version: 1")).isEqualTo(frames);
    assertThat(count(decoded, "Good CRC32")).isEqualTo(crc ? frames : 0);
    assertThat(decoded.lines().filter(line -> line.matches(".*(Bad CRC|Malformed).*"))).isEmpty();
    assertThat(
            decoded
                .lines()
                .filter(line -> line.matches(".*(OpCode|Error Code).*"))
                .distinct()
                .toList()
                .toString())
        .contains("Write (", "Read Request", "Read Response", "Send (", "Send with SE")
        .contains("Atomic Request", "Atomic Response", "Terminate", "Base or bounds violation");
  }

  private static void useEveryOperation(Pair pair, Listener listener) {
    try (Endpoint client = pair.domain.connect(listener.address(), WAIT);
        Endpoint server = listener.accept(WAIT)) {
      Region local = pair.region(150_001);
      Region target = pair.region(150_001);
      RemoteRegion remote = target.remote();
      Region word = local.slice(0, Long.BYTES);
      for (int i = 0; i < 3; i++) {
        var _ = server.receive(target);
      }
      client.write(local, remote).await(WAIT);
      client.read(remote, local).await(WAIT);
      client.send(local).await(WAIT);
      client.sendGathered(List.of(word), 7).await(WAIT);
      client.write(word, remote, 7).await(WAIT);
      client.fetchAndAdd(remote.slice(0, Long.BYTES), 1, word).await(WAIT);
      Pair.failure(client.read(new RemoteRegion(remote.address() - 8, 8, remote.key()), word));
    }
  }

  /** Left on, the dissectors of protocols above RDMA take some payloads for theirs. */
  private static List<String> tshark(String... arguments) {
    return Stream.concat(
            Stream.of(
                "tshark",
                "-n",
                "--disable-protocol",
                "rpcordma",
                "-o",
                "tcp.try_heuristic_first:TRUE",
                "-o",
                "tcp.reassemble_out_of_order:TRUE"),
            Stream.of(arguments))
        .toList();
  }

  private static long count(String text, String part) {
    return Pattern.compile(part, Pattern.LITERAL).matcher(text).results().count();
  }
}
