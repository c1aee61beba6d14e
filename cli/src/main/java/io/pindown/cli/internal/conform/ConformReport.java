package io.pindown.cli.internal.conform;

import io.pindown.cli.internal.command.Report;
import io.pindown.cli.internal.output.Json;
import io.pindown.cli.internal.output.Table;
import io.pindown.cli.internal.output.Table.Cell;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Terminal.Style;
import io.pindown.cli.internal.output.Words;
import io.pindown.testkit.runner.Note;
import io.pindown.testkit.runner.Outcome;
import io.pindown.testkit.runner.Result;
import io.pindown.testkit.runner.Rule;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.Predicate;

/** The result of {@code conform}. */
record ConformReport(long seed, List<DeviceRun> devices) implements Report {
  private static final String LEGEND =
      "ok*: passed, apart from its notes. refused: not supported, and refused cleanly. n/a: not tested.";

  @Override
  public boolean passed() {
    return devices.stream().allMatch(DeviceRun::passed);
  }

  @Override
  public Json json() {
    return new Json()
        .with("seed", Long.toString(seed)) // a JSON number cannot hold 64 bits
        .with("devices", devices, run -> run.json())
        .with("complete", devices.stream().allMatch(DeviceRun::complete))
        .with("passed", passed());
  }

  @Override
  public void print(Terminal terminal) {
    List<DeviceRun> ran = devices.stream().filter(run -> run.error() == null).toList();
    if (!ran.isEmpty()) {
      printRules(ran, terminal);
    }
    for (DeviceRun run : devices) {
      if (run.error() != null) {
        terminal.section().print(Style.BAD, "%s could not be tested", run.device());
        terminal.print(run.error().indent(2));
      }
      for (Result result : run.results()) {
        if (result.outcome() == Outcome.FAILED) {
          terminal
              .section()
              .print(Style.BAD, "%s breaks rule %d", run.device(), result.rule().number());
          terminal.print(result.message().indent(2));
        }
      }
    }
    printVerdict(terminal.section());
  }

  /** Prints the outcomes by rule and device, and then each note once, with its devices. */
  private void printRules(List<DeviceRun> ran, Terminal terminal) {
    List<String> titles = new ArrayList<>(List.of("RULE", ""));
    titles.addAll(1, ran.stream().map(DeviceRun::device).toList());
    Table outcomes = new Table(titles.toArray(String[]::new));
    Table notes = new Table("RULE", "NOTE", "");
    for (int index = 0; index < ran.getFirst().results().size(); index++) {
      Rule rule = ran.getFirst().results().get(index).rule();
      List<Object> row = new ArrayList<>(List.of(rule.number()));
      Map<Note, StringJoiner> noted = new LinkedHashMap<>();
      for (DeviceRun run : ran) {
        Result result = run.results().get(index);
        row.add(cell(result));
        for (Note note : result.notes()) {
          noted.computeIfAbsent(note, _ -> new StringJoiner(", ", "", ": ")).add(run.device());
        }
      }
      row.add(rule.title());
      outcomes.row(row.toArray());
      noted.forEach((note, names) ->
          notes.row(rule.number(), cell(note), (devices.size() > 1 ? names : "") + note.text()));
    }
    terminal.print(outcomes);
    if (count(result -> !result.notes().isEmpty()) > 0) {
      terminal.section().print(notes);
      terminal.section().print(LEGEND);
    }
  }

  private void printVerdict(Terminal terminal) {
    String tested = Words.count(devices.size(), "device");
    long good = count(result -> result.outcome() == Outcome.PASSED);
    if (!passed()) {
      List<String> failed =
          devices.stream().filter(run -> !run.passed()).map(DeviceRun::device).toList();
      boolean broken = count(result -> result.outcome() == Outcome.FAILED) > 0;
      String repeat = broken ? " Repeat it with --seed " + seed + "." : "";
      terminal.print(Style.BAD, "FAILED on %s.%s", String.join(", ", failed), repeat);
    } else if (devices.stream().allMatch(DeviceRun::complete)) {
      long noted = count(result -> !result.notes().isEmpty());
      String notes = noted == 0 ? "" : "; " + Words.count(noted, "check") + " with notes";
      terminal.print(Style.GOOD, "Passed on %s, with seed %d%s.", tested, seed, notes);
    } else {
      String far = "as far as " + (devices.size() == 1 ? "it" : "they") + " can be checked";
      String counts =
          Words.count(good, "check") + " passed, " + (count(_ -> true) - good) + " could not run";
      terminal.print(
          Style.WARNING, "Passed on %s %s, with seed %d: %s.", tested, far, seed, counts);
    }
  }

  private long count(Predicate<Result> kind) {
    return devices.stream().flatMap(run -> run.results().stream()).filter(kind).count();
  }

  private static Cell cell(Note note) {
    return note.kind() == Note.Kind.SHORTFALL
        ? new Cell(Style.WARNING, "falls short")
        : new Cell(Style.PLAIN, Words.of(note.kind()).replace('-', ' '));
  }

  private static Cell cell(Result result) {
    return switch (result.outcome()) {
      case PASSED -> new Cell(Style.GOOD, result.notes().isEmpty() ? "ok" : "ok*");
      case REFUSED -> new Cell(Style.PLAIN, "refused");
      case NOT_APPLICABLE -> new Cell(Style.PLAIN, "n/a");
      case FAILED -> new Cell(Style.BAD, "FAILED");
    };
  }
}
