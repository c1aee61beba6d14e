package io.pindown.examples.blocks;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.Access;
import io.pindown.Admission;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.ListenOptions;
import io.pindown.Listener;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.core.PindownBuilder;
import io.pindown.driver.sim.Faults;
import io.pindown.driver.sim.SimulatorDriver;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.foreign.Arena;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The block server and its client in one process, on the simulator. */
class BlocksTest {
  private static final InetSocketAddress ANY_PORT =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
  private static final Duration WAIT = Duration.ofSeconds(30);

  @TempDir Path from;
  @TempDir Path to;

  private final List<String> log = new CopyOnWriteArrayList<>();
  private final List<String> leaks = new CopyOnWriteArrayList<>();
  private final StringWriter output = new StringWriter();
  private Device device;
  private BlockServer server;

  @AfterEach
  void close() {
    if (server != null) {
      server.close();
    }
    if (device != null) {
      device.close();
    }
    assertThat(leaks).isEmpty();
  }

  private void open(String name, Faults faults) {
    device =
        PindownBuilder.empty()
            .driver(new SimulatorDriver().withFaults(faults))
            .onLeak(leaks::add)
            .build()
            .open(name);
  }

  private void serve(String name, Faults faults) throws IOException {
    open(name, faults);
    server = new BlockServer(device.newDomain(), from, ANY_PORT, log::add);
    Thread.ofVirtual().start(server::serve);
  }

  private void fetch() throws IOException {
    BlockClient.fetch(device.newDomain(), server.address(), to, WAIT, log::add);
  }

  private int run(Object... arguments) {
    PrintWriter writer = new PrintWriter(output, true);
    return Blocks.commandLine()
        .setOut(writer)
        .setErr(writer)
        .execute(Stream.of(arguments).map(Object::toString).toArray(String[]::new));
  }

  private void write(String name, int length) throws IOException {
    byte[] bytes = new byte[length];
    new Random(name.hashCode()).nextBytes(bytes);
    Files.createDirectories(from.resolve(name).getParent());
    Files.write(from.resolve(name), bytes);
  }

  private static Map<String, String> contents(Path folder) throws IOException {
    Map<String, String> hashes = new TreeMap<>();
    try (Stream<Path> tree = Files.walk(folder)) {
      for (Path file : tree.filter(Files::isRegularFile).toList()) {
        hashes.put(
            folder.relativize(file).toString(),
            HexFormat.of().formatHex(Block.newDigest().digest(Files.readAllBytes(file))));
      }
    }
    return hashes;
  }

  @ParameterizedTest
  @ValueSource(strings = {"sim", "sim:mthca", "sim?pinning=none&delayMicros=50"})
  void filesOfAnySizeAndNameArriveWhole(String name) throws IOException {
    int[] lengths = {0, 1, 4096, (128 << 10) - 1, 128 << 10, (128 << 10) + 1, 5_000_001, 0};
    for (int i = 0; i < lengths.length; i++) {
      write("deep/er/" + i, lengths[i]);
    }
    for (String odd :
        List.of(
            "two words",
            "-rf",
            "%s $(x)",
            "..a",
            "back\\slash",
            "line\nbreak",
            "\033[2J",
            "n".repeat(255))) {
      write(odd, 10);
    }

    assertThat(run("copy", from, to, "--device", name)).as("%s", output).isZero();

    assertThat(contents(to)).hasSize(16).isEqualTo(contents(from));
    assertThat(output.toString())
        .contains("Fetched 16 files", "%s $(x)", "line\\" + "u000abreak")
        .doesNotContain("\033");
  }

  @Test
  void aMappingThatCannotBePinnedIsCopied() throws IOException {
    write("refused", 3_000_000);
    AtomicBoolean first = new AtomicBoolean(true);
    serve(
        "sim?pinning=none",
        _ -> {
          if (first.getAndSet(false)) {
            throw new PindownException(Reason.UNPINNABLE, "not this file");
          }
        });
    fetch();
    assertThat(log.getFirst()).contains("(1 copied)");
    assertThat(contents(to)).isEqualTo(contents(from));
  }

  @Test
  void theWindowNarrowsToWhatMayBePinned() throws IOException {
    write("file", 3_000_000);
    serve("sim?pinning=none", _ -> {});
    Domain tight = device.newDomain(DomainOptions.defaults().withMaxPinnedBytes(300 << 10));
    BlockClient.fetch(tight, server.address(), to, WAIT, log::add);
    assertThat(contents(to)).isEqualTo(contents(from));
  }

  @Test
  void aCorruptedFileIsNotKeptAndReplacesNothing() throws IOException {
    write("file", 300_000);
    Files.writeString(to.resolve("file"), "older");
    serve("sim?corruptTransfer=2", _ -> {});
    assertThatIOException().isThrownBy(this::fetch).withMessageContaining("hash of 'file'");
    assertThat(contents(to)).containsOnlyKeys("file");
    assertThat(to.resolve("file")).hasContent("older");
  }

