package io.pindown.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class ReadmeTest {
  @Test
  void theReadmeShowsTheQuickStartThatIsRun() throws IOException {
    String readme = Files.readString(Path.of("../README.md"));
    int start = readme.indexOf("  try (");
    String shown = readme.substring(start, readme.indexOf("}\n```", start));

    assertThat(Files.readString(Path.of("src/main/java/io/pindown/examples/QuickStart.java")))
        .contains(shown.indent(2));
    assertThat(shown).contains("Pindown.load()");
  }
}
