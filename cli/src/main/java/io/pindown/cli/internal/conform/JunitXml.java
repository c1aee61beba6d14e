package io.pindown.cli.internal.conform;

import io.pindown.cli.internal.output.Xml;
import io.pindown.testkit.runner.Outcome;
import io.pindown.testkit.runner.Result;

/** Writes the results of {@code conform} as CI servers read them: a suite for each device. */
final class JunitXml {
  private JunitXml() {}

  static String of(ConformReport report) {
    Xml xml = new Xml();
    xml.add("<testsuites name='pindown conform'>");
    for (DeviceRun run : report.devices()) {
      int errors = run.error() == null ? 0 : 1;
      xml.add(
          "<testsuite name='%s' tests='%d' failures='%d' errors='%d' skipped='%d' time='%.3f'>",
          run.device(),
          run.results().size() + errors,
          run.count(Outcome.FAILED),
          errors,
          run.count(Outcome.NOT_APPLICABLE),
          run.results().stream().mapToDouble(DeviceRun::seconds).sum());
      xml.add("<properties><property name='seed' value='%s'/></properties>", report.seed());
      if (run.error() != null) {
        xml.add("<testcase classname='%s' name='Opens'>", run.device());
        xml.add("<error message='%1$s'>%1$s</error></testcase>", run.error());
      }
      run.results().forEach(result -> testCase(xml, run.device(), result));
      xml.add("</testsuite>");
    }
    xml.add("</testsuites>");
    return xml.toString();
  }

  private static void testCase(Xml xml, String device, Result result) {
    String name = "Rule " + result.rule().number() + ": " + result.rule().title();
    double seconds = DeviceRun.seconds(result);
    xml.add("<testcase classname='%s' name='%s' time='%.3f'>", device, name, seconds);
    String message = result.message();
    switch (result.outcome()) {
      case FAILED ->
          xml.add("<failure message='%s'>%s</failure>", message.split("\n", 2)[0], message);
      case NOT_APPLICABLE -> xml.add("<skipped message='%s'/>", message);
      case REFUSED -> xml.add("<system-out>Refused cleanly. %s</system-out>", message);
      case PASSED -> {
        if (!result.notes().isEmpty()) {
          xml.add("<system-out>Passed with notes. %s</system-out>", message);
        }
      }
    }
    xml.add("</testcase>");
  }
}
