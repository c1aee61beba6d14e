package io.pindown.it.fabric;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Device;
import io.pindown.DriverInfo;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.driver.libfabric.internal.Provider;
import io.pindown.testsupport.CFixtures;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.Facilities;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/** What loading libfabric does to a JVM, each time in a new one. */
class GoodGuestTest {
  private static final int KILLED_BY_SIGTERM = 128 + 15;

  @Test
  void onlyItsOwnDevicesLoadTheLibrary() {
    Facilities.requireLibfabric();

    assertThat(Command.run(ChildJvm.of(OtherDevices.class)).succeeded())
        .contains("loaded: false")
        .doesNotContain("picked fabric");
    assertThat(Command.run(ChildJvm.of(OtherDevices.class, "fabric:tcp")).succeeded())
        .contains("loaded: true");
  }

  @Test
  void nullPointersCollectionsAndShutdownHooksStillWork() {
    Facilities.requireLibfabric();

    Command run = Command.run(ChildJvm.of(Workload.class, "with traffic"));

    assertThat(run.output()).contains("transferred 8", "inherited: []", "survived", "hook ran");
    assertThat(run.exitCode()).isEqualTo(KILLED_BY_SIGTERM);
  }

  @Test
  void aLibraryThatIsTooOldGivesTheRemedyAndLeavesNoHandler() {
    Path old = CFixtures.build("src/test/c/old_libfabric.c", "-shared");

    Command run =
        Command.run(ChildJvm.of(Workload.class), Map.of("PINDOWN_LIBFABRIC", old.toString()));

    String remedy = "it is version 1.11, and 1.17 or later is needed (install libfabric1";
    assertThat(run.output())
        .containsSubsequence("UNAVAILABLE", remedy, "listed:", remedy, "survived", "hook ran");
    assertThat(run.exitCode()).isEqualTo(KILLED_BY_SIGTERM);
  }

  @Test
  void aMissingLibraryGivesTheRemedy() {
    Facilities.requireLinux();
    List<String> options =
        List.of("--enable-native-access=ALL-UNNAMED", "-Dpindown.libfabric=/no/libfabric.so.1");

    String output = Command.run(ChildJvm.of(options, Workload.class)).output();

    String remedy = "/no/libfabric.so.1 cannot be loaded (install libfabric1";
    assertThat(output).containsSubsequence("UNAVAILABLE", remedy, "listed:", remedy);
  }

  static final class OtherDevices {
    public static void main(String[] arguments) throws IOException {
      Pindown pindown = Pindown.load();
      pindown.open(arguments.length > 0 ? arguments[0] : "sim?pinning=none").close();
      try (Device device = pindown.open()) {
        System.out.println("picked " + device.name());
      } catch (PindownException _) {
        // There is no adapter.
      }
      try {
        pindown.open("nosuch0").close();
      } catch (PindownException _) {
        System.out.println("loaded: " + isLoaded());
      }
    }

    private static boolean isLoaded() throws IOException {
      return Files.readString(Path.of("/proc/self/maps")).contains("/libfabric.so");
    }
  }

  /** Opens the device, makes the JVM take real SIGSEGVs, and ends by SIGTERM. */
  static final class Workload {
    private static final AtomicLong caught = new AtomicLong();

    public static void main(String[] arguments) throws Exception {
      Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook ran")));
      if (arguments.length > 0) {
        // This also covers the time while the library is loading.
        Thread.ofPlatform().daemon().start(() -> dereferenceNull(Long.MAX_VALUE));
        transfer();
      } else {
        explain();
      }
      for (int round = 0; round < 5; round++) {
        dereferenceNull(200);
        System.gc();
      }
      System.out.println(caught.get() >= 1000 ? "survived" : "caught too few");
      Command.run(List.of("sh", "-c", "kill -TERM " + ProcessHandle.current().pid()));
      Thread.sleep(Pair.WAIT);
    }

    private static void transfer() throws IOException {
      Pair pair = new Pair(Provider.TCP);
      long bytes = pair.near.read(pair.region(8).remote(), pair.region(8)).await(Pair.WAIT);
      System.out.println("transferred " + bytes);
      List<String> inherited =
          new ProcessBuilder("env")
              .start()
              .inputReader()
              .lines()
              .filter(line -> line.startsWith("IPATH_NO_BACKTRACE="))
              .filter(_ -> System.getenv("IPATH_NO_BACKTRACE") == null)
              .toList();
      System.out.println("inherited: " + inherited);
    }

    private static void explain() {
      Pindown pindown = Pindown.load();
      try {
        pindown.open("fabric:tcp").close();
      } catch (PindownException e) {
        System.out.println(e.reason() + " " + e.getMessage());
      }
      for (DriverInfo driver : pindown.drivers()) {
        if (driver.name().equals("fabric")) {
          System.out.println("listed: " + driver.problem().orElse(""));
        }
      }
    }

    private static void dereferenceNull(long times) {
      for (long i = 0; i < times; i++) {
        try {
          var _ = length(null);
        } catch (NullPointerException _) {
          caught.incrementAndGet();
        }
        LockSupport.parkNanos(100_000);
      }
    }

    @SuppressWarnings("NullAway")
    private static int length(int @Nullable [] array) {
      return array.length;
    }
  }
}
