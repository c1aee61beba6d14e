package io.pindown.testkit.runner;

import static io.pindown.testkit.runner.Violation.requireEqual;

import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.name.DeviceName;
import io.pindown.driver.sim.ScriptedMemory;
import io.pindown.ffi.internal.os.Libc;
import java.time.Duration;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The base of the classes that check rules. Each check of a device runs on a new instance.
 *
 * <p>A check is one part, or consists of several. A part has a domain of its own, and first says
 * what it needs; if it cannot have that, it ends with a note and the next part runs. The rule
 * passes if some part ran to its end and none failed.
 */
@SuppressWarnings("NullAway.Init") // start sets the fields
abstract class Trial extends Probe {
  private final Set<Note> notes = new LinkedHashSet<>();
  private Pindown pindown;
  private DeviceName name;
  private Device opened;
  private int parts;
  private boolean checked;

  /** Runs a rule's check. It throws if the rule is broken. */
  final Result start(Pindown pindown, String name, Rule rule, Runnable check) {
    long start = System.nanoTime();
    this.pindown = pindown;
    this.name = DeviceName.parse(name);
    try (Device own = pindown.open(name)) {
      opened = own;
      part(check);
    }
    List<Note> sorted = notes.stream().sorted(Comparator.comparing(Note::kind)).toList();
    boolean refused = notes.stream().anyMatch(note -> note.kind() == Note.Kind.REFUSED);
    Outcome outcome = checked ? Outcome.PASSED : refused ? Outcome.REFUSED : Outcome.NOT_APPLICABLE;
    String message = sorted.stream().map(Note::text).distinct().collect(Collectors.joining("; "));
    Duration duration = Duration.ofNanos(System.nanoTime() - start);
    return new Result(rule, outcome, message, duration, sorted, Optional.empty());
  }

  final void part(Runnable part) {
    int number = ++parts;
    try {
      run(() -> newDomain(opened), part);
      // A check that consists of parts counts only through them.
      checked |= parts == number;
    } catch (Skip skip) {
      note(skip.kind, String.valueOf(skip.getMessage()));
    }
  }

  /** Returns a domain whose close requires that all its registrations could be undone. */
  final Domain newDomain(Device on) {
    Domain fresh = on.newDomain();
    own(() -> requireEqual(0L, fresh.stats().registrations(), "The number of regions left"));
    return own(fresh);
  }

  final void note(Note.Kind kind, String text) {
    notes.add(new Note(kind, text));
  }

  /** Returns whether bytes can be moved, and notes it if not. */
  final boolean hasEndpoints() {
    if (!capabilities.endpoints()) {
      note(Note.Kind.NOT_EXERCISED, NO_ENDPOINTS);
    }
    return capabilities.endpoints();
  }

  /** Ends the part unless the kit can map memory itself. */
  static void needLinux() {
    Optional<String> problem = Libc.unavailable();
    if (problem.isPresent()) {
      throw new Skip(Note.Kind.NOT_EXERCISED, "no mappings of its own, because " + problem.get());
    }
  }

  final Planner needModel() {
    String why = "no plan was checked, because the driver has no model";
    return Planner.of(pindown, name, device)
        .orElseThrow(() -> new Skip(Note.Kind.NOT_EXERCISED, why));
  }

  /** Moves the part to the same device over scripted memory, or ends it. */
  final ScriptedMemory needScripted(ScriptedMemory memory) {
    if (!reopenOn(memory)) {
      throw new Skip(Note.Kind.NOT_EXERCISED, "no scripted memory, which needs a simulated device");
    }
    return memory;
  }

  final boolean reopenOn(ScriptedMemory memory) {
    return reopen(name.without("pinning"::equalsIgnoreCase).with(memory.option()));
  }

  /** Moves the part to the same device with another option, if it is simulated and has that. */
  final boolean reopenWith(String option) {
    return reopen(name.with(option));
  }

  private boolean reopen(DeviceName other) {
    if (isHardware()) {
      return false;
    }
    try {
      moveTo(newDomain(own(pindown.open(other.toString()))));
      return true;
    } catch (PindownException e) {
      if (e.reason() != Reason.INVALID_ARGUMENT) {
        throw e;
      }
      return false;
    }
  }

  final boolean isHardware() {
    return pindown.devices().stream()
        .anyMatch(each -> each.name().equals(opened.name()) && each.isHardware());
  }

  /** Notes a shortfall, and returns true, if nothing can keep this adapter's closed keys dead. */
  final boolean mayReuseKeys(String consequence) {
    boolean unavoidable = capabilities.reusesKeys() && !capabilities.iovas();
    if (unavoidable) {
      note(Note.Kind.SHORTFALL, "the adapter takes no IOVA, and gave a closed key " + consequence);
    }
    return unavoidable;
  }
}
