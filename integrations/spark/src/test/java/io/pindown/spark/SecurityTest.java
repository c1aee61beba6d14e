package io.pindown.spark;

import static io.pindown.spark.TwoNodes.OWNER;
import static io.pindown.spark.TwoNodes.SIM;
import static io.pindown.spark.TwoNodes.STRICT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Spark's authentication and encryption are never bypassed without the user's word. */
class SecurityTest extends WithTwoNodes {
  private static final String AUTHENTICATE = "spark.authenticate=true";
  private static final String SECRET = "spark.authenticate.secret=of this test";
  private static final String ALLOW = Settings.ALLOW_UNENCRYPTED + "=true";

  @Test
  void executorsWithTheSecretUseRdma() throws IOException {
    nodes.start(SIM, SIM, STRICT, AUTHENTICATE, SECRET);

    nodes.assertFetches(nodes.write(0, 0, 100));
  }

  @ParameterizedTest
  @ValueSource(strings = {"spark.authenticate=false", "spark.authenticate.secret=another"})
  void aReaderWithoutTheSecretGetsNoKey(String difference) throws IOException {
    nodes.owner = nodes.node(OWNER, SIM, AUTHENTICATE, SECRET);
    nodes.reader = nodes.node("reader", SIM, STRICT, AUTHENTICATE, SECRET, difference);

    assertNothingIsServed();
  }

  @Test
  void theControlPortIsOnTheBindAddressAndNotOnTheAdvertisedHost() throws IOException {
    nodes.owner = nodes.node(OWNER, SIM, "test.host=127.0.0.2");
    InetSocketAddress advertised = nodes.addresses.get(OWNER);

    assertThat(advertised.getHostString()).isEqualTo("127.0.0.2");
    new Socket(InetAddress.getLoopbackAddress(), advertised.getPort()).close();
    assertThatThrownBy(
            () -> new Socket(InetAddress.ofLiteral("127.0.0.2"), advertised.getPort()).close())
        .isInstanceOf(ConnectException.class);
  }

  @Test
  void anotherApplicationOnTheOwnersPortIsNotReadFrom() throws IOException {
    nodes.owner = nodes.node(OWNER, SIM, "spark.app.id=other");
    nodes.reader = nodes.node("reader", SIM, STRICT);

    assertNothingIsServed();
  }

  @Test
  void anotherExecutorOnTheOwnersPortIsNotReadFrom() throws IOException {
    nodes.owner = nodes.node("successor", SIM);
    new DirectoryClient(nodes.directory)
        .publish(OWNER, "127.0.0.1", nodes.addresses.get("successor").getPort());
    nodes.reader = nodes.node("reader", SIM, STRICT);

    assertNothingIsServed();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"spark.network.crypto.enabled", "spark.authenticate.enableSaslEncryption"})
  void networkEncryptionKeepsBlocksOffRdmaUntilTheUserAllowsIt(String key) throws IOException {
    assertRdmaNeedsPermission(AUTHENTICATE, SECRET, key + "=true");
  }

  @Test
  void soDoesTls() throws Exception {
    Path keys = folder.resolve("keys.p12");
    String keytool = Path.of(System.getProperty("java.home"), "bin", "keytool").toString();
    String options = "-genkeypair -keyalg EC -dname CN=127.0.0.1 -storepass secret -keystore";
    List<String> command = new ArrayList<>(List.of(options.split(" ", -1)));
    command.addFirst(keytool);
    command.add(keys.toString());
    assertThat(new ProcessBuilder(command).start().waitFor()).isZero();

    assertRdmaNeedsPermission(
        "spark.ssl.rpc.enabled=true",
        "spark.ssl.rpc.keyStore=" + keys,
        "spark.ssl.rpc.keyStorePassword=secret",
        "spark.ssl.rpc.trustStore=" + keys,
        "spark.ssl.rpc.trustStorePassword=secret");

    try (BareReader withoutTls = new BareReader(nodes)) {
      assertThatThrownBy(withoutTls::connect).isInstanceOf(RuntimeException.class);
    }
  }

  @Test
  void malformedRequestsAreRefusedAndTheOwnerGoesOn() throws Exception {
    nodes.start(SIM, SIM, STRICT);
    Map<String, byte[]> blocks = nodes.write(0, 0, 100);
    List<String> names = List.copyOf(blocks.keySet());
    try (BareReader reader = new BareReader(nodes)) {
      assertThat(reader.ask(new Protocol.Locate(0, names))).isInstanceOf(Protocol.Refused.class);
      reader.connect();
      assertThat(reader.connect()).isInstanceOf(Protocol.Refused.class);
      for (Protocol.Locate wrong :
          List.of(
              new Protocol.Locate(-1, names),
              new Protocol.Locate(101, names),
              new Protocol.Locate(0, List.of("no block")))) {
        assertThat(reader.ask(wrong)).isInstanceOf(Protocol.Refused.class);
      }
      assertThatThrownBy(() -> reader.client.sendRpcSync(ByteBuffer.wrap(new byte[] {9}), 60_000))
          .hasMessageContaining("no message of Pindown's shuffle");
      nodes.assertNothingIsHeld();
    }
    nodes.assertFetches(blocks);
  }

  private void assertRdmaNeedsPermission(String... settings) throws IOException {
    Map<String, byte[]> blocks = nodes.write(0, 0, 100);
    nodes.start(SIM, SIM, settings);
    nodes.assertFetches(blocks);
    assertThat(reader("fallbackBlocks.encryption")).isEqualTo(1);
    assertThat(nodes.addresses).as("control ports").isEmpty();

    nodes.start(
        SIM, SIM, Stream.concat(Stream.of(settings), Stream.of(ALLOW)).toArray(String[]::new));
    nodes.assertFetches(blocks);
    assertThat(reader("rdmaBytes")).isEqualTo(100);
    nodes.assertNothingIsHeld();
  }

  private void assertNothingIsServed() throws IOException {
    Map<String, byte[]> blocks = nodes.write(0, 0, 100);
    try (TaskClient task = nodes.newTask()) {
      assertThat(Received.from(task, blocks.keySet(), null).await().failures).hasSize(1);
    }
    assertThat(owner("servedCopiedBytes")).isZero();
  }
}
