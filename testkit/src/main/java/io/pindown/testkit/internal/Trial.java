package io.pindown.testkit.internal;

import io.pindown.Capabilities;
import io.pindown.Device;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.name.DeviceName;
import io.pindown.driver.sim.ScriptedMemory;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.Memlock;
import io.pindown.spi.Sizes;
import io.pindown.testkit.runner.Note;
import io.pindown.testkit.runner.Outcome;
import io.pindown.testkit.runner.Result;
import io.pindown.testkit.runner.Rule;
import java.time.Duration;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One rule's check of one device. A check is made of parts, each of which needs something: the
 * device alone, scripted memory, a model or Linux. The rule passes if a part ran and none failed,
 * and notes list the parts that did not run.
 */
public final class Trial {
  private static final long LIMIT_SECONDS = 240;

  /** The memlock limit under which a sound driver passes. */
  private static final long MEMLOCK_NEEDED = 8 << 20;

  /** Ends the search through the causes of an exception if they form a cycle. */
  private static final int MOST_CAUSES = 32;

  private final Pindown pindown;
  private final DeviceName name;
  private final Device device;
  private final Random random;
  private final Set<Note> notes = new LinkedHashSet<>();
  private boolean checked;
  private boolean refused;

  private Trial(Pindown pindown, DeviceName name, Device device, Random random) {
    this.pindown = pindown;
    this.name = name;
    this.device = device;
    this.random = random;
  }

  /**
   * Checks one rule, on a thread of its own so that a driver that hangs fails.
   *
   * @throws PindownException if the machine's memlock limit is too small for the check
   */
  public static Result run(Pindown pindown, String device, long seed, int number) {
    Rule rule = Rules.rule(number);
    long start = System.nanoTime();
    FutureTask<Result> task =
        new FutureTask<>(() -> {
          try (Device opened = pindown.open(device)) {
            Random random = new Random(31 * seed + number);
            Trial trial = new Trial(pindown, DeviceName.parse(device), opened, random);
            Rules.check(number).accept(trial);
            return trial.result(rule, since(start));
          }
        });
    Thread thread = Thread.ofPlatform().daemon().name("pindown-rule-" + number).start(task);
    Throwable failure;
    try {
      return task.get(LIMIT_SECONDS, TimeUnit.SECONDS);
    } catch (ExecutionException e) {
      failure = e.getCause() == null ? e : e.getCause();
    } catch (TimeoutException _) {
      failure = new Violation("The check hangs: it has not ended in " + LIMIT_SECONDS + " s.");
      failure.setStackTrace(thread.getStackTrace());
      thread.interrupt();
    } catch (InterruptedException e) {
      thread.interrupt();
      Thread.currentThread().interrupt();
      throw new PindownException(Reason.INTERRUPTED, "The conformance run was interrupted.", e);
    }
    return failed(device, seed, rule, since(start), failure);
  }

  private static Duration since(long start) {
    return Duration.ofNanos(System.nanoTime() - start);
  }

  private static Result failed(
      String device, long seed, Rule rule, Duration duration, Throwable failure) {
    String symptom = Violation.describe(failure);
    Memlock memlock = Memlock.current();
    if (memlock.applies() && isMemlockLimit(failure)) {
      if (memlock.soft() < MEMLOCK_NEEDED) {
        throw new PindownException(
            Reason.MEMLOCK_LIMIT,
            ("Rule %d cannot be checked on %s: this machine's memlock limit is %s, which is too"
                    + " small. That is no fault of the driver. Raise it to %s or more.%s")
                .formatted(
                    rule.number(),
                    device,
                    Sizes.format(memlock.soft()),
                    Sizes.format(MEMLOCK_NEEDED),
                    Memlock.remedyLines()),
            failure);
      }
      symptom +=
          "\nThe memlock limit is enough for the kit alone: either the driver leaks pins, or"
              + " something else of this user holds some.";
    }
    String report =
        "Rule %d is broken on %s: %s.\n%s\nSeed: %d"
            .formatted(rule.number(), device, rule.title(), symptom, seed);
    return new Result(rule, Outcome.FAILED, report, duration, List.of(), Optional.of(failure));
  }

  private static boolean isMemlockLimit(Throwable failure) {
    return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
        .limit(MOST_CAUSES)
        .anyMatch(
            cause -> cause instanceof PindownException e && e.reason() == Reason.MEMLOCK_LIMIT);
  }

  Random random() {
    return random;
  }

