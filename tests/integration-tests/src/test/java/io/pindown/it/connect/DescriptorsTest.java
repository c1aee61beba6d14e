package io.pindown.it.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.pindown.Admission;
import io.pindown.Domain;
import io.pindown.ListenOptions;
import io.pindown.Listener;
import io.pindown.PindownException.Reason;
import io.pindown.core.PindownBuilder;
import io.pindown.driver.tcp.internal.TcpDriver;
import io.pindown.ffi.internal.socket.ByteStream;
import io.pindown.spi.Driver;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Facilities;
import io.pindown.testsupport.RunningProcess;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A server in another process, which uses up its file descriptors and then frees them. */
class DescriptorsTest extends OnDevice {
  DescriptorsTest() {
    super(TCP);
  }

  @Test
  void aServerWithNoDescriptorSaysSoAndRecovers() throws IOException {
    Facilities.requireProgram("prlimit");
    List<String> command = new ArrayList<>(List.of("prlimit", "--nofile=512"));
    command.addAll(ChildJvm.of(DescriptorsTest.class));
    try (RunningProcess process = new RunningProcess(command)) {
      InetSocketAddress address =
          new InetSocketAddress(
              LOOPBACK.getAddress(), Integer.parseInt(process.await("port (\\d+)")));
      // A descriptor that the JVM had open for a moment lets one more client in.
      List<Throwable> refusals =
          Stream.generate(() -> catchThrowable(() -> client.connect(address, WAIT)))
              .limit(30)
              .filter(Objects::nonNull)
              .limit(3)
              .toList();
      assertThat(refusals)
          .hasSize(3)
          .allSatisfy(e -> assertThat(e).hasMessageContaining("Too many open files"));
      process.tell("free them");
      process.await("freed");

      assertThat(client.connect(address, WAIT).peer()).isPresent();
    }
  }

  /**
   * A class in a folder needs a descriptor to load, which one in a jar does not. A heartbeat that
   * lacks one ends its connection, and so frees a descriptor for the next client.
   */
  private static void loadEveryClassBeside(Class<?> sample) throws Exception {
    Path root = Path.of(sample.getProtectionDomain().getCodeSource().getLocation().toURI());
    try (Stream<Path> files = Files.walk(root)) {
      for (Path file : files.map(root::relativize).toList()) {
        if (file.toString().matches("io/(?!.*(generated|-info)).*\\.class")) {
          String name = file.toString().replace(".class", "").replace('/', '.');
          Class.forName(name, false, sample.getClassLoader());
        }
      }
    }
  }

  public static void main(String[] args) throws Exception {
    for (Class<?> sample :
        List.of(
            Domain.class, Driver.class, PindownBuilder.class, ByteStream.class, TcpDriver.class)) {
      loadEveryClassBeside(sample);
    }
    Domain domain = open(TCP).newDomain();
    Listener listener =
        domain.listen(LOOPBACK, ListenOptions.defaults().withHandshakeTimeout(WAIT));
    // The JDK too opens files at the first refusal and the first connection.
    InetSocketAddress picky =
        domain
            .listen(LOOPBACK, ListenOptions.defaults().withAdmission(_ -> Admission.refuse("no")))
            .address();
    refused(Reason.CONNECTION_REFUSED, () -> domain.connect(picky, WAIT));
    domain.connect(listener.address(), WAIT).close();
    listener.accept(WAIT).close();
    List<SocketChannel> hoard = new ArrayList<>();
    try {
      while (true) {
        hoard.add(SocketChannel.open());
      }
    } catch (IOException _) {
      System.out.println("port " + listener.address().getPort());
    }
    System.in.read();
    for (SocketChannel channel : hoard) {
      channel.close();
    }
    System.out.println("freed");
    System.in.readAllBytes();
  }
}
