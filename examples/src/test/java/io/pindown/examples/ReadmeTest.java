package io.pindown.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class ReadmeTest {
  @Test
  void theReadmeShowsTheProgramThatIsRun() throws IOException {
    String readme = Files.readString(Path.of("../README.md"));
    int start = readme.indexOf("  var address");
    String shown = readme.substring(start, readme.indexOf("}\n```", start));

    assertThat(Files.readString(Path.of("src/main/java/io/pindown/examples/Hello.java")))
        .contains(shown.indent(2));
    assertThat(shown).contains("Pindown.load()");
  }
}
