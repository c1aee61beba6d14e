package io.pindown.it.memory;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs {@link Soak}. The long form is {@code -Dpindown.test.soak=1000000}. */
class SoakTest {
  @ParameterizedTest
  @ValueSource(strings = {"sim?pinning=kernel&fork=legacy", "fabric:tcp?peerTimeoutMs=60000"})
  @Timeout(value = 1, unit = TimeUnit.DAYS) // In effect none: the limit below applies.
  void mixedOperationsFromEightThreadsMoveNoWrongByteAndLeaveNothingBehind(String device) {
    String operations = System.getProperty("pindown.test.soak", "20000");
    // A fixed heap and one malloc arena, so that the JVM's own mappings hold still.
    List<String> options = List.of("--enable-native-access=ALL-UNNAMED", "-Xms256m", "-Xmx256m");
    List<String> soak = ChildJvm.of(options, Soak.class, device, operations);
    // A millisecond for each operation, which is about four times what one takes on two cores.
    Duration limit = Duration.ofMinutes(4).plusMillis(Long.parseLong(operations));
    String output =
        Command.run(ChildJvm.unprivileged(8 << 20, soak), Map.of("MALLOC_ARENA_MAX", "1"), limit)
            .succeeded();
    System.out.print(output);
    assertThat(output).contains("operations=" + operations).doesNotContain("WARNING", "SEVERE");
  }
}
