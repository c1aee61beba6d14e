package io.pindown.cli.internal.conform;

import io.pindown.cli.internal.output.Json;
import io.pindown.testkit.runner.Outcome;
import io.pindown.testkit.runner.Result;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One device's results, or the error that kept the kit from running on it. */
record DeviceRun(String device, @Nullable String error, List<Result> results) {
  static DeviceRun failed(String device, String error) {
    return new DeviceRun(device, error, List.of());
  }

  static double seconds(Result result) {
    return (double) result.duration().toMillis() / 1000;
  }

  long count(Outcome outcome) {
    return results.stream().filter(result -> result.outcome() == outcome).count();
  }

  boolean passed() {
    return error == null && count(Outcome.FAILED) == 0;
  }

  boolean complete() {
    return error == null && count(Outcome.PASSED) + count(Outcome.FAILED) == results.size();
  }

  Json json() {
    return new Json()
        .with("device", device)
        .with("complete", complete())
        .with("passed", passed())
        .with("error", error)
        .with("results", results, DeviceRun::json);
  }

  private static Json json(Result result) {
    return new Json()
        .with("rule", result.rule().number())
        .with("title", result.rule().title())
        .with("outcome", result.outcome())
        .with("message", result.message())
        .with("seconds", seconds(result))
        .with("notes", result.notes());
  }
}
