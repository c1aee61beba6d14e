package io.pindown.cli.internal.conform;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.Gson;
import io.pindown.cli.internal.Documents;
import io.pindown.cli.internal.Main;
import io.pindown.cli.internal.Run;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.testkit.runner.Conformance;
import io.pindown.testkit.runner.Note;
import io.pindown.testkit.runner.Outcome;
import io.pindown.testkit.runner.Result;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.w3c.dom.Document;
import org.w3c.dom.Element;

class ConformTest {
  @Test
  void aSoundDevicePassesEveryRule() {
    Run run = Run.line("conform --json --seed -5 --device sim?pinning=none");

    assertThat(run.code()).as(run.toString()).isZero();
    assertThat(run.json().get("seed").getAsString()).isEqualTo("-5");
    assertThat(run.rows("devices").getFirst().getAsJsonArray("results"))
        .hasSameSizeAs(Conformance.rules());
  }

  @Test
  void aBrokenDeviceFailsInTheTableAndInTheJunitXml(@TempDir Path folder) throws Exception {
    Path report = folder.resolve("report.xml");
    String device = "sim?pinning=none&corruptTransfer=1";

    Run run = Run.of("conform", "--device", device, "--junit", report.toString());

    assertThat(run.code()).isEqualTo(1);
    assertThat(run.out())
        .containsPattern("\\n\\d+ +FAILED")
        .contains(device + " breaks rule", "Repeat it with --seed");
    Document xml = Documents.parse(Files.readString(report));
    Element suite = (Element) xml.getElementsByTagName("testsuite").item(0);
    assertThat(suite.getAttribute("name")).isEqualTo(device);
    assertThat(xml.getElementsByTagName("testcase").getLength())
        .isEqualTo(Conformance.rules().size());
    assertThat(xml.getElementsByTagName("failure").getLength())
        .isPositive()
        .isEqualTo(Integer.parseInt(suite.getAttribute("failures")));
  }

  @Test
  void aDeviceThatCouldNotBeTestedIsAnErrorNotAPass() throws Exception {
    ConformReport report =
        new ConformReport(1, List.of(DeviceRun.failed("nic0", "<no> & \"why\"")));

    assertThat(report.passed()).isFalse();
    assertThat(
            Documents.parse(JunitXml.of(report))
                .getElementsByTagName("error")
                .item(0)
                .getTextContent())
        .isEqualTo("<no> & \"why\"");
  }

  @Test
  void aDeviceWithoutEndpointsPassesOnlyAsFarAsItCanBeChecked() {
    String line = "conform --device sim?pinning=none&endpoints=false";

    Run text = Run.line(line);
    Run json = Run.line(line + " --json");

    assertThat(text.code()).isZero();
    assertThat(text.out()).contains("Passed on 1 device as far as it can be checked");
    assertThat(json.json().get("complete").getAsBoolean()).isFalse();
    assertThat(json.rows("devices").getFirst().get("complete").getAsBoolean()).isFalse();
  }

  @Test
  void aPartialPassIsMarkedAndItsNotesAreShown() throws Exception {
    List<Note> notes =
        List.of(
            new Note(Note.Kind.SHORTFALL, "keys return"),
            new Note(Note.Kind.NOT_EXERCISED, "no fork"));
    Result partial =
        new Result(
            Conformance.rules().getFirst(),
            Outcome.PASSED,
            "no fork",
            Duration.ZERO,
            notes,
            Optional.empty());
    ConformReport report =
        new ConformReport(
            1,
            List.of(
                new DeviceRun("a", null, List.of(partial)),
                new DeviceRun("b", null, List.of(partial))));
    StringWriter out = new StringWriter();
    Terminal terminal = new Terminal(new PrintWriter(out), new PrintWriter(out), false, false);

    report.print(terminal);
    terminal.json(report.json());

    assertThat(out.toString().replaceAll("\\s+", " "))
        .contains(
            "1 ok* ok*",
            "1 falls short a, b: keys return",
            "1 not exercised a, b: no fork",
            "2 checks with notes",
            "{ \"kind\": \"not-exercised\", \"text\": \"no fork\" }");
    assertThat(JunitXml.of(report)).contains("Passed with notes. no fork");
  }

  @Test
  void aRunInWhichEveryRulePassedIsComplete() {
    Result passed =
        new Result(
            Conformance.rules().getFirst(),
            Outcome.PASSED,
            "",
            Duration.ZERO,
            List.of(),
            Optional.empty());
    ConformReport report =
        new ConformReport(1, List.of(new DeviceRun("nic0", null, List.of(passed))));

    assertThat(
            new Gson().toJsonTree(report.json()).getAsJsonObject().get("complete").getAsBoolean())
        .isTrue();
  }

  @ParameterizedTest
  @ValueSource(strings = {"--device=sim?pinning=kernel", "--all"})
  void aSmallMemlockLimitIsNotBlamedOnTheDriver(String devices) {
    Command run =
        Command.run(ChildJvm.unprivileged(64 << 10, ChildJvm.of(Main.class, "conform", devices)));

    assertThat(run.exitCode()).as(run.output()).isEqualTo(3);
    assertThat(run.output()).contains("ulimit -l").doesNotContain("is broken", "\tat ");
  }

  @Test
  void aPluginThatIsNotLoadedFailsConformAndIsShownByVerify(@TempDir Path folder) throws Exception {
    Files.writeString(folder.resolve("acme.jar"), "not a jar");
    String device = "--device=sim?pinning=none&endpoints=false";

    Run conform = Run.of("conform", "--plugins", folder.toString(), device);
    Run verify = Run.of("verify", "--plugins", folder.toString(), device);

    assertThat(conform.code()).isEqualTo(1);
    assertThat(conform.out()).contains("acme.jar", "Not loaded").doesNotContain("--seed");
    assertThat(verify.code()).isZero();
    assertThat(verify.err()).contains("acme.jar is not loaded: it cannot be read as a jar");
  }
}
