package io.pindown.cli.internal.conform;

import io.pindown.cli.internal.command.Report;
import io.pindown.cli.internal.output.Table;
import io.pindown.cli.internal.output.Table.Cell;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Terminal.Style;
import io.pindown.cli.internal.output.Words;
import io.pindown.testkit.runner.Note;
import io.pindown.testkit.runner.Outcome;
import io.pindown.testkit.runner.Result;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The result of {@code conform}. The seed is text, since a JSON number cannot hold 64 bits. */
record ConformReport(String seed, List<DeviceRun> devices, boolean complete, boolean passed)
    implements Report {
  record RuleRun(
      int rule, String title, Outcome outcome, String message, double seconds, List<Note> notes) {
    RuleRun(Result result) {
      this(
          result.rule().number(),
          result.rule().title(),
          result.outcome(),
          result.message(),
          (double) result.duration().toMillis() / 1000,
          result.notes());
    }
  }

  /** One device's results, or the error that kept the kit from running on it. */
  record DeviceRun(
      String device,
      boolean complete,
      boolean passed,
      @Nullable String error,
      List<RuleRun> results) {
    static DeviceRun of(String device, List<Result> results) {
      boolean passed = results.stream().noneMatch(result -> result.outcome() == Outcome.FAILED);
      boolean complete =
          results.stream()
              .map(Result::outcome)
              .allMatch(outcome -> outcome == Outcome.PASSED || outcome == Outcome.FAILED);
      return new DeviceRun(
          device, complete, passed, null, results.stream().map(RuleRun::new).toList());
    }

    static DeviceRun failed(String device, String error) {
      return new DeviceRun(device, false, false, error, List.of());
    }

    long count(Outcome outcome) {
      return results.stream().filter(result -> result.outcome() == outcome).count();
    }
  }

  static ConformReport of(long seed, List<DeviceRun> runs) {
    return new ConformReport(
        Long.toString(seed),
        runs,
        runs.stream().allMatch(DeviceRun::complete),
        runs.stream().allMatch(DeviceRun::passed));
  }

  @Override
  public void print(Terminal terminal) {
    printTable(terminal);
    printNotes(terminal);
    for (DeviceRun run : devices) {
      if (run.error() != null) {
        terminal.line("");
        terminal.line(Style.BAD, run.device() + " could not be tested");
        terminal.line(run.error().indent(2));
      }
      for (RuleRun result : run.results()) {
        if (result.outcome() == Outcome.FAILED) {
          terminal.line("");
          terminal.line(Style.BAD, run.device() + " breaks rule " + result.rule());
          terminal.line(result.message().indent(2));
        }
      }
    }
    terminal.line("");
    printVerdict(terminal);
  }

  @Override
  public boolean succeeded() {
    return passed;
  }

  private void printVerdict(Terminal terminal) {
    String tested = Words.count(devices.size(), "device");
    if (!passed) {
      List<String> failed =
          devices.stream().filter(run -> !run.passed()).map(DeviceRun::device).toList();
      String repeat = count(Outcome.FAILED) > 0 ? " Repeat it with --seed " + seed + "." : "";
      terminal.line(Style.BAD, "FAILED on " + String.join(", ", failed) + "." + repeat);
    } else if (complete && partialPasses() > 0) {
      terminal.line(
          Style.GOOD,
          "Passed on %s, with seed %s; %s with notes."
              .formatted(tested, seed, Words.count(partialPasses(), "check")));
    } else if (complete) {
      terminal.line(Style.GOOD, "Passed on %s, with seed %s.".formatted(tested, seed));
    } else {
      terminal.line(
          Style.WARNING,
          "Passed on %s as far as %s can be checked, with seed %s: %s passed, %d could not run."
              .formatted(
                  tested,
                  devices.size() == 1 ? "it" : "they",
                  seed,
                  Words.count(count(Outcome.PASSED), "check"),
                  count(Outcome.REFUSED) + count(Outcome.NOT_APPLICABLE)));
    }
  }

  private long partialPasses() {
    return devices.stream()
        .flatMap(run -> run.results().stream())
        .filter(result -> result.outcome() == Outcome.PASSED && !result.notes().isEmpty())
        .count();
  }

  private long count(Outcome outcome) {
    return devices.stream().mapToLong(run -> run.count(outcome)).sum();
  }

  private void printTable(Terminal terminal) {
    List<DeviceRun> ran = devices.stream().filter(run -> run.error() == null).toList();
    if (ran.isEmpty()) {
      return;
    }
    List<String> heading = new ArrayList<>(List.of("RULE"));
    ran.forEach(run -> heading.add(run.device()));
    heading.add("");
    Table table = new Table().heading(heading.toArray(String[]::new));
    for (int index = 0; index < ran.getFirst().results().size(); index++) {
      RuleRun rule = ran.getFirst().results().get(index);
      List<Cell> row =
          new ArrayList<>(List.of(new Cell(Style.PLAIN, Integer.toString(rule.rule()))));
      for (DeviceRun run : ran) {
        row.add(cell(run.results().get(index)));
      }
      row.add(new Cell(Style.PLAIN, rule.title()));
      table.row(row);
    }
    table.print(terminal);
  }

  /** Prints each note once, with the devices that have it if several were tested. */
  private void printNotes(Terminal terminal) {
    Map<Integer, Map<Note, List<String>>> byRule = new TreeMap<>();
    for (DeviceRun run : devices) {
      for (RuleRun result : run.results()) {
        for (Note note : result.notes()) {
          byRule
              .computeIfAbsent(result.rule(), _ -> new LinkedHashMap<>())
              .computeIfAbsent(note, _ -> new ArrayList<>())
              .add(run.device());
        }
      }
    }
    if (byRule.isEmpty()) {
      return;
    }
    Table table = new Table().heading("RULE", "NOTE", "");
    byRule.forEach((rule, notes) ->
        notes.forEach((note, names) ->
            table.row(
                rule,
                cell(note.kind()),
                (devices.size() > 1 ? String.join(", ", names) + ": " : "") + note.text())));
    terminal.line("");
    table.print(terminal);
    terminal.line("");
    terminal.line(
        "ok*: passed, apart from its notes. refused: not supported, and refused cleanly. n/a: not tested.");
  }

  private static Cell cell(Note.Kind kind) {
    return kind == Note.Kind.SHORTFALL
        ? new Cell(Style.WARNING, "falls short")
        : new Cell(Style.PLAIN, Words.of(kind).replace('-', ' '));
  }

  private static Cell cell(RuleRun result) {
    return switch (result.outcome()) {
      case PASSED -> new Cell(Style.GOOD, result.notes().isEmpty() ? "ok" : "ok*");
      case REFUSED -> new Cell(Style.PLAIN, "refused");
      case NOT_APPLICABLE -> new Cell(Style.PLAIN, "n/a");
      case FAILED -> new Cell(Style.BAD, "FAILED");
    };
  }
}