  Device device() {
    return device;
  }

  Capabilities capabilities() {
    return device.capabilities();
  }

  /** Notes a part that could not run, and why. */
  void notExercised(String what) {
    notes.add(new Note(Note.Kind.NOT_EXERCISED, what));
  }

  /** Notes where the adapter does less than the rule asks, as its driver declares. */
  void shortfall(String what) {
    notes.add(new Note(Note.Kind.SHORTFALL, what));
  }

  /** Runs a part. One that ends in a clean refusal counts as that. */
  void part(Runnable part) {
    try {
      part.run();
      checked = true;
    } catch (Unsupported refusal) {
      refused = true;
      notes.add(new Note(Note.Kind.REFUSED, String.valueOf(refusal.getMessage())));
    }
  }

  /** Runs a part in a new domain of the device. */
  void onDevice(Consumer<Probe> part) {
    part(() -> Probe.use(device, random.nextLong(), part));
  }

  /** Returns whether bytes can be moved, and notes it if not. */
  boolean hasEndpoints() {
    if (!capabilities().endpoints()) {
      notExercised(Probe.NO_ENDPOINTS);
    }
    return capabilities().endpoints();
  }

  /** Returns whether the kit can map memory itself, and notes it if not. */
  boolean hasNativeCalls() {
    Optional<String> problem = Libc.unavailable();
    problem.ifPresent(why -> notExercised("no mappings of its own, because " + why));
    return problem.isEmpty();
  }

  /** Runs a part that maps memory itself. */
  void onLinux(Consumer<Probe> part) {
    if (hasNativeCalls()) {
      onDevice(part);
    }
  }

  /** Runs a part on the same device over scripted memory, which only a simulated one can do. */
  void onScripted(ScriptedMemory memory, BiConsumer<Probe, ScriptedMemory> part) {
    onScriptedDevice(
        memory,
        device -> Probe.use(device, random.nextLong(), probe -> part.accept(probe, memory)));
  }

  /** The same, for a part that makes its own domains. */
  void onScriptedDevice(ScriptedMemory memory, Consumer<Device> part) {
    onReopened(reopenOn(memory), "no scripted memory, which needs a simulated device", part);
  }

  /** Runs a part on a device that was opened for it, and closes that. */
  void onOther(Device reopened, Consumer<Probe> part) {
    try (reopened) {
      part(() -> Probe.use(reopened, random.nextLong(), part));
    }
  }

  /**
   * Runs a part on a device that was opened for it, and closes that; or notes that there is none.
   */
  void onReopened(Optional<Device> reopened, String otherwise, Consumer<Device> part) {
    if (reopened.isEmpty()) {
      notExercised(otherwise);
      return;
    }
    try (Device other = reopened.get()) {
      part(() -> part.accept(other));
    }
  }

  /** Runs a part on the driver's model, if it has one. */
  void onModel(Consumer<Planner> part) {
    Planner.of(pindown, name, device)
        .ifPresentOrElse(
            planner -> part(() -> part.accept(planner)),
            () -> notExercised("no plan was checked, because the driver has no model"));
  }

  /** Opens the device again over scripted memory, if it is simulated. */
  Optional<Device> reopenOn(ScriptedMemory memory) {
    return reopen(name.without("pinning"::equalsIgnoreCase).with(memory.option()));
  }

  /** Opens the device again with another option, if it is simulated and has that option. */
  Optional<Device> reopenWith(String option) {
    return reopen(name.with(option));
  }

  /** Returns whether the device's keys are real. */
  boolean isHardware() {
    return pindown.devices().stream()
        .anyMatch(each -> each.name().equals(device.name()) && each.isHardware());
  }

  private Optional<Device> reopen(DeviceName other) {
    try {
      return isHardware() ? Optional.empty() : Optional.of(pindown.open(other.toString()));
    } catch (PindownException e) {
      if (e.reason() != Reason.INVALID_ARGUMENT) {
        throw e;
      }
      return Optional.empty();
    }
  }

  private Result result(Rule rule, Duration duration) {
    Outcome outcome = checked ? Outcome.PASSED : refused ? Outcome.REFUSED : Outcome.NOT_APPLICABLE;
    List<Note> sorted = notes.stream().sorted(Comparator.comparing(Note::kind)).toList();
    String message = sorted.stream().map(Note::text).distinct().collect(Collectors.joining("; "));
    return new Result(rule, outcome, message, duration, sorted, Optional.empty());
  }
}
