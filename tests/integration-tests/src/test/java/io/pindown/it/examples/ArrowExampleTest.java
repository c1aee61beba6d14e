package io.pindown.it.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.examples.arrow.ArrowExample;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.RunningProcess;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The Arrow example, as two processes over {@code fabric:tcp} on loopback. */
class ArrowExampleTest {
  private static List<String> example(String... arguments) {
    List<String> options =
        List.of("--enable-native-access=ALL-UNNAMED", "--sun-misc-unsafe-memory-access=allow");
    return ChildJvm.of(options, ArrowExample.class, arguments);
  }

  @ParameterizedTest
  @CsvSource({"100000, '[99999, name 99999]'", "0, '[null, null]'"})
  void theReceiverHasTheSendersBytesInRegisteredMemory(String rows, String lastRow)
      throws Exception {
    try (RunningProcess sender =
        new RunningProcess(example("send", "--device=fabric:tcp", "--port=0", "--rows=" + rows))) {
      String port = sender.await("Waiting on port (\\d+)");

      String received =
          Command.run(example("receive", "--device=fabric:tcp", "--port=" + port)).succeeded();

      String sent = sender.await("Sent (.*)");
      assertThat(sent).startsWith(rows + " rows").endsWith(lastRow);
      assertThat(received.strip()).isEqualTo("Received " + sent);
      assertThat(sender.awaitEnd().succeeded().lines()).hasSize(2);
    }
  }
}
