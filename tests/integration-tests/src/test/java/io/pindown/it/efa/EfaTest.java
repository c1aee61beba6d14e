package io.pindown.it.efa;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.it.memory.Soak;
import io.pindown.testkit.DriverConformance;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.FakeEfa;
import io.pindown.testsupport.TestMain;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Runs the kit, the soak test and the classes of cases beside this one on each generation of the
 * stand-in. A process has only one libibverbs, so they run in child JVMs.
 */
class EfaTest {
  static final List<String> QUICK_JVM =
      List.of("--enable-native-access=ALL-UNNAMED", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1");

  @Tag("efa")
  static class Kit extends DriverConformance {
    @Override
    protected String device() {
      return "fabric:efa";
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"send", "read", "write"})
  void keepsEveryRuleAndRepeatsNoFault(String generation) {
    String[] arguments = {
      "run",
      "efa",
      "",
      Kit.class.getName(),
      TransferCases.class.getName(),
      PeerCases.class.getName()
    };
    List<String> tests = ChildJvm.of(QUICK_JVM, TestMain.class, arguments);

    String output =
        Command.run(FakeEfa.run(tests, "--generation", generation, "--timeout", "600000"))
            .succeeded();

    assertThat(output)
        .contains("A dma-buf moves exact bytes")
        .doesNotContain("Cannot", "fake-efa:");
  }

  @Test
  void worksWithFirmwareThatCannotSignal() {
    List<String> tests =
        ChildJvm.of(QUICK_JVM, TestMain.class, "run", "efa", "", TransferCases.class.getName());

    Command.run(FakeEfa.run(tests, "--generation", "send", "--no-events")).succeeded();
  }

  @ParameterizedTest
  @ValueSource(strings = {"send", "read", "write"})
  void soaks(String generation) {
    String operations = System.getProperty("pindown.test.soak", "3000");
    // A fixed heap and one malloc arena, so that the JVM's own mappings hold still.
    List<String> options =
        List.of(
            "--enable-native-access=ALL-UNNAMED",
            "-Xms256m",
            "-Xmx256m",
            "-XX:TieredStopAtLevel=1");
    List<String> soak = ChildJvm.of(options, Soak.class, "fabric:efa", operations);
    Duration limit = Duration.ofMinutes(4).plusMillis(5 * Long.parseLong(operations));

    String output =
        Command.run(
                FakeEfa.run(soak, "--generation", generation),
                Map.of("MALLOC_ARENA_MAX", "1"),
                limit)
            .succeeded();

    assertThat(output)
        .contains("operations=" + operations)
        .doesNotContain("WARNING", "SEVERE", "fake-efa:");
  }
}