  @Test
  void aServerThatStopsMidWayLeavesOnlyWholeFiles() throws IOException {
    write("a", 10);
    write("b", 6_000_000);
    serve("sim?pinning=none", _ -> {});
    assertThatIOException()
        .isThrownBy(() ->
            BlockClient.fetch(device.newDomain(), server.address(), to, WAIT, _ -> server.close()))
        .withMessageContaining("server stopped answering while 'b'");
    assertThat(contents(to)).containsOnlyKeys("a");
  }

  @Test
  void linksAreNeitherServedNorFollowed(@TempDir Path outside) throws IOException {
    write("sub/file", 10);
    Files.createSymbolicLink(
        from.resolve("link"), Files.writeString(outside.resolve("private"), "x"));
    Files.createSymbolicLink(to.resolve("sub"), outside);
    serve("sim", _ -> {});
    assertThat(log.getFirst()).contains("Serving 1 files");
    assertThatIOException().isThrownBy(this::fetch).withMessageContaining("is a link");
    assertThat(contents(outside)).containsOnlyKeys("private");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"../out", "a/../../out", "ABSOLUTE", "", "a//b", "a/", ".", "nul\0", "fine"})
  void aCatalogWithABadOrRepeatedNameWritesNothing(String name) throws Exception {
    open("sim", _ -> {});
    String empty = HexFormat.of().formatHex(Block.newDigest().digest());
    List<Block> catalog =
        Stream.of("fine", name.replace("ABSOLUTE", to.resolve("out").toString()))
            .map(each -> new Block(each, empty, Optional.empty()))
            .toList();
    assertThatIOException()
        .isThrownBy(() -> fetchFromServerOf(Protocol.encode(catalog)))
        .withMessageContaining("'" + catalog.getLast().name() + "'");
    assertThat(contents(to)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"7fffffff, the most is 100000", "00000001, in the middle of an entry"})
  void aDamagedCatalogIsRefused(String hex, String cause) {
    open("sim", _ -> {});
    assertThatIOException()
        .isThrownBy(() -> fetchFromServerOf(HexFormat.of().parseHex(hex)))
        .withMessageContainingAll("catalog", cause);
  }

  @Test
  void aCatalogOfSeveralChunksArrivesWhole() throws IOException {
    for (int i = 0; i < 500; i++) {
      write("n".repeat(250) + i, 0);
    }
    serve("sim", _ -> {});
    fetch();
    assertThat(contents(to)).hasSize(500);
  }

  private void fetchFromServerOf(byte[] catalog) throws IOException {
    Domain domain = device.newDomain();
    try (Region region =
            domain.register(Arena.ofAuto().allocateFrom(JAVA_BYTE, catalog), Access.REMOTE_READ);
        Listener listener =
            domain.listen(
                ANY_PORT,
                ListenOptions.defaults()
                    .withAdmission(_ -> Admission.accept(region.remote().toBytes())))) {
      BlockClient.fetch(device.newDomain(), listener.address(), to.resolve("in"), WAIT, log::add);
    }
  }

  @Test
  void aSilentServerRunsIntoTheTimeout() throws IOException {
    open("sim", _ -> {});
    try (ServerSocket silent = new ServerSocket(0, 1, ANY_PORT.getAddress())) {
      assertThatThrownBy(() ->
              BlockClient.fetch(
                  device.newDomain(),
                  (InetSocketAddress) silent.getLocalSocketAddress(),
                  to,
                  Duration.ofMillis(100),
                  log::add))
          .hasFieldOrPropertyWithValue("reason", Reason.TIMEOUT);
    }
  }

  @Test
  void aClientOfAnotherServiceIsTurnedAway() throws IOException {
    write("file", 10);
    serve("sim", _ -> {});
    assertThatThrownBy(() -> device.newDomain().connect(server.address(), WAIT))
        .hasMessageContaining("This is the block server");
    fetch();
    assertThat(contents(to)).isEqualTo(contents(from));
  }

  @Test
  void mistakesGetWordsAndNoStackTrace() throws IOException {
    write("file", 1);
    assertThat(run("copy", from.resolve("absent"), to)).isOne();
    assertThat(run("copy", from, from.resolve("file"))).isOne();
    assertThat(run("copy", from, to, "--device", "sim:nothing")).isOne();
    assertThat(run("serve", from, "--device", "sim")).isEqualTo(2);
    assertThat(run("fetch", to, "--port", 70_000)).isEqualTo(2);
    assertThat(output.toString())
        .contains(
            "absent does not exist",
            "file is not a folder",
            "nothing",
            "its own process",
            "--port must",
            "127.0.0.1")
        .doesNotContain("Exception");
  }
}
