package io.pindown.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.inject.Module;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.guice.PindownModule;
import io.pindown.spi.Driver;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class EveryCommandTest {
  private static final String ESCAPE = "\033";

  private record Described(String description) implements Driver {
    @Override
    public int spiVersion() {
      return SPI_VERSION;
    }

    @Override
    public String name() {
      return "described";
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"devices", "verify", "ping", "plan", "doctor", "conform"})
  void helpHasAnExampleTheSharedOptionsAndTheExitCodes(String command) {
    Run run = Run.of(command, "--help");

    assertThat(run.code()).isZero();
    assertThat(run.out())
        .contains("Examples:\n  pindown " + command, "--json", "--plugins", "Exit codes");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          verfy                                   | 2 | Did you mean
          verify --size lots                      | 2 | 'lots' is not a size
          verify --size 0                         | 2 | at least 1 byte
          verify --size 15E                       | 3 | Choose a smaller --size
          verify --device nic9                    | 2 | sim
          verify --device sim?colour=red          | 2 | Valid options
          devices --plugins no/such/folder        | 2 | no/such/folder
          plan                                    | 2 | Say what to plan for
          plan --size 1M --extents 0+4K           | 2 | does not go with
          plan --size 1M --pages huge             | 2 | small, thp, hugetlb
          plan --size 1P --pages hugetlb          | 3 | hugetlb
          plan --extents 0x1000+100               | 2 | not whole host pages
          plan --extents 0x1000+4K --length 8K    | 2 | the extents hold 1
          plan --extents 0x1000+4K --driver nope  | 2 | efa
          plan --extents 0+4E,0+4E                | 2 | 8 EiB
          plan --extents missing.csv              | 2 | No such file
          ping                                    | 2 | on one machine
          ping --listen :1 localhost:2            | 2 | not both
          ping --listen :0 --sizes 8              | 2 | without --listen
          ping localhost:0                        | 2 | only for --listen
          ping localhost:65536                    | 2 | is not HOST:PORT
          ping localhost --once                   | 2 | goes with --listen
          ping localhost --sizes 8,65M            | 2 | from 1 byte to 64 MiB
          ping localhost --sizes 4,096            | 2 | without thousands separators
          ping localhost --timeout soon           | 2 | is not a duration
          ping localhost --seconds 0              | 2 | is not a time
          plan --extents 0+4K --host-page-size 0  | 2 | power of two
          conform --all --device sim              | 2 | not both
          conform --device sim --device nic9      | 2 | nic9
          conform --seed x                        | 2 | not a 64-bit number
          plan --extents 0+4K --svg no/such/a.svg | 2 | no folder
          plan --extents 0+4K --svg -             | 2 | not to standard output
          verify --size 1.1M                      | 2 | not a whole number of bytes
          """)
  void aMistakeGetsItsCauseAndNoStackTrace(String arguments, int code, String cause) {
    Run run = Run.line(arguments + " --json");

    assertThat(run.code()).as(run.err()).isEqualTo(code);
    assertThat(run.err()).contains(cause).doesNotContain("\tat ", "Exception");
    assertThat(run.json().getAsJsonObject("error").get("message").getAsString()).contains(cause);
  }

  @Test
  void noCommandListsTheCommands() {
    Run run = Run.of();

    assertThat(run.code()).isEqualTo(2);
    assertThat(run.err()).contains("devices", "verify", "plan", "doctor");
  }

  @Test
  void colourAndLiveProgressAreOnlyForATerminal() {
    Run piped = Run.line("verify --device sim?pinning=none");
    Run terminal = Run.of(_ -> {}, true, "verify", "--device", "sim?pinning=none");

    assertThat(piped.out() + piped.err()).doesNotContain(ESCAPE, "\r");
    assertThat(terminal.out()).contains(ESCAPE + "[32mpassed");
    assertThat(terminal.err()).contains("cache: read").endsWith("\r" + ESCAPE + "[K");
    assertThat(Run.of(_ -> {}, true, "--json", "devices").rows("devices")).isNotEmpty();
  }

  @Test
  void aDriversTextCannotSteerTheTerminalOrBreakTheJson() {
    String text = ESCAPE + "[2J \"quoted\" \\ <b>";
    Module driver =
        binder -> PindownModule.drivers(binder).addBinding().toInstance(new Described(text));

    assertThat(Run.of(driver, false, "devices").out())
        .contains("\\u001b[2J")
        .doesNotContain(ESCAPE);
    assertThat(Run.of(driver, false, "devices", "--json").rows("drivers"))
        .extracting(row -> row.get("description").getAsString())
        .contains(text);
  }

  @Test
  void outputThatCannotBeWrittenIsNoSuccess() throws IOException {
    Writer broken = Writer.nullWriter();
    broken.close();
    Terminal terminal =
        new Terminal(new PrintWriter(broken), new PrintWriter(new StringWriter()), false, false);

    assertThat(Main.run(terminal, _ -> {}, "devices")).isEqualTo(3);
  }

  @Test
  void pluginsAreLoadedAndOneForAnotherSpiIsRefusedByName(@TempDir Path folder) throws IOException {
    plugin(folder, "Fresh", Driver.SPI_VERSION);
    plugin(folder, "Stale", 99);

    Run run = Run.of("devices", "--plugins", folder.toString());

    assertThat(run.words())
        .contains("fresh no From a jar No devices, because")
        .containsPattern("(?i)stale.*Not loaded.*99");
    assertThat(Run.of("--plugins", folder.toString(), "doctor").words())
        .containsPattern("Loaded: [^.]*fresh")
        .containsPattern("(?i)stale is not loaded");
  }

  private static void plugin(Path folder, String name, int spiVersion) throws IOException {
    Path source =
        Files.writeString(
            folder.resolve(name + ".java"),
            """
            public class %s implements io.pindown.spi.Driver {
              public int spiVersion() { return %d; }
              public String name() { return getClass().getName().toLowerCase(); }
              public String description() { return "From a jar"; }
            }
            """
                .formatted(name, spiVersion));
    assertThat(
            ToolProvider.getSystemJavaCompiler()
                .run(null, null, null, "-proc:none", source.toString()))
        .isZero();
    try (JarOutputStream jar =
        new JarOutputStream(Files.newOutputStream(folder.resolve(name + ".jar")))) {
      jar.putNextEntry(new JarEntry(name + ".class"));
      Files.copy(folder.resolve(name + ".class"), jar);
      jar.putNextEntry(new JarEntry("META-INF/services/" + Driver.class.getName()));
      jar.write(name.getBytes(UTF_8));
    }
  }
}
