package io.pindown.it.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.examples.AdoptDomain;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The examples that need real keys. */
@Tag("guest")
class ExamplesOnSoftRoceTest {
  @Test
  void theAdoptionExampleGetsAKeyAndGivesTheDomainBack() throws Throwable {
    PrintStream console = System.out;
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    System.setOut(new PrintStream(output, true, StandardCharsets.UTF_8));
    try {
      new AdoptDomain().main();
    } finally {
      System.setOut(console);
    }
    assertThat(output.toString(StandardCharsets.UTF_8))
        .containsPattern("On rxe0: .*length = 8192, .lkey = 0x[1-9a-f]");
  }
}
