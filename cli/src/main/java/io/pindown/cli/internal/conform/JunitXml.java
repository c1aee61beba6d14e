package io.pindown.cli.internal.conform;

import io.pindown.cli.internal.conform.ConformReport.DeviceRun;
import io.pindown.cli.internal.conform.ConformReport.RuleRun;
import io.pindown.cli.internal.output.Xml;
import io.pindown.testkit.runner.Outcome;
import java.util.Locale;

/** Writes the results of {@code conform} as CI servers read them: a suite for each device. */
final class JunitXml {
  private JunitXml() {}

  static String of(ConformReport report) {
    Xml xml = new Xml();
    xml.open("testsuites", "name", "pindown conform");
    for (DeviceRun run : report.devices()) {
      int errors = run.error() == null ? 0 : 1;
      xml.open(
          "testsuite",
          "name",
          run.device(),
          "tests",
          run.results().size() + errors,
          "failures",
          run.count(Outcome.FAILED),
          "errors",
          errors,
          "skipped",
          run.count(Outcome.NOT_APPLICABLE),
          "time",
          seconds(run.results().stream().mapToDouble(RuleRun::seconds).sum()));
      xml.open("properties");
      xml.leaf("property", "", "name", "seed", "value", report.seed());
      xml.close("properties");
      if (run.error() != null) {
        xml.open("testcase", "classname", run.device(), "name", "Opens");
        xml.leaf("error", run.error(), "message", run.error());
        xml.close("testcase");
      }
      run.results().forEach(result -> testCase(xml, run.device(), result));
      xml.close("testsuite");
    }
    xml.close("testsuites");
    return xml.toString();
  }

  private static void testCase(Xml xml, String device, RuleRun result) {
    String name = "Rule " + result.rule() + ": " + result.title();
    xml.open("testcase", "classname", device, "name", name, "time", seconds(result.seconds()));
    String message = result.message();
    switch (result.outcome()) {
      case FAILED ->
          xml.leaf("failure", message, "message", message.lines().findFirst().orElse(""));
      case NOT_APPLICABLE -> xml.leaf("skipped", "", "message", message);
      case REFUSED -> xml.leaf("system-out", "Refused cleanly. " + message);
      case PASSED -> {
        if (!result.notes().isEmpty()) {
          xml.leaf("system-out", "Passed with notes. " + message);
        }
      }
    }
    xml.close("testcase");
  }

  private static String seconds(double seconds) {
    return String.format(Locale.ROOT, "%.3f", seconds);
  }
}
