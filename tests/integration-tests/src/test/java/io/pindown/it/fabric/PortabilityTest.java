package io.pindown.it.fabric;

import static io.pindown.it.fabric.Pair.WAIT;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.Listener;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.Facilities;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What {@code fabric:tcp} asks of the system, from {@code Pindown.load()} to the last byte. */
class PortabilityTest {
  private static final String NATIVE_ACCESS = "--enable-native-access=ALL-UNNAMED";

  @Test
  void onAnotherSystemItCallsNoNativeFunctionOfItsOwn() {
    List<String> options = List.of(NATIVE_ACCESS, "-Dos.name=FreeBSD", "-Xlog:class+load");

    String output = Command.run(ChildJvm.of(options, Workload.class)).succeeded();

    assertThat(output.lines()).contains("transferred");
    assertThat(
            output.lines().filter(line -> line.matches(".*(\\.generated\\.|foreign\\.Linker).*")))
        .isEmpty();
  }

  @Test
  void onLinuxItOpensNoRdmaLibraryAndNoListOfMappings(@TempDir Path folder) throws IOException {
    Facilities.requireProgram("strace");
    Path trace = folder.resolve("trace");
    List<String> command =
        new ArrayList<>(
            List.of("strace", "-f", "--seccomp-bpf", "-e", "trace=openat", "-o", trace.toString()));
    command.addAll(ChildJvm.of(Workload.class));

    assertThat(Command.run(command).succeeded()).contains("transferred");

    try (Stream<String> calls = Files.lines(trace)) {
      List<String> ours = calls.dropWhile(call -> !call.contains("/workload-begins")).toList();
      assertThat(ours)
          .isNotEmpty()
          .noneMatch(call -> call.matches(".*(libfabric\\.so|verbs\\.so|maps\"|/infiniband).*"));
    }
  }

  static final class Workload {
    public static void main(String[] arguments) {
      try {
        Files.readString(Path.of("/workload-begins"));
      } catch (IOException _) {
        // The attempt marks the place in a trace.
      }
      var anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
      try (Arena arena = Arena.ofShared();
          Device device = Pindown.load().open("fabric:tcp");
          Domain domain = device.newDomain();
          RegionCache cache = domain.newCache();
          RegionPool pool = domain.newPool(Access.REMOTE_WRITE);
          Region source =
              cache.acquire(arena.allocate(8 << 20).fill((byte) 7), Access.REMOTE_READ);
          Region middle = domain.register(arena.allocate(8 << 20), Access.LOCAL_WRITE);
          Region target = pool.allocate(8 << 20);
          Listener listener = domain.listen(anyPort);
          Endpoint client = domain.connect(listener.address(), WAIT)) {
        var _ = client.read(source.remote(), middle);
        client.write(middle, target.remote()).await(WAIT);
        System.out.println(
            target.segment().mismatch(source.segment()) < 0 ? "transferred" : "wrong");
      }
    }
  }
}
